"""A container image layer."""

load(":arguments.bzl", "make_file_argument")
load(":run_rewheel.bzl", "run_rewheel")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("//...")

def _wheel_layer_impl(ctx):
    wheels = []
    for target in ctx.attr.wheels:
        wheel_files = [file for file in target[DefaultInfo].files.to_list() if file.extension == "whl"]
        if not wheel_files:
            fail("%s provides no .whl file" % target.label, attr = "wheels")
        wheels += wheel_files

    layer = ctx.actions.declare_file(ctx.label.name + ".tar.gz")
    descriptor = ctx.actions.declare_file(layer.basename + ".json", sibling = layer)
    run_rewheel(
        ctx,
        verb = ["layer", "--descriptor", "--quiet"],
        arguments = [make_file_argument("--output=", layer), "--prefix=" + ctx.attr.prefix] +
                    (["--python=" + ctx.attr.python] if ctx.attr.python else []) +
                    (["--repair-record"] if ctx.attr.repair_record else []) +
                    ["--"] + [make_file_argument("", file) for file in wheels],
        outputs = [layer, descriptor],
        mnemonic = "WheelLayer",
        progress_message = "Writing the image layer %{label}",
    )

    # rules_oci and rules_img treat every default output as a layer.
    return [DefaultInfo(files = depset([layer])), OutputGroupInfo(descriptor = depset([descriptor]))]

wheel_layer = rule(
    implementation = _wheel_layer_impl,
    doc = """Writes `NAME.tar.gz`, a container image layer with the installed files of wheels, without recompressing them.

It fits `tars` of rules_oci's `oci_image`, and `layers` of rules_img's `image_manifest`. The output group `descriptor`
has `NAME.tar.gz.json`, with the layer's media type, digest, size and diff ID.
""",
    attrs = {
        "prefix": attr.string(
            doc = "The directory in the image to install into, such as `/opt/site`. Scripts go to its `bin`.",
            mandatory = True,
        ),
        "python": attr.string(doc = "The path in the image of the interpreter that scripts run. The default is the `python3` on `PATH`."),
        "repair_record": attr.bool(doc = "Whether to accept wheels with a wrong RECORD. The installed one is correct."),
        "wheels": attr.label_list(
            doc = "Targets with `.whl` files, one for each project. Dependencies are not added.",
            allow_empty = False,
            allow_files = True,
            mandatory = True,
        ),
    },
    toolchains = [TOOLCHAIN_TYPE],
)
