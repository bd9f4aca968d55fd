"""The targets and the host compiler, decided once for all compiles of a configuration."""

load("//bazel:flags.bzl", "FlagInfo")
load(":actions.bzl", "run_step")
load(":current_toolchain.bzl", "toolchain_of")
load(":cxx.bzl", "CXX_ATTRIBUTES", "CXX_TOOLCHAINS", "cxx_of")
load(":vendors.bzl", "VENDOR", "vendor_label")

SettingsInfo = provider("What a compile needs.", fields = {
    "compilers": "The path of the file that src/commands/bazel/compilers.rs describes.",
    "config": "gpushim's settings file.",
    "has_machines_clang": "Whether a clang that is installed on this machine compiles CUDA.",
    "inputs": "A depset that stands for the toolkit and the host compiler.",
})

def _gpu_settings_impl(ctx):
    toolchain, cxx = toolchain_of(ctx), cxx_of(ctx)
    config = ctx.actions.declare_file(ctx.label.name + "/gpushim.toml")
    host = ctx.actions.declare_directory(ctx.label.name + "/host")
    args = ctx.actions.args()
    args.add("--output", config)
    args.add("--host", host.path)
    args.add("--cxx=" + cxx.compiler)
    args.add("--archs=" + ctx.attr._archs[FlagInfo].value)
    args.add("--gpus=" + toolchain.gpus)
    args.add_all(cxx.flags, format_each = "--cxx-flag=%s")
    if toolchain.is_hermetic:
        args.add("--hermetic")
    if ctx.attr._legacy[FlagInfo].value:
        args.add("--legacy")
    clang = ""
    if ctx.attr.vendor == "cuda" and ctx.attr._compiler[FlagInfo].value == "clang":
        clang = ctx.attr._named_clang[FlagInfo].value or cxx.compiler
        args.add("--clang=" + clang)
        args.add_all(toolchain.include_dirs, format_each = "--include=%s")
    has_machines_clang = clang.startswith("/")
    compilers = depset(transitive = [toolchain.headers, toolchain.tools, cxx.toolchain.all_files])
    run_step(
        ctx,
        toolchain,
        step = "settings",
        args = args,
        inputs = compilers,
        outputs = [config, host],
        message = "Choosing the targets and host compiler for " + toolchain.vendor.compiler,
        config = toolchain.record,
        # The fetch has found the GPUs already. A compile gets the same setting from its settings file.
        env = cxx.env | toolchain.target_env | {"GPUSHIM_DISABLE": "gpu-detection"},
        looks_at_machine = has_machines_clang or not toolchain.is_hermetic,
    )
    return [
        DefaultInfo(files = depset([config])),
        SettingsInfo(
            compilers = host.path + "/compilers.json",
            config = config,
            has_machines_clang = has_machines_clang,
            inputs = depset([host], transitive = [compilers]),
        ),
    ]

gpu_settings = rule(
    _gpu_settings_impl,
    attrs = VENDOR | CXX_ATTRIBUTES | {
        "_archs": vendor_label("archs_flag"),
        "_compiler": attr.label(default = "//:cuda_compiler"),
        "_legacy": attr.label(default = "//:legacy"),
        "_named_clang": attr.label(default = "//bazel/private:named_clang"),
        "_toolchain": vendor_label("toolchain"),
    },
    fragments = ["cpp"],
    toolchains = CXX_TOOLCHAINS,
)
