"""The toolchain's binary as a `run` target."""

load("//rules/private:launcher.bzl", "RUN_EXEC_GROUPS", "create_launcher")

visibility("private")

def _rewheel_command_impl(ctx):
    return create_launcher(ctx, [])

rewheel_command = rule(
    implementation = _rewheel_command_impl,
    exec_groups = RUN_EXEC_GROUPS,
    executable = True,
)
