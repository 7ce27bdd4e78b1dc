"""Uses `rewheel` itself as the executable of a `run` or test target, so that it needs no shell."""

load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")
load(":arguments.bzl", "get_argument_files")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("//...")

# A rule's `exec_groups`. They select the binary for the machine that runs the target, whatever the
# wheel's platform is and wherever actions run.
RUN_EXEC_GROUPS = {"run": exec_group(exec_compatible_with = HOST_CONSTRAINTS, toolchains = [TOOLCHAIN_TYPE])}
TEST_EXEC_GROUPS = {"test": exec_group(toolchains = [TOOLCHAIN_TYPE])}

def _encode_argument(item):
    if type(item) == "string":
        return {"text": item}
    if item.file:
        return {"runfile": item.file.short_path, "text": item.prefix}
    return {"text": item.prefix, "workspace": item.workspace_path or "."}

def create_launcher(ctx, arguments, *, files = [], exec_group = "run"):
    """Returns the providers of a target that runs `rewheel`.

    The user's arguments follow these, and their relative paths resolve against Bazel's working directory.

    Args:
        ctx: The context of a rule with RUN_EXEC_GROUPS or TEST_EXEC_GROUPS.
        arguments: The command line, verb first, as in arguments.bzl.
        files: Files that the command reads, but that `arguments` does not reference.
        exec_group: `run` or `test`.

    Returns:
        A list of providers.
    """
    rewheel = ctx.exec_groups[exec_group].toolchains[TOOLCHAIN_TYPE].rewheel
    executable = ctx.actions.declare_file(ctx.label.name + (".exe" if rewheel.extension == "exe" else ""))
    ctx.actions.symlink(output = executable, target_file = rewheel, is_executable = True)
    launch_file = ctx.actions.declare_file(ctx.label.name + ".launch.json")
    ctx.actions.write(launch_file, json.encode([_encode_argument(item) for item in arguments]))
    return [
        DefaultInfo(executable = executable, runfiles = ctx.runfiles([launch_file] + files + get_argument_files(arguments))),
        RunEnvironmentInfo(environment = {"REWHEEL_LAUNCH": launch_file.short_path}),
    ]
