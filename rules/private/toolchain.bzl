"""The toolchain through which every rule finds the `rewheel` binary."""

visibility("//...")

TOOLCHAIN_TYPE = Label("//rules:toolchain_type")

def _rewheel_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(rewheel = ctx.executable.rewheel)]

rewheel_toolchain = rule(
    implementation = _rewheel_toolchain_impl,
    doc = """Provides a `rewheel` binary as a toolchain.

Register it with a `toolchain` of the type `@rules_rewheel//rules:toolchain_type`, constrained by
`exec_compatible_with` alone: one binary patches wheels for every target platform.
""",
    attrs = {
        "rewheel": attr.label(
            doc = "The binary.",
            allow_files = True,
            cfg = "exec",
            executable = True,
            mandatory = True,
        ),
    },
)
