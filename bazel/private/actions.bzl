"""Runs a step of `gpushim bazel`."""

def run_step(ctx, toolchain, step, args, inputs, outputs, message, config = None, env = {}, looks_at_machine = False):
    """Registers one action.

    Args:
        ctx: The rule's context.
        toolchain: Has the `vendor`, the `shim` and its `env`.
        step: The subcommand.
        args: Its arguments.
        inputs: A depset.
        outputs: A list of files.
        message: What the action does, for the progress line.
        config: The settings file that gpushim reads.
        env: More variables.
        looks_at_machine: Whether the outputs are links into this machine, which no cache may hold.
    """
    shell = ctx.configuration.default_shell_env
    variables = {"GPUSHIM_DISABLE": "gpu-detection"} if looks_at_machine else {}
    variables |= {"PATH": "/bin:/usr/bin:/usr/local/bin"} | {name: shell[name] for name in ["LD_LIBRARY_PATH", "PATH"] if name in shell}
    variables |= toolchain.env | env | ({"GPUSHIM_CONFIG": config.path} if config else {})
    ctx.actions.run(
        executable = toolchain.shim,
        arguments = ["bazel", step, "--vendor=" + toolchain.vendor.name, args],
        inputs = depset([config] if config else [], transitive = [inputs]),
        outputs = outputs,
        env = variables,
        # A compile is keyed by the toolkit's content, but reads it where it is installed.
        execution_requirements = {"local": "1", "no-cache": "1"} if looks_at_machine else {"no-remote-exec": "1"},
        mnemonic = toolchain.vendor.title + step.title().replace("-", ""),
        progress_message = message,
        toolchain = None,
    )
