"""Runs `rewheel` as an action."""

load(":arguments.bzl", "get_argument_files")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("//...")

def _get_whole_wheel_resources(_os, _input_count):
    return {"cpu": 2, "memory": 256}

def _get_metadata_resources(_os, _input_count):
    return {"cpu": 1, "memory": 64}

def run_rewheel(ctx, *, verb, arguments, outputs, mnemonic, progress_message, inputs = [], reads_whole_wheel = True):
    """Registers an action. The rule or aspect must have `toolchains = [TOOLCHAIN_TYPE]`.

    Args:
        ctx: The rule's or aspect's context.
        verb: The first words of the command, such as `["action", "scan"]`.
        arguments: The rest, as in arguments.bzl. Each File in it that is not an output is an input.
        outputs: The Files and directories that the command writes.
        mnemonic: The action's mnemonic.
        progress_message: The action's progress message.
        inputs: Files that the command reads, but that `arguments` does not reference.
        reads_whole_wheel: Whether the command keeps several cores busy.
    """
    args = ctx.actions.args()
    args.set_param_file_format("shell")  # The only format that preserves newlines in values.
    args.use_param_file("--args-file=%s", use_always = True)
    for item in arguments:
        if type(item) == "string":
            args.add(item)
        else:
            args.add_all([item.file], format_each = item.prefix.replace("%", "%%") + "%s", expand_directories = False)

    ctx.actions.run(
        executable = ctx.toolchains[TOOLCHAIN_TYPE].rewheel,
        arguments = verb + [args],
        inputs = inputs + [file for file in get_argument_files(arguments) if file not in outputs],
        outputs = outputs,
        mnemonic = mnemonic,
        progress_message = progress_message,
        execution_requirements = {"supports-path-mapping": "1"},
        resource_set = _get_whole_wheel_resources if reads_whole_wheel else _get_metadata_resources,
        toolchain = TOOLCHAIN_TYPE,
    )
