"""Finds conda-forge's GCC for aarch64 in the environment that ARM_GCC names."""

_BUILD = """\
load("@rules_cc//cc:cc_toolchain.bzl", "cc_toolchain")
load("@//arm:config.bzl", "gcc_config")

gcc_config(name = "config", prefix = {prefix})

filegroup(name = "none")

cc_toolchain(
    name = "cc",
    all_files = ":none",
    compiler_files = ":none",
    dwp_files = ":none",
    linker_files = ":none",
    objcopy_files = ":none",
    strip_files = ":none",
    toolchain_config = ":config",
    visibility = ["//visibility:public"],
)
"""

def _conda_gcc_impl(ctx):
    prefix = ctx.getenv("ARM_GCC", "")
    if not prefix.startswith("/") or not ctx.path(prefix + "/bin/aarch64-conda-linux-gnu-g++").exists:
        fail("pass --repo_env=ARM_GCC=/path/to/env, a conda environment that has gxx_linux-aarch64")
    ctx.file("BUILD.bazel", _BUILD.format(prefix = repr(str(ctx.path(prefix).realpath))))

conda_gcc = repository_rule(_conda_gcc_impl)
