"""The upstream wheel: its file, its origin and its shared scan."""

load(":arguments.bzl", "make_file_argument")
load(":providers.bzl", "PatchedWheelInfo", "RecipeInfo", "UnreplacedWheelInfo", "WheelPinInfo")
load(":run_rewheel.bzl", "run_rewheel")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("//...")

_ScannedWheelsInfo = provider(
    doc = "The scan and origin of each wheel of a target.",
    fields = {"by_file": "dict from a File to the result of `get_scanned_upstream`."},
)

def _list_wheels(target):
    return [file for file in target[DefaultInfo].files.to_list() if file.extension == "whl"]

def get_wheel_file(target):
    """Returns the one `.whl` among a target's files, or fails.

    Args:
        target: Any target.

    Returns:
        A File.
    """
    wheels = _list_wheels(target)
    if len(wheels) != 1:
        names = [file.basename for file in wheels or target[DefaultInfo].files.to_list()]
        fail("%s must provide exactly one .whl file, but it provides %s" % (target.label, ", ".join(names[:5]) or "no file"))
    return wheels[0]

def _scan_wheel(ctx, target, wheel, scan_path):
    scan = ctx.actions.declare_file(scan_path)
    run_rewheel(
        ctx,
        verb = ["action", "scan"],
        arguments = [make_file_argument("", wheel), make_file_argument("--output=", scan)],
        outputs = [scan],
        mnemonic = "WheelCheck",
        progress_message = "Checking " + wheel.basename,
    )
    return struct(
        wheel = wheel,
        scan = scan,
        error = target[UnreplacedWheelInfo].error if UnreplacedWheelInfo in target else None,
        url = target[WheelPinInfo].url if WheelPinInfo in target else None,
        provenance = target[PatchedWheelInfo].provenance if PatchedWheelInfo in target else None,
        has_fixes = RecipeInfo in target and target[RecipeInfo].has_fixes,
    )

def _scan_wheels_impl(target, ctx):
    # A filegroup around a wheel reuses its scan, and forwards its URL and provenance.
    scanned = {}
    srcs = getattr(ctx.rule.attr, "srcs", None)
    for src in srcs if type(srcs) == "list" else []:
        if type(src) == "Target" and _ScannedWheelsInfo in src:
            scanned.update(src[_ScannedWheelsInfo].by_file)
    return [_ScannedWheelsInfo(by_file = {
        wheel: scanned.get(wheel) or _scan_wheel(ctx, target, wheel, "%s.scans/%d.scan" % (ctx.label.name, i))
        for i, wheel in enumerate(_list_wheels(target))
    })]

# The scan action belongs to the upstream target, so all recipes share it and a recipe change does not rerun it.
scan_wheels = aspect(
    implementation = _scan_wheels_impl,
    attr_aspects = ["srcs"],
    apply_to_generating_rules = True,
    toolchains = [TOOLCHAIN_TYPE],
)

def get_scanned_upstream(ctx, target):
    """Returns a target's wheel with its scan.

    Args:
        ctx: The context of a rule that has the toolchain.
        target: The value of an attribute that has the `scan_wheels` aspect.

    Returns:
        A struct of the Files `wheel` and `scan`; a pin's `url` or None; a `patched_wheel`'s `provenance` or None,
        and its `has_fixes`.
    """
    wheel = get_wheel_file(target)
    scanned = target[_ScannedWheelsInfo].by_file if _ScannedWheelsInfo in target else {}

    # Aspects do not apply to source files.
    upstream = scanned.get(wheel) or _scan_wheel(ctx, target, wheel, ctx.label.name + ".upstream.scan")
    if upstream.error:
        fail("%s %s" % (ctx.label, upstream.error))
    return upstream
