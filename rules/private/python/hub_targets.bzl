"""The macros and functions that the generated files of a `patched_hub` repository load."""

load("@rules_python//python:py_info.bzl", "PyInfo")
load("//rules/private:providers.bzl", "UnreplacedWheelInfo")
load("//rules/private:wheel_name.bzl", "normalize_distribution")
load(":checks.bzl", _make_hub_check = "make_hub_check")
load(":packages.bzl", "PackagesInfo", "collect_packages", "get_graph", "list_distributions", "split_graph_links")
load(":py_info.bzl", "merge_transitive_values")
load(":replacement.bzl", "ReplacedInfo", "get_install_name", "install_replacement")
load(":substitution.bzl", "SUBSTITUTION_ATTRIBUTES", "substitute_packages")

visibility("public")

make_hub_check = _make_hub_check
normalize_name = normalize_distribution

_ReplacementSetInfo = provider(
    doc = "The replacements that a package can reach. Packages with equal sets share one target, because each dependency edge costs analysis time.",
    fields = {
        "entries": "dict: as for `substitute_packages`.",
        "hub": "struct: as for `substitute_packages`.",
        "shared": "dict: the union of each `ReplacedInfo.shared`.",
    },
)

def _replacement_set_impl(ctx):
    installed = [target[ReplacedInfo] for target in ctx.attr.installed if ReplacedInfo in target]
    return [_ReplacementSetInfo(
        entries = {replaced.name: replaced.entry for replaced in installed},
        hub = struct(**{name: getattr(ctx.attr, name) for name in SUBSTITUTION_ATTRIBUTES}),
        shared = {directory: None for replaced in installed for directory in replaced.shared},
    )]

_replacement_set = rule(
    implementation = _replacement_set_impl,
    attrs = {"installed": attr.label_list(doc = "The `install_replacement` of each of `reachable`.")} | SUBSTITUTION_ATTRIBUTES,
)

def _hub_library_impl(ctx):
    name, upstream, replacements = ctx.label.package, ctx.attr.upstream, ctx.attr.replacements[_ReplacementSetInfo]
    graph = get_graph(upstream)
    substituted = substitute_packages(name, graph, replacements.entries, replacements.hub)
    graph = substituted or graph
    if replacements.shared:
        graph = split_graph_links(graph, replacements.shared)

    entry, default_info = replacements.entries.get(name), upstream[DefaultInfo]
    files = depset([entry.package.distribution.tree]) if entry else default_info.files
    if substituted or graph.has_split_links:
        py_info, runfiles = merge_transitive_values([package.transitive_values for package in graph.packages.values()])
    else:
        py_info, runfiles = upstream[PyInfo], default_info.default_runfiles
    return [DefaultInfo(files = files, runfiles = runfiles), py_info, graph]

_hub_library = rule(
    implementation = _hub_library_impl,
    attrs = {
        "replacements": attr.label(doc = "The package's `_replacement_set`."),
        "upstream": attr.label(aspects = [collect_packages], providers = [PyInfo]),
    },
    provides = [PyInfo],
)

def _hub_wheel_impl(ctx):
    # A member of a cycle has its wheel only in its runfiles, among the others.
    upstream, name = ctx.attr.upstream[DefaultInfo], ctx.label.package
    files = depset(transitive = [upstream.files, upstream.default_runfiles.files]).to_list()
    wheels = {normalize_distribution(file.basename.partition("-")[0]): file for file in files if file.extension == "whl"}
    if name not in wheels:
        fail("%s has no wheel of %s" % (ctx.attr.upstream.label, name))
    if ctx.attr.library:
        graph = ctx.attr.library[PackagesInfo]
        patched = {distribution.name: distribution.wheel for distribution in list_distributions(graph) if distribution.wheel}
        wheels = {key: patched.get(key, wheel) for key, wheel in wheels.items() if key not in graph.dropped}
    providers = [DefaultInfo(files = depset([wheels[name]]), runfiles = ctx.runfiles(wheels.values()))]
    if ctx.attr.unreplaced:
        providers.append(UnreplacedWheelInfo(error = (
            "patches {name}, but the patched_hub has no replacement for it, so its users would get upstream's. " +
            "Add the recipe to the hub's `replacements` or, if that is intended, add:\n    allow_upstream = [\"{name}\"],"
        ).format(name = name)))
    return providers

_hub_wheel = rule(
    implementation = _hub_wheel_impl,
    attrs = {
        "library": attr.label(doc = "The package's library in this hub, to substitute its wheels for upstream's.", providers = [PackagesInfo]),
        "unreplaced": attr.bool(doc = "Whether using the wheel as a recipe's `src` is an error."),
        "upstream": attr.label(allow_files = True),
    },
)

def _select_if(condition, then, otherwise):
    return select({condition: then, "//conditions:default": otherwise}) if condition else then

def hub_root(name, hub, replacements, conditions, reachable, replacement_sets, allow_upstream, precompile):
    """Declares a target that installs each of a hub's replacements, and one for all of them.

    They are in the root package, to which recipes are visible.

    Args:
        name: The name of the target for all of them.
        hub: The repository part of the wrapped hub's labels.
        replacements: Labels by package.
        conditions: Labels by package.
        reachable: For each replaced package, those that it can reach.
        replacement_sets: Each distinct list of replaced packages that a package can reach, by the name of its target.
        allow_upstream: As in `patched_hub`.
        precompile: As in `patched_hub`.
    """
    for package in replacements:
        names, targets = [], []
        for other in reachable[package]:
            names += _select_if(conditions.get(other), [other], [])
            targets += _select_if(conditions.get(other), [replacements[other]], [])
        install_replacement(
            name = get_install_name(package),
            allow_upstream = allow_upstream,
            names = names,
            package = package,
            precompile = precompile,
            reachable = reachable[package],
            replaced = replacements.keys(),
            replacements = targets,
            upstream = _select_if(conditions.get(package), "%s//%s:pkg" % (hub, package), None),
        )
    native.filegroup(name = name, srcs = [get_install_name(package) for package in replacements])
    for target, packages in replacement_sets.items():
        _replacement_set(
            name = target,
            allow_upstream = allow_upstream,
            installed = [get_install_name(package) for package in packages],
            reachable = packages,
            replaced = replacements.keys(),
        )

def hub_package(name, hub, replaced, replacement_set, allow_upstream, condition):
    """Declares one package's targets, under the names that `pip.parse` gives them.

    Args:
        name: The package.
        hub: The repository part of the wrapped hub's labels.
        replaced: Whether the package has a replacement.
        replacement_set: The name of the target for the replacements that it can reach.
        allow_upstream: As in `patched_hub`.
        condition: The `select` condition under which its replacement applies, or None for always.
    """
    upstream = "%s//%s:" % (hub, name)
    _hub_wheel(name = "whl", library = ":pkg", upstream = upstream + "whl")
    _hub_wheel(name = "upstream_whl", unreplaced = not replaced and name not in allow_upstream, upstream = upstream + "whl")
    for target, group in {"data": "tree", "dist_info": "dist_info", "extracted_whl_files": "tree"}.items():
        actual = upstream + target
        if replaced:
            native.filegroup(name = "patched_" + target, srcs = ["//:" + get_install_name(name)], output_group = group, tags = ["manual"])

            # Where the condition does not match, :pkg fails with the remedy.
            actual = _select_if(condition, ":patched_" + target, actual if name in allow_upstream else ":pkg")
        native.alias(name = target, actual = actual, tags = ["manual"])

    # Dependents use either name, and an alias would add a target to the analysis of each.
    for target in ("pkg", name):
        if not native.existing_rule(target):
            _hub_library(name = target, replacements = "//:" + replacement_set, upstream = upstream + "pkg")
