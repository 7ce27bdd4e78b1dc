"""The wheels that a patched hub substitutes for upstream's packages."""

load("@rules_python//python:py_info.bzl", "PyInfo")
load("//rules/private:version.bzl", "normalize_version")
load("//rules/private:wheel_name.bzl", "normalize_distribution", "parse_wheel_name")
load(":install.bzl", "INSTALL_ATTRIBUTES", "INSTALL_TOOLCHAINS", "declare_distribution", "describe_wheel", "install_wheel")
load(":packages.bzl", "collect_packages", "get_graph", "get_graphs", "list_distributions", "make_distribution", "merge_graphs")
load(":substitution.bzl", "SUBSTITUTION_ATTRIBUTES", "substitute_packages")
load(":venv.bzl", "inherit_paths")

visibility("//...")

ReplacementInfo = provider(
    doc = "A wheel, and the settings with which a hub installs it.",
    fields = {
        "added": "list of string: as the attribute.",
        "files": "struct: the result of `describe_wheel`.",
        "ignore_requires": "list of string: as the attribute.",
        "packages": "PackagesInfo: the packages of `deps`, or None.",
        "removed": "list of string: as the attribute.",
        "shared_folders": "list of string: as the attribute.",
    },
)

ReplacedInfo = provider(
    doc = "An installed replacement. It is absent if the replacement's condition does not match.",
    fields = {
        "entry": "struct: an entry for `substitute_packages`.",
        "name": "string: the replaced package.",
        "shared": "dict whose keys are the directories that no package may link whole in venv mode.",
    },
)

def _make_replacement_info(wheel_target, added = [], ignore_requires = [], deps = [], removed = [], shared_folders = []):
    return ReplacementInfo(
        added = added,
        files = describe_wheel(wheel_target),
        ignore_requires = ignore_requires,
        packages = merge_graphs(get_graphs(deps)) if deps else None,
        removed = removed,
        shared_folders = shared_folders,
    )

def _replacement_impl(ctx):
    info = _make_replacement_info(ctx.attr.wheel, ctx.attr.added, ctx.attr.ignore_requires, ctx.attr.deps, ctx.attr.removed, ctx.attr.shared_folders)
    if ctx.attr.upstream:
        _find_upstream(ctx.label, ctx.label.name, info, get_graph(ctx.attr.upstream))
    return [DefaultInfo(files = depset([info.files.wheel])), info]

replacement = rule(
    implementation = _replacement_impl,
    doc = """Wraps a `patched_wheel` for `patched_hub`'s `replacements`, when installing it needs more settings.

Name it after the package. Python targets depend on the hub, and not on this target.
""",
    attrs = {
        "added": attr.string_list(
            doc = """Files and directories that the recipe adds where upstream links none into the environment.

Only rules_python's `venvs_site_packages` needs it; the build fails with the list if any is missing.
A path is relative to site-packages, or starts with `.data/scripts/`, `.data/headers/` or `.data/data/`.
""",
        ),
        "deps": attr.label_list(
            doc = """Libraries for the requirements that the recipe adds. Upstream's dependencies stay, unless the recipe drops them.

Take them from the wrapped hub, as in `@raw//name`. Replacements apply to them too; if the hub has a `lock`, list those in its `extra_deps`.
""",
            aspects = [collect_packages],
            providers = [PyInfo],
        ),
        "ignore_requires": attr.string_list(doc = "Names of distributions that the recipe requires, but that no dependency need provide."),
        "removed": attr.string_list(
            doc = "Like `added`, for what the recipe removes and upstream links by name.",
        ),
        "shared_folders": attr.string_list(
            doc = "Directories inside the wheel's packages that other wheels install into. Only `venvs_site_packages` needs it.",
        ),
        "upstream": attr.label(
            doc = "The package in the wrapped hub. The hub finds it by itself; with it, building this target also checks the wheel against the lock.",
            aspects = [collect_packages],
            providers = [PyInfo],
        ),
        "wheel": attr.label(
            doc = "A `patched_wheel`, or any label with one `.whl` file.",
            allow_files = True,
            mandatory = True,
        ),
    },
    provides = [ReplacementInfo],
)

def _get_public_version(version):
    return (normalize_version(version) or version).partition("+")[0]

def _find_upstream(label, name, info, graph):
    """Returns the locked package, if the wheel comes from that version."""
    package = graph.packages.get(normalize_distribution(name))
    if not package:
        fail("%s replaces %s, but the hub's library installs no such distribution" % (label, name))
    locked = package.distribution
    for file in (info.files.source, info.files.wheel):
        wheel = parse_wheel_name(file.basename)
        if wheel.distribution == locked.name and _get_public_version(wheel.version) == _get_public_version(locked.version):
            return package
    fail("%s is made from %s, but the lock has %s %s; take the recipe's src from the hub, so that it follows the lock" %
         (label, info.files.source.basename, locked.name, locked.version))

def get_install_name(package):
    """Returns the name of the target that installs a package's replacement. No package's directory can have it."""
    return "patched." + package

def _make_entry(info, package):
    edits = info.files.requirement_edits
    return struct(package = package, added = info.packages, requirement_edits = edits, has_drops = any([edit.drop_requires for edit in edits]))

def _describe_sibling(name, wheel, own_tree):
    """Returns a package with only the `distribution` that another target of this hub installs. Depending on that target could form a cycle."""
    repository, _, directory = own_tree.short_path.rsplit("/", 2)
    parsed = parse_wheel_name(wheel.basename)
    tree = struct(short_path = "/".join([repository, get_install_name(name), directory]))
    return struct(distribution = make_distribution(parsed.distribution, parsed.version, wheel = wheel, tree = tree))

def _install_replacement_impl(ctx):
    if not ctx.attr.upstream:
        return []
    name, graph = ctx.attr.package, get_graph(ctx.attr.upstream)
    targets = dict(zip(ctx.attr.names, ctx.attr.replacements))
    infos = {key: target[ReplacementInfo] if ReplacementInfo in target else _make_replacement_info(target) for key, target in targets.items()}
    info, owner = infos[name], targets[name].label
    locked = _find_upstream(owner, name, info, graph)
    declared = declare_distribution(ctx, ctx.label.name, info.files.wheel)
    entries = {key: _make_entry(other, _describe_sibling(key, other.files.wheel, declared.tree)) for key, other in infos.items()}

    venv, shared = None, {}
    if locked.links:
        inherited, shared = inherit_paths(locked.links, info.added, info.shared_folders)
        venv = struct(declared = info.added, inherited = [path for path in inherited if path not in info.removed])
    dist_info = [ctx.actions.declare_file("%s/%s.dist-info/%s" % (ctx.label.name, name, file)) for file in ("METADATA", "entry_points.txt")]
    package = install_wheel(
        ctx,
        ctx.label.name,
        declared,
        owner = owner,
        dependencies = list_distributions(substitute_packages(name, graph, entries, ctx.attr)),
        upstream = locked.distribution.metadata,
        link_wheels = info.files.link_wheels,
        ignore_requires = info.ignore_requires,
        precompile = ctx.attr.precompile,
        venv = venv,
        dist_info = dist_info,
    )
    return [
        DefaultInfo(files = depset([declared.tree])),
        OutputGroupInfo(dist_info = depset(dist_info), tree = depset([declared.tree])),
        ReplacedInfo(name = name, entry = _make_entry(info, package), shared = shared),
    ]

install_replacement = rule(
    implementation = _install_replacement_impl,
    attrs = {
        "names": attr.string_list(doc = "The reachable packages whose conditions match."),
        "package": attr.string(doc = "The replaced package."),
        "precompile": attr.bool(),
        "replacements": attr.label_list(doc = "The replacement for each of `names`.", allow_files = True),
        "upstream": attr.label(doc = "Unset if the package's own condition does not match.", aspects = [collect_packages], providers = [PyInfo]),
    } | INSTALL_ATTRIBUTES | SUBSTITUTION_ATTRIBUTES,
    toolchains = INSTALL_TOOLCHAINS,
)
