"""A static package index."""

load(":arguments.bzl", "make_file_argument")
load(":providers.bzl", "PatchedWheelInfo")
load(":recipe_keys.bzl", "DOCUMENT_SUFFIXES")
load(":run_rewheel.bzl", "run_rewheel")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("//...")

_PLATFORMS = "//command_line_option:platforms"

def _split_by_platform_impl(_settings, attr):
    return [{_PLATFORMS: str(platform)} for platform in attr.platforms] or {}

_split_by_platform = transition(implementation = _split_by_platform_impl, inputs = [], outputs = [_PLATFORMS])

def _get_documents(target):
    groups = target[OutputGroupInfo] if OutputGroupInfo in target else {}
    return [file for name in DOCUMENT_SUFFIXES if name in groups for file in groups[name].to_list()]

def _wheel_index_impl(ctx):
    files = []
    for target in ctx.attr.wheels:
        wheel_files = [file for file in target[DefaultInfo].files.to_list() if ".whl." in file.basename + "."]
        if not wheel_files:
            fail("%s provides no .whl file" % target.label, attr = "wheels")
        files += wheel_files + [file for file in _get_documents(target) if file not in wheel_files]
    all_verified = all([PatchedWheelInfo in target for target in ctx.attr.wheels])

    index = ctx.actions.declare_directory(ctx.label.name)
    run_rewheel(
        ctx,
        verb = ["index"],
        arguments = [make_file_argument("--output-dir=", index), "--only-listed"] + (["--trust-record"] if all_verified else []) +
                    ["--"] + [make_file_argument("", file) for file in files],
        outputs = [index],
        mnemonic = "WheelIndex",
        progress_message = "Indexing the wheels of %{label}",
    )
    return [DefaultInfo(files = depset([index]), runfiles = ctx.runfiles([index]))]

wheel_index = rule(
    implementation = _wheel_index_impl,
    doc = """Writes a package index for pip and uv, as one directory that any web server or bucket can serve.

`simple/` follows PEP 503, 658 and 691. `requirements.txt` pins each project's newest version by hash.
""",
    attrs = {
        "platforms": attr.label_list(
            doc = "The platforms for each of which `wheels` are built. The default is the target platform.",
            providers = [platform_common.PlatformInfo],
        ),
        "wheels": attr.label_list(
            doc = "Targets with `.whl` files. All documents of a patched wheel, and other files named `NAME.whl.*`, go beside it.",
            allow_empty = False,
            allow_files = True,
            cfg = _split_by_platform,
            mandatory = True,
        ),
    },
    toolchains = [TOOLCHAIN_TYPE],
)
