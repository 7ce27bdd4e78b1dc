"""The repository that a `pins.wheel` creates: a target for each file, and a `select` by platform."""

load(":build_file.bzl", "write_build_file")
load(":providers.bzl", "WheelPinInfo")
load(":wheel_name.bzl", "get_linux_architecture", "parse_wheel_name")

# The generated repositories load this file.
visibility("public")

_CPUS_BY_ARCHITECTURE = {
    "aarch64": ["aarch64"],
    "amd64": ["x86_64"],
    "arm64": ["aarch64"],
    "armv7l": ["armv7"],
    "i686": ["x86_32"],
    "intel": ["x86_64"],
    "ppc64le": ["ppc64le"],
    "riscv64": ["riscv64"],
    "s390x": ["s390x"],
    "universal2": ["aarch64", "x86_64"],
    "win32": ["x86_32"],
    "x86_64": ["x86_64"],
}

_ANY = "//conditions:default"

def _pinned_wheel_impl(ctx):
    return [DefaultInfo(files = depset([ctx.file.file])), WheelPinInfo(url = ctx.attr.url)]

pinned_wheel = rule(
    implementation = _pinned_wheel_impl,
    attrs = {"file": attr.label(allow_single_file = True), "url": attr.string()},
)

def _analysis_failure_impl(ctx):
    fail(ctx.attr.message)

analysis_failure = rule(implementation = _analysis_failure_impl, attrs = {"message": attr.string()})

def _get_platforms(tag):
    """Returns the (os, cpu) pairs that a platform tag runs on, of those that Bazel has names for."""
    parts = tag.split("_")
    if get_linux_architecture(tag):
        os, architecture = "linux", get_linux_architecture(tag)
    elif parts[0] == "macosx":
        os, architecture = "macos", "_".join(parts[3:])
    elif parts[0] in ("win", "win32"):
        os, architecture = "windows", parts[-1]
    else:
        return []
    return [(os, cpu) for cpu in _CPUS_BY_ARCHITECTURE.get(architecture, [])]

def _get_conditions(filename):
    tags = parse_wheel_name(filename).platform
    return [_ANY] if "any" in tags else ["%s-%s" % platform for tag in tags for platform in _get_platforms(tag)]

def _select_by_platform(name, pin, filenames):
    package, candidates = "@%s//%s" % (pin, native.package_name()), {}
    for filename in filenames:
        for condition in _get_conditions(filename):
            candidates.setdefault(condition, {})[filename] = None
    branches = {_ANY: "no_wheel_for_this_platform"}
    for condition, matching in candidates.items():
        branches[condition] = matching.keys()[0]
        if len(matching) > 1:
            branches[condition] = "%s.ambiguous.%s" % (name, condition.rpartition(":")[2])
            analysis_failure(
                name = branches[condition],
                message = "pin %r has several wheels for this platform. Name one, or a Python tag that matches only one, as in %s:cp312:\n%s" %
                          (pin, package, "\n".join(["  %s:%s" % (package, filename) for filename in matching])),
                tags = ["manual"],
            )
    native.alias(name = name, actual = select(branches))

def _get_python_tags(filename):
    name = parse_wheel_name(filename)

    # The ABI tag distinguishes cp313t from cp313.
    return [abi for abi in name.abi if abi.endswith("t")] or name.python

def select_wheels(name, pin, filenames):
    """Declares aliases that select by platform among the package's wheels: one for each Python tag, and one for them all.

    Args:
        name: The name of the alias for them all, or None to omit it.
        pin: The repository's name, for error messages.
        filenames: The wheels' file names, each of which is also a target.
    """
    filenames_by_alias = {}
    for filename in filenames:
        for python in _get_python_tags(filename):
            filenames_by_alias.setdefault(python, []).append(filename)
    for condition in {condition: None for filename in filenames for condition in _get_conditions(filename) if condition != _ANY}:
        os, cpu = condition.split("-")
        native.config_setting(name = condition, constraint_values = [Label("@platforms//os:" + os), Label("@platforms//cpu:" + cpu)])
    native.filegroup(name = "no_wheel_for_this_platform", target_compatible_with = [Label("@platforms//:incompatible")])
    for alias, candidates in (filenames_by_alias | ({name: filenames} if name else {})).items():
        _select_by_platform(alias, pin, candidates)

def wheel_targets(name, files, pin = None):
    """Declares a pin's targets.

    Args:
        name: The name of the target that selects among all files.
        files: Maps each file name to the label of its download and to its URL.
        pin: The repository's name, if it is not `name`.
    """
    for filename, (download, url) in files.items():
        pinned_wheel(name = filename, file = download, url = url)
    select_wheels(name, pin or name, files.keys())

def _wheel_repository_impl(ctx):
    write_build_file(ctx, "", Label(":wheel_repository.bzl"), {"wheel_targets": {"files": ctx.attr.files, "name": ctx.attr.pin}})
    entries = ["    %r: Label(%r),\n" % (filename.removesuffix(".whl"), ":" + filename) for filename in ctx.attr.files]
    ctx.file("wheels.bzl", "WHEELS = {\n%s}\n" % "".join(entries))

wheel_repository = repository_rule(
    implementation = _wheel_repository_impl,
    attrs = {"files": attr.string_list_dict(), "pin": attr.string()},
)
