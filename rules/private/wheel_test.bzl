"""The rule that verifies a wheel as a test."""

load(":arguments.bzl", "make_file_argument")
load(":launcher.bzl", "TEST_EXEC_GROUPS", "create_launcher")
load(":provenance.bzl", "get_lineage_arguments")
load(":providers.bzl", "PatchedWheelInfo", "RecipeInfo")
load(":recipe.bzl", "write_recipe")
load(":upstream.bzl", "get_wheel_file")

visibility("//...")

def _get_assertion_flags(attr):
    values_by_flag = {
        "has-require": attr.requires,
        "has-rpath": [glob + "=" + paths for glob, paths in attr.rpaths.items()],
        "has-runpath": [glob + "=" + paths for glob, paths in attr.runpaths.items()],
        "has-sha256": [attr.sha256],
        "has-version": [attr.version],
        "lacks-require": attr.lacks_requires,
    }
    return ["--%s=%s" % (flag, value) for flag, values in values_by_flag.items() for value in values if value]

def _wheel_test_impl(ctx):
    target, files = ctx.attr.wheel, []
    arguments = ["verify", make_file_argument("", get_wheel_file(target))] + _get_assertion_flags(ctx.attr)
    if PatchedWheelInfo in target:
        info = target[PatchedWheelInfo]
        arguments += [make_file_argument("--provenance=", info.provenance), make_file_argument("--upstream=", info.upstream)]
        if ctx.attr.rebuild:
            recipe_file = write_recipe(ctx, target[RecipeInfo].recipe)
            arguments += get_lineage_arguments(target[RecipeInfo].upstream_provenance) + recipe_file.arguments
            files = recipe_file.inputs
    if bool(ctx.file.public_key) != bool(ctx.file.signature):
        fail("public_key and signature depend on each other; set both or neither")
    if ctx.file.signature:
        arguments += [make_file_argument("--key=", ctx.file.public_key), make_file_argument("--signature=", ctx.file.signature)]
    return create_launcher(ctx, arguments, files = files, exec_group = "test")

wheel_test = rule(
    implementation = _wheel_test_impl,
    doc = """Runs `rewheel verify` on a wheel, and asserts its properties.

Any wheel must have a valid structure, a consistent name and version, and a correct RECORD. A `patched_wheel` must also
differ from upstream in exactly the members that its provenance lists. The test runs no code from the
wheel, so it can check a wheel for any platform.
""",
    attrs = {
        "lacks_requires": attr.string_list(doc = "Names that no requirement may have."),
        "public_key": attr.label(doc = "The PEM key that must verify `signature`.", allow_single_file = True),
        "rebuild": attr.bool(doc = "Whether to apply a `patched_wheel`'s recipe again, and compare the bytes.", default = True),
        "requires": attr.string_list(doc = "Requirements that the wheel must have, compared in normalized form."),
        "rpaths": attr.string_dict(doc = "Maps globs to the RPATH that their ELF members must have."),
        "runpaths": attr.string_dict(doc = "Maps globs to the RUNPATH that their ELF members must have."),
        "sha256": attr.string(doc = "The SHA-256 that the wheel must have."),
        "signature": attr.label(doc = "The DSSE envelope that `NAME.sign` wrote.", allow_single_file = True),
        "version": attr.string(doc = "The version that the wheel must have."),
        "wheel": attr.label(doc = "A `patched_wheel`, or any label with one `.whl` file.", allow_files = True, mandatory = True),
    },
    exec_groups = TEST_EXEC_GROUPS,
    test = True,
)
