"""Runs a step of `gpushim bazel`."""

# This is the same on every machine, as it is in Bazel's own actions under --incompatible_strict_action_env.
_DEFAULT_PATH = "/bin:/usr/bin:/usr/local/bin"

def _environment(ctx, toolchain, config, env):
    """An action's variables.

    They are part of its cache key, so they are few. The user's CPATH, NVCC_APPEND_FLAGS and the like are left out on
    purpose, for the reasons in src/commands/bazel/discover.rs.
    """
    variables = {"PATH": _DEFAULT_PATH}
    shell = ctx.configuration.default_shell_env
    for name in ["LD_LIBRARY_PATH", "PATH"]:
        if name in shell:
            variables[name] = shell[name]

    variables.update(toolchain.env)
    variables.update(env)
    if config:
        variables["GPUSHIM_CONFIG"] = config.path
    return variables

def run_step(
        ctx,
        toolchain,
        step,
        args,
        inputs,
        outputs,
        message,
        config = None,
        env = {},
        looks_at_machine = False,
        runs_machines_compiler = False):
    """Registers one action.

    Args:
        ctx: The rule's context.
        toolchain: Has the `vendor`, the `shim`, its `env`, and `is_hermetic`.
        step: The subcommand.
        args: Its arguments.
        inputs: A depset.
        outputs: A list of files.
        message: What the action does, for the progress line.
        config: The settings file that gpushim reads.
        env: More variables.
        looks_at_machine: Whether the outputs are links into this machine, which no cache may hold.
        runs_machines_compiler: Whether it needs this machine even with a hermetic toolkit.
    """
    if looks_at_machine:
        requirements = {"local": "1", "no-cache": "1"}
    elif toolchain.is_hermetic and not runs_machines_compiler:
        requirements = {}
    else:
        # A compile is keyed by the toolkit's content, so it can be cached. But it reads the toolkit where that is
        # installed, so it cannot run on another machine.
        requirements = {"no-remote-exec": "1"}
    ctx.actions.run(
        executable = toolchain.shim,
        arguments = ["bazel", step, "--vendor=" + toolchain.vendor.name, args],
        inputs = depset([config] if config else [], transitive = [inputs]),
        outputs = outputs,
        env = _environment(ctx, toolchain, config, env),
        execution_requirements = requirements,
        mnemonic = toolchain.vendor.title + step.title().replace("-", ""),
        progress_message = message,
        toolchain = None,
    )
