"""The `run` targets of each patched wheel."""

load(":arguments.bzl", "make_file_argument", "make_workspace_argument")
load(":launcher.bzl", "RUN_EXEC_GROUPS", "create_launcher")
load(":provenance.bzl", "get_lineage_arguments")
load(":providers.bzl", "PatchedWheelInfo", "RecipeInfo")
load(":recipe.bzl", "write_recipe")
load(":recipe_keys.bzl", "KEY_SETS")
load(":recipe_values.bzl", "get_patch_files")

visibility("//...")

VERBS = ["commit", "diff", "edit", "sign"]

def _create_workspace_launcher(ctx, verb, target):
    """Does not depend on the patched wheel, so that `edit` and `commit` still run when a patch fails to apply."""
    label, info = target.label, target[RecipeInfo]
    recipe = {key: value for key, value in info.recipe.items() if key in KEY_SETS["workspace"]}
    recipe_file = write_recipe(ctx, recipe)

    # `commit` writes to a patch, so pass the main repository's patches by their paths in the source tree.
    writable_patches = [patch for patch in get_patch_files(recipe) if patch.is_source and not patch.owner.repo_name]
    return create_launcher(ctx, [
        verb,
        make_file_argument("", target[PatchedWheelInfo].upstream),
        make_workspace_argument("--dir=", (label.package + "/" + label.name + ".edit").removeprefix("/")),
        "--target=" + (str(label) if label.repo_name else "//%s:%s" % (label.package, label.name)),
    ] + get_lineage_arguments(info.upstream_provenance) + [
        make_workspace_argument(argument.prefix, argument.file.short_path) if argument.file in writable_patches else argument
        for argument in recipe_file.arguments
    ], files = recipe_file.inputs)

def _wheel_command_impl(ctx):
    info, verb = ctx.attr.wheel[PatchedWheelInfo], ctx.attr.verb
    if verb == "diff":
        return create_launcher(ctx, [verb, make_file_argument("", info.upstream), make_file_argument("", info.wheel)])
    if verb == "sign":
        return create_launcher(ctx, [verb, make_file_argument("", info.wheel), make_file_argument("--provenance=", info.provenance), "--output-dir=."])
    return _create_workspace_launcher(ctx, verb, ctx.attr.wheel)

wheel_command = rule(
    implementation = _wheel_command_impl,
    attrs = {
        "verb": attr.string(values = VERBS),
        "wheel": attr.label(providers = [PatchedWheelInfo, RecipeInfo]),
    },
    exec_groups = RUN_EXEC_GROUPS,
    executable = True,
)
