"""A repository that mirrors a `pip.parse` hub."""

load("//rules/private:build_file.bzl", "write_build_file")
load("//rules/private:wheel_name.bzl", "normalize_distribution")
load(":lock_graph.bzl", "find_reachable", "parse_edges")

visibility("//...")

_TARGETS = Label(":hub_targets.bzl")

_CHECK = """\
load({targets}, "make_hub_check")

check, ReachedInfo = make_hub_check({hub}, {replaced})
"""

_REQUIREMENTS = """\
load({targets}, "normalize_name")
load({upstream}, _upstream_requirements = "all_requirements")

def _label(name, target):
    return str(Label("//%s:%s" % (normalize_name(name), target)))

def requirement(name):
    return _label(name, "pkg")

def whl_requirement(name):
    return _label(name, "whl")

def data_requirement(name):
    return _label(name, "data")

def dist_info_requirement(name):
    return _label(name, "dist_info")

_names = [Label(label).package for label in _upstream_requirements]

all_requirements = [requirement(name) for name in _names]
all_data_requirements = [data_requirement(name) for name in _names]
all_whl_requirements_by_package = {{name: whl_requirement(name) for name in _names}}
all_whl_requirements = all_whl_requirements_by_package.values()
"""

def _write_template(rctx, path, template, **values):
    rctx.file(path, template.format(targets = repr(str(_TARGETS)), **values), executable = False)

def _normalize_packages(attribute, names, packages):
    for name in names:
        if normalize_distribution(name) not in packages:
            fail("%s has %r, but the hub has no such package; correct the name, or remove it" % (attribute, name))
    return [normalize_distribution(name) for name in names]

def _compute_reachable(rctx, packages, replaced):
    """Returns the replaced packages that each package can reach."""
    if not rctx.attr.lock:
        if rctx.attr.extra_locks or rctx.attr.extra_deps:
            fail("extra_locks and extra_deps extend the dependency graph of `lock`, which is not set; set it, or remove them")
        return {name: replaced for name in packages}
    edges = [edge for lock in [rctx.attr.lock] + rctx.attr.extra_locks for edge in parse_edges(rctx.read(lock), lock)]
    for dependent, dependencies in rctx.attr.extra_deps.items():
        names = _normalize_packages("extra_deps", [dependent] + dependencies, packages)
        edges += [(names[0], dependency) for dependency in names[1:]]
    return {name: [] for name in packages} | find_reachable(edges, replaced)

def _patched_hub_impl(rctx):
    directories = rctx.path(rctx.attr.hub).dirname.readdir()
    packages = sorted([directory.basename for directory in directories if directory.is_dir and normalize_distribution(directory.basename) == directory.basename])
    hub = str(rctx.attr.hub).partition("//")[0]

    replacements = {}
    for label in rctx.attr.replacements:
        name = normalize_distribution(label.name)
        if name not in packages:
            fail("replacements has %s, but the hub has no package %r; name the target after the package that it replaces, or remove it from replacements" % (label, label.name))
        if replacements.setdefault(name, str(label)) != str(label):
            fail("replacements has both %s and %s for the package %s" % (replacements[name], label, name))
    conditions = {normalize_distribution(name) or name: str(label) for name, label in rctx.attr.conditions.items()}
    for name in conditions:
        if name not in replacements:
            fail("conditions has %r, but replacements has only %s" % (name, replacements.keys()))

    allow_upstream = _normalize_packages("allow_upstream", rctx.attr.allow_upstream, packages)
    reachable = _compute_reachable(rctx, packages, replacements.keys())
    set_names = {}
    for name in packages:
        set_names.setdefault(tuple(reachable[name]), "reachable.%d" % len(set_names))

    write_build_file(rctx, "", _TARGETS, {"hub_root": {
        "allow_upstream": allow_upstream,
        "conditions": conditions,
        "hub": hub,
        "name": "replacements",
        "precompile": rctx.attr.precompile,
        "reachable": {name: reachable[name] for name in replacements},
        "replacement_sets": {target: names for names, target in set_names.items()},
        "replacements": replacements,
    }})
    _write_template(rctx, "check.bzl", _CHECK, hub = repr(rctx.attr.hub.workspace_name), replaced = repr(replacements.keys()))
    _write_template(rctx, "requirements.bzl", _REQUIREMENTS, upstream = repr(str(rctx.attr.hub)))
    for name in packages:
        write_build_file(rctx, name, _TARGETS, {"hub_package": {
            "allow_upstream": allow_upstream,
            "condition": conditions.get(name),
            "hub": hub,
            "name": name,
            "replaced": name in replacements,
            "replacement_set": set_names[tuple(reachable[name])],
        }})

patched_hub = repository_rule(
    implementation = _patched_hub_impl,
    doc = """Wraps a `pip.parse` hub, so that whatever depends on a replaced package, however indirectly, gets the patched one.

It has the same targets and `requirements.bzl`, and upstream's copy is in no runfiles. Besides:

| Label | Is |
|---|---|
| `@NAME//PACKAGE:upstream_whl` | the locked wheel, for a recipe's `src` and `link_wheels` |
| `@NAME//:replacements` | every replacement, unpacked and checked |
| `@NAME//:check.bzl%check` | an aspect, for `--aspects`, that fails any target which reaches a replaced upstream and is not tagged `allow-upstream-wheels` |
""",
    attrs = {
        "allow_upstream": attr.string_list(
            doc = "Packages that the hub may provide unpatched: where their entry in `conditions` does not match, or although a recipe patches their `:upstream_whl`.",
        ),
        "conditions": attr.string_keyed_label_dict(
            doc = "For a package that the lock has only on some platforms, the `config_setting` or constraint under which it is replaced. Elsewhere, depending on it fails.",
        ),
        "extra_deps": attr.string_list_dict(doc = "Dependencies that `lock` does not record, such as a `replacement`'s `deps`: names by package."),
        "extra_locks": attr.label_list(doc = "More files like `lock`, if `pip.parse` has one for each platform or Python version."),
        "hub": attr.label(doc = "The wrapped hub's `requirements.bzl`.", mandatory = True),
        "lock": attr.label(
            doc = """The lock's requirements file, with its `# via` comments, or `uv.lock`.

With it, a package fetches, analyses and builds only the replacements that it can reach. Without it, each package analyses all of them.
""",
        ),
        "precompile": attr.bool(doc = "Whether to add bytecode to the replacements, compiled by the target's interpreter."),
        "replacements": attr.label_list(
            doc = "`patched_wheel` or `replacement` targets, visible to this repository, each named after the package that it replaces.",
        ),
    },
)
