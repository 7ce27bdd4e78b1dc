"""The rule that patches a source distribution."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load(":arguments.bzl", "make_file_argument")
load(":profile.bzl", "expand_versions")
load(":provenance.bzl", "make_output_groups", "write_provenance")
load(":recipe.bzl", "read_recipe", "split_origin", "write_recipe")
load(":recipe_attributes.bzl", "encode_recipe", "make_recipe_attributes")
load(":recipe_keys.bzl", "KEY_SETS", "RECIPE_KEYS")
load(":recipe_values.bzl", "list_fixes")
load(":run_rewheel.bzl", "run_rewheel")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":wheel_name.bzl", "compute_wheel_name", "unescape_url")

visibility("//...")

_SUFFIX = ".tar.gz"

_PatchedSdistInfo = provider(doc = "Passes the lineage to a dependent `patched_sdist`.", fields = {
    "has_fixes": "bool: whether a recipe in the lineage declares fixes.",
    "provenance": "File: the sdist's provenance.",
})

def _compute_output_name(filename, recipe):
    # An sdist is named as a wheel is, without the tags. Older ones have dashes in the name.
    distribution, _, version = unescape_url(filename).removesuffix(_SUFFIX).rpartition("-")
    tags = "-py3-none-any.whl"
    wheel = distribution.replace("-", "_") + "-" + version + tags
    if not filename.endswith(_SUFFIX) or compute_wheel_name(wheel, {})[1]:
        fail("src is %s, expected NAME-VERSION%s; give an http_file its real name with downloaded_file_path" % (filename, _SUFFIX))
    name, error = compute_wheel_name(wheel, expand_versions(recipe))
    if error:
        fail(error)
    return name.removesuffix(tags) + _SUFFIX

def _get_project_arguments(ctx):
    root = paths.normalize(paths.join(ctx.label.package, ctx.attr.project_dir))
    prefix = "" if root == "." else root + "/"
    arguments = []
    for file in ctx.files.project_files:
        # A file of another repository has the prefix ../REPOSITORY/.
        path = file.short_path.split("/", 2)[2] if file.short_path.startswith("../") else file.short_path
        if file.is_directory or not path.startswith(prefix):
            fail("project_files: %s is not a file under %s; list single files, and set project_dir to a directory that has them all" % (path, root))
        arguments.append(make_file_argument("--project-file=%s:" % path.removeprefix(prefix), file))
    return arguments

def _patched_sdist_impl(ctx):
    recipe, origin = split_origin(read_recipe(ctx))
    if ctx.files.project_files and not any([RECIPE_KEYS[key].group == "Sdist" for key in recipe]):
        recipe["include"] = ["**"]
    output = ctx.actions.declare_file(ctx.label.name + "/" + _compute_output_name(ctx.file.src.basename, recipe))
    manifest = ctx.actions.declare_file("manifest.json", sibling = output)
    recipe_file = write_recipe(ctx, recipe)
    run_rewheel(
        ctx,
        verb = ["action", "sdist"],
        arguments = [
            make_file_argument("", ctx.file.src),
            make_file_argument("--output=", output),
            make_file_argument("--output-manifest=", manifest),
        ] + _get_project_arguments(ctx) + recipe_file.arguments,
        inputs = recipe_file.inputs,
        outputs = [output, manifest],
        mnemonic = "SdistRewrite",
        progress_message = "Writing " + output.basename,
    )
    parent = ctx.attr.src[_PatchedSdistInfo] if _PatchedSdistInfo in ctx.attr.src else None
    with_fixes = bool(list_fixes(recipe)) or bool(parent and parent.has_fixes)
    documents = write_provenance(
        ctx,
        output,
        manifest = manifest,
        origin = origin,
        mnemonic = "SdistProvenance",
        upstream_provenance = parent and parent.provenance,
        with_fixes = with_fixes,
    )
    return [
        # $(location) requires a single default output.
        DefaultInfo(files = depset([output])),
        make_output_groups(documents),
        _PatchedSdistInfo(has_fixes = with_fixes, provenance = documents["provenance"]),
    ]

patched_sdist_rule = rule(
    implementation = _patched_sdist_impl,
    doc = "Writes a patched, reproducible source distribution.",
    attrs = {
        "project_dir": attr.string(
            doc = "The project's root, relative to this package. Globs and the names of added members are relative to it.",
            default = ".",
        ),
        "project_files": attr.label_list(
            doc = "The files from which `include`, `include_optional` and `manifests` select. Without those, all are added.",
            allow_files = True,
        ),
        "src": attr.label(
            doc = "The upstream sdist, named `NAME-VERSION.tar.gz`.",
            allow_single_file = True,
            mandatory = True,
        ),
    } | make_recipe_attributes(KEY_SETS["sdist"]),
    toolchains = [TOOLCHAIN_TYPE],
)

def patched_sdist(name, src, **kwargs):
    """Adds a project's files to an sdist, patches it and changes its version. The output is `NAME/FILE.tar.gz`.

    It has the same documents as a `patched_wheel`, in the same output groups.

    Args:
        name: The target's name.
        src: The upstream sdist.
        **kwargs: `project_files`, `project_dir`, the recipe, and the attributes that all rules have.
    """
    patched_sdist_rule(name = name, src = src, **encode_recipe(name, kwargs))
