"""The rule that patches a wheel."""

load(":arguments.bzl", "make_file_argument")
load(":profile.bzl", "expand_strings", "expand_versions")
load(":provenance.bzl", "get_lineage_arguments", "make_output_groups", "write_provenance")
load(":providers.bzl", "PatchedWheelInfo", "RecipeInfo")
load(":recipe.bzl", "read_recipe", "split_origin", "write_recipe")
load(":recipe_attributes.bzl", "make_recipe_attributes")
load(":recipe_keys.bzl", "KEY_SETS")
load(":recipe_values.bzl", "list_fixes")
load(":run_rewheel.bzl", "run_rewheel")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":upstream.bzl", "get_scanned_upstream", "scan_wheels")
load(":wheel_name.bzl", "compute_wheel_name")

visibility("//...")

def rewrite_wheel(ctx, upstream, recipe, *, upstream_url, preconditions = []):
    """Registers the actions that apply a recipe to a wheel.

    Args:
        ctx: The context of a rule that has the toolchain.
        upstream: The result of `get_scanned_upstream`.
        recipe: The result of `read_recipe`.
        upstream_url: The URL to record, unless the recipe has one, or None.
        preconditions: Files whose actions must succeed first.

    Returns:
        The providers of a `patched_wheel`.
    """
    recipe, origin = split_origin(recipe)
    with_fixes = bool(list_fixes(recipe)) or upstream.has_fixes
    filename, error = compute_wheel_name(upstream.wheel.basename, expand_versions(recipe))
    if error:
        fail(error)
    wheel = ctx.actions.declare_file(ctx.label.name + "/" + filename)
    metadata = ctx.actions.declare_file(filename + ".metadata", sibling = wheel)
    manifest = ctx.actions.declare_file("manifest.json", sibling = wheel)
    recipe_file = write_recipe(ctx, recipe)
    run_rewheel(
        ctx,
        verb = ["action", "rewrite"],
        arguments = [
            make_file_argument("", upstream.wheel),
            make_file_argument("--scan=", upstream.scan),
            make_file_argument("--output-wheel=", wheel),
            make_file_argument("--output-manifest=", manifest),
            make_file_argument("--output-metadata=", metadata),
        ] + get_lineage_arguments(upstream.provenance) + recipe_file.arguments,
        inputs = recipe_file.inputs + preconditions,
        outputs = [wheel, manifest, metadata],
        mnemonic = "WheelRewrite",
        progress_message = "Writing " + filename,
    )
    outputs = {"metadata": metadata, "wheel": wheel} | write_provenance(
        ctx,
        wheel,
        manifest = manifest,
        origin = origin,
        mnemonic = "WheelProvenance",
        upstream_provenance = upstream.provenance,
        upstream_url = upstream_url,
        with_fixes = with_fixes,
    )
    earlier_edits = ctx.attr.src[PatchedWheelInfo].requirement_edits if PatchedWheelInfo in ctx.attr.src else []
    requirement_edits = earlier_edits + [struct(drop_requires = expand_strings(recipe, "drop_requires"), requires = expand_strings(recipe, "requires"))]
    return [
        DefaultInfo(files = depset([wheel, outputs["provenance"]])),
        make_output_groups(outputs),
        PatchedWheelInfo(upstream = upstream.wheel, requirement_edits = requirement_edits, **outputs),
        RecipeInfo(has_fixes = with_fixes, recipe = recipe, upstream_provenance = upstream.provenance),
    ]

def _patched_wheel_impl(ctx):
    upstream = get_scanned_upstream(ctx, ctx.attr.src)
    return rewrite_wheel(ctx, upstream, read_recipe(ctx, upstream.wheel.basename), upstream_url = upstream.url)

patched_wheel_rule = rule(
    implementation = _patched_wheel_impl,
    doc = "Writes a patched wheel and its provenance.",
    attrs = {
        "src": attr.label(
            doc = "The upstream wheel: a `pins.wheel`, a `patched_wheel`, a hub's `:whl`, or any label with one `.whl` file.",
            allow_files = True,
            aspects = [scan_wheels],
            mandatory = True,
        ),
    } | make_recipe_attributes(KEY_SETS["wheel"]),
    provides = [PatchedWheelInfo],
    toolchains = [TOOLCHAIN_TYPE],
)
