"""Writes the BUILD files of generated repositories."""

visibility("//...")

def write_build_file(ctx, package, bzl_file, calls, suffix = ""):
    """Writes a BUILD file that calls macros. Its targets are public.

    Args:
        ctx: The context of a repository rule.
        package: The package's path in the repository.
        bzl_file: The Label of the file that defines the macros.
        calls: A dict from each macro's name to a dict of its arguments.
        suffix: Text to append.
    """
    text = "load(%r, %s)\n" % (str(bzl_file), ", ".join([repr(macro) for macro in calls]))
    text += "\npackage(default_visibility = [\"//visibility:public\"])\n"
    for macro, arguments in calls.items():
        text += "\n%s(%s)\n" % (macro, ", ".join(["%s = %r" % item for item in arguments.items()]))
    ctx.file(package + "/BUILD.bazel" if package else "BUILD.bazel", text + suffix, executable = False)
