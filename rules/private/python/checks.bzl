"""Aspects that fail the build for errors that would be silent at run time."""

load("@rules_python//python:py_info.bzl", "PyInfo")
load(":packages.bzl", "find_installed_distribution")
load(":propagation.bzl", "make_predicate_arguments")
load(":py_info.bzl", "HAS_VENVS")
load(":replacement.bzl", "ReplacementInfo")
load(":venv.bzl", "find_overlap")

visibility("//...")

_ALLOW_TAG = "allow-upstream-wheels"

# The attributes through which a library's files reach a program, a test or an image.
_ATTRIBUTES = ["binary", "data", "deps", "srcs", "tars", "tests"]

def _check_venv_impl(target, ctx):
    if HAS_VENVS and ctx.rule.kind in ("py_binary", "py_test") and PyInfo in target:
        overlap = find_overlap(target[PyInfo].venv_symlinks.to_list())
        if overlap:
            link, other = overlap
            fail(("%s would lose %s of %s from its environment, because %s is linked at %s too. In a wheel_library, list deeper " +
                  "venv_paths; in a replacement, list the directory that both use in shared_folders") %
                 (ctx.label, link.venv_path, link.unpacked_for, getattr(other, "unpacked_for", other.link_to_path), other.venv_path))
    return []

check_venv = aspect(
    implementation = _check_venv_impl,
    doc = """Fails a `py_binary` or `py_test` whose environment would lose part of a patched wheel to another package's links.

It matters only with rules_python's `venvs_site_packages`. A `patched_hub`'s check includes it; without one, add
`--aspects=@rules_rewheel//rules:python.bzl%check_venv` to `.bazelrc`.
""",
    attr_aspects = _ATTRIBUTES,
)

def _get_dependencies(ctx):
    values = [getattr(ctx.rule.attr, name, None) for name in _ATTRIBUTES]
    return [item for value in values for item in (value if type(value) == "list" else [value]) if type(item) == "Target"]

def make_hub_check(upstream_repository, replaced):
    """Creates the aspect that fails any target which reaches a replaced upstream.

    It matches by name, since depending on the replacements would break targets for which the hub has no wheels.

    Args:
        upstream_repository: The wrapped hub's canonical name. Those of its packages start with it.
        replaced: The packages' names.

    Returns:
        The aspect and its provider, which must both be assigned to globals.
    """
    reached_info = provider(doc = "A replaced package that a target of the wrapped hub depends on.", fields = {"name": "string: a replaced package."})

    def implementation(target, ctx):
        if ctx.rule.kind == "_hub_library":  # It has none of _ATTRIBUTES, and most targets are of this kind.
            return []
        _check_venv_impl(target, ctx)  # Requiring check_venv would apply a second aspect to every target.
        repository = ctx.label.workspace_name
        reached = [(dep, dep[reached_info].name) for dep in _get_dependencies(ctx) if reached_info in dep]
        if repository == upstream_repository or repository.startswith(upstream_repository + "_"):
            names = [name for _, name in reached]
            own_name = getattr(find_installed_distribution(ctx.label, getattr(ctx.rule.files, "data", [])), "name", None)

            # A Python version or the package comes next, unless this is another hub with a longer name.
            rest = repository.removeprefix(upstream_repository + "_")
            if own_name in replaced and (rest[0].isdigit() or rest.startswith(own_name)):
                names.insert(0, own_name)
            return [reached_info(name = name) for name in names[:1]]
        if reached and ReplacementInfo not in target and _ALLOW_TAG not in ctx.rule.attr.tags:
            fail(("%s gets the unpatched %s through %s. Depend on the patched hub instead of the one that it wraps, or tag the target %r") %
                 (ctx.label, reached[0][1], reached[0][0].label, _ALLOW_TAG))
        return []

    predicate_arguments = make_predicate_arguments(lambda ctx: ctx.rule.qualified_kind.rule_name != "_hub_library")
    return aspect(implementation = implementation, attr_aspects = _ATTRIBUTES, **predicate_arguments), reached_info
