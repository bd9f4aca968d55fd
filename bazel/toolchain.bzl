"""The rules behind the CUDA and HIP toolchain types: one for a toolkit of this machine, and one made of labels."""

load("//bazel:flags.bzl", "FlagInfo")
load("//bazel/private:actions.bzl", "run_step")
load("//bazel/private:cpus.bzl", "CPUS")
load("//bazel/private:hermetic_toolchain.bzl", _hermetic_cuda_toolchain = "hermetic_cuda_toolchain")
load("//bazel/private:vendors.bzl", "VENDOR", "VENDORS", "vendor_label")

hermetic_cuda_toolchain = _hermetic_cuda_toolchain

def _compiler(ctx, vendor):
    """The compiler's path, what named it, and the variables that go with it."""
    flag = "--" + vendor.compiler
    named = ctx.attr._flag[FlagInfo].value
    if named and not named.startswith("/"):
        fail("%s: %r is not an absolute path" % (flag, named))
    if named:
        return named, flag, {}
    if not ctx.attr.compiler:
        fail("%s\nor pass %s=/path/to/%s" % (ctx.attr.problem, flag, vendor.compiler))
    origin = "the toolchain %s (`bazel shutdown` looks again, %s names another)" % (ctx.label, flag)
    return ctx.attr.compiler, origin, ctx.attr.compiler_env

def _installs(ctx):
    """What an action needs to see the libraries that `gpushim setup` installed, and to run again when they change."""
    if not ctx.attr.installs:
        return struct(env = {}, files = depset())
    listing = ctx.actions.declare_file(ctx.label.name + "/installs.txt")
    ctx.actions.write(listing, "\n".join(ctx.attr.installs))
    return struct(env = {"XDG_DATA_HOME": ctx.attr.data_home}, files = depset([listing]))

def _gpu_toolchain_impl(ctx):
    vendor = VENDORS[ctx.attr.vendor]
    compiler, origin, env = _compiler(ctx, vendor)
    installs = _installs(ctx)
    if ctx.attr.cpu:
        # A device link reads the other CPU's runtime, which may be one of the installs.
        env = env | installs.env | {"GPUSHIM_CPU": ctx.attr.cpu}

    # src/commands/bazel/toolkit.rs describes these.
    outputs = {}
    for name in ["include", "tools", "watch"]:
        outputs[name] = ctx.actions.declare_directory("%s/%s" % (ctx.label.name, name))
    outputs["record"] = ctx.actions.declare_file(ctx.label.name + "/toolkit.toml")
    toolchain = platform_common.ToolchainInfo(
        vendor = vendor,
        shim = ctx.file.shim,
        is_hermetic = False,
        env = env,
        gpus = ctx.attr.gpus,
        target_env = ctx.attr.target_env,
        headers = depset([outputs["include"]]),
        include_dirs = [outputs["include"].path],
        tools = depset([outputs["tools"]]),
        record = outputs["record"],
        installs = installs,
    )

    # A repository rule cannot see --nvcc or --hipcc, so the toolkit is laid out by an action and not by the fetch.
    args = ctx.actions.args().add("--compiler=" + compiler).add("--origin=" + origin)
    args.add_all(["--%s=%s" % (name, output.path) for name, output in outputs.items()])
    run_step(
        ctx,
        toolchain,
        step = "toolkit",
        args = args,
        inputs = installs.files,
        outputs = outputs.values(),
        message = "Finding the toolkit of " + vendor.compiler,
        env = installs.env,
        looks_at_machine = True,
    )
    return [toolchain, DefaultInfo(files = depset([outputs["record"], outputs["include"], outputs["tools"]]))]

gpu_toolchain = rule(
    _gpu_toolchain_impl,
    doc = "A CUDA toolkit or a ROCm on this machine. --nvcc and --hipcc replace it whole.",
    attrs = VENDOR | {
        "compiler": attr.string(doc = "The absolute path of nvcc or hipcc."),
        "compiler_env": attr.string_dict(doc = "Variables that this compiler needs."),
        "cpu": attr.string(values = [""] + CPUS.keys(), doc = "For CUDA, the CPU to build for, if not this machine's."),
        "data_home": attr.string(doc = "The XDG_DATA_HOME under which `installs` are."),
        "gpus": attr.string(doc = "The GPUs that `native` stands for, such as `86,90` or `gfx90a`."),
        "installs": attr.string_list(doc = "A line for each library that `gpushim setup` installed."),
        "problem": attr.string(default = "the toolchain has no compiler: set one", doc = "Why there is no compiler."),
        "shim": attr.label(allow_single_file = True, cfg = "exec", default = "@gpushim_local//:gpushim"),
        "target_env": attr.string_dict(doc = "Variables that list targets, such as GPUSHIM_ARCH."),
        # Depending on this refuses `native` where the program is for another machine, whose GPUs nobody has named.
        "_native": attr.label(default = lambda cpu, gpus: Label("//bazel:gpus_for_native") if cpu and not gpus else None),
        "_flag": vendor_label("compiler_flag"),
    },
)
