"""A wheel as a Python library."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_python//python:py_info.bzl", "PyInfo")
load(":install.bzl", "INSTALL_ATTRIBUTES", "INSTALL_TOOLCHAINS", "declare_distribution", "describe_wheel", "install_wheel")
load(":packages.bzl", "collect_packages", "get_graphs", "list_distributions", "merge_graphs")
load(":py_info.bzl", "HAS_VENVS", "get_transitive_values", "merge_transitive_values")

visibility("//...")

def _wheel_library_impl(ctx):
    files = describe_wheel(ctx.attr.wheel)
    venv = None
    if HAS_VENVS and ctx.attr._venvs_site_packages[BuildSettingInfo].value == "yes":
        venv = struct(declared = ctx.attr.venv_paths, inherited = [])
    dependencies = merge_graphs(get_graphs(ctx.attr.deps))
    installed = install_wheel(
        ctx,
        ctx.label.name,
        declare_distribution(ctx, ctx.label.name, files.wheel),
        owner = ctx.label,
        dependencies = list_distributions(dependencies),
        upstream = None if ctx.attr.strict_deps else files.source,
        link_wheels = files.link_wheels,
        ignore_requires = ctx.attr.ignore_requires,
        precompile = ctx.attr.precompile,
        venv = venv,
    )
    inherited = [get_transitive_values(dep[PyInfo], dep[DefaultInfo].default_runfiles) for dep in ctx.attr.deps]
    py_info, runfiles = merge_transitive_values(inherited + [installed.transitive_values])
    return [
        DefaultInfo(files = depset([installed.distribution.tree]), runfiles = runfiles),
        py_info,
        merge_graphs([dependencies], ctx.label, installed),
    ]

wheel_library = rule(
    implementation = _wheel_library_impl,
    doc = """Makes a wheel a dependency for `py_library`, `py_binary` and `py_test`.

`importlib.metadata` sees the wheel, and its native libraries find those of `deps` through their
`$ORIGIN` entries. The build fails if the recipe requires or links to a wheel that `deps` do not provide.

For a package that is also in a `pip.parse` lock, use `patched_hub`.
""",
    attrs = {
        "deps": attr.label_list(
            doc = "The libraries that the wheel needs.",
            aspects = [collect_packages],
            providers = [PyInfo],
        ),
        "ignore_requires": attr.string_list(doc = "Names of required distributions that `deps` need not provide."),
        "precompile": attr.bool(doc = "Whether to add bytecode, compiled by the target's interpreter, so that no import compiles a module."),
        "strict_deps": attr.bool(doc = "Whether `deps` must provide upstream's requirements too, and not just those that the recipe adds."),
        "venv_paths": attr.string_list(
            doc = """Files and directories to link into the environment with rules_python's `venvs_site_packages`, such as `nvidia/cublas`.

`.pth` files and parts of shared namespaces need it; the build fails with the list if any is missing.
A path is relative to site-packages, or starts with `.data/scripts/`, `.data/headers/` or `.data/data/`.
""",
        ),
        "wheel": attr.label(
            doc = "A `patched_wheel`, or any label with one `.whl` file.",
            allow_files = True,
            mandatory = True,
        ),
        "_venvs_site_packages": attr.label(default = "@rules_python//python/config_settings:venvs_site_packages" if HAS_VENVS else None),
    } | INSTALL_ATTRIBUTES,
    provides = [PyInfo],
    toolchains = INSTALL_TOOLCHAINS,
)
