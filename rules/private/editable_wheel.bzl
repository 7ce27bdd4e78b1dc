"""The target that writes an editable wheel."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load(":arguments.bzl", "make_workspace_argument")
load(":launcher.bzl", "RUN_EXEC_GROUPS", "create_launcher")
load(":recipe.bzl", "read_recipe", "write_recipe")
load(":recipe_attributes.bzl", "encode_recipe", "make_recipe_attributes")
load(":recipe_keys.bzl", "KEY_SETS")

visibility("//...")

def _editable_wheel_impl(ctx):
    file = ctx.file.pyproject
    if file.basename != "pyproject.toml" or not file.is_source or file.short_path.startswith("../"):
        fail("pyproject is %s, expected a pyproject.toml in the main repository's source tree" % file.short_path)
    project = paths.dirname(file.short_path)
    recipe_file = write_recipe(ctx, read_recipe(ctx))
    return create_launcher(ctx, [
        "editable",
        make_workspace_argument("", project),
        make_workspace_argument("--output-dir=", paths.join(project, ctx.attr.output_dir)),
        "--force",
    ] + ["--source-root=" + root for root in ctx.attr.source_roots] + recipe_file.arguments, files = recipe_file.inputs)

editable_wheel_rule = rule(
    implementation = _editable_wheel_impl,
    doc = "Writes an editable wheel when it is run.",
    attrs = {
        "output_dir": attr.string(
            doc = "The output directory, relative to the project. `-- --output-dir DIR` overrides it.",
            default = "dist",
        ),
        "pyproject": attr.label(
            doc = "The project's `pyproject.toml`. The attributes add to its `[tool.rewheel]` table.",
            allow_single_file = True,
            mandatory = True,
        ),
        "source_roots": attr.string_list(
            doc = "Directories of the project to put on Python's path. The default is `src` if it exists, or the project's root.",
        ),
    } | make_recipe_attributes(KEY_SETS["editable"]),
    exec_groups = RUN_EXEC_GROUPS,
    executable = True,
)

def editable_wheel(name, pyproject = "pyproject.toml", **kwargs):
    """Declares a target whose `bazel run` writes an editable wheel, and prints its path.

    The wheel contains the source tree's absolute path. No action writes it, so that path enters no cache.

    Args:
        name: The target's name.
        pyproject: The project's `pyproject.toml`.
        **kwargs: `source_roots`, `output_dir`, the recipe's version, metadata and profile keys, and
            the attributes that all rules have.
    """
    editable_wheel_rule(name = name, pyproject = pyproject, **encode_recipe(name, kwargs))
