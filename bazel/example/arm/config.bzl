"""The least that Bazel needs to know of a cross GCC."""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "tool_path")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

_TARGET = "aarch64-conda-linux-gnu"

def _gcc_config_impl(ctx):
    tools = {name: name for name in ["ar", "cpp", "gcov", "ld", "nm", "objdump", "strip"]} | {"gcc": "g++"}
    return [cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = _TARGET,
        target_system_name = _TARGET,
        target_cpu = "aarch64",
        target_libc = "glibc",
        compiler = "gcc",
        cxx_builtin_include_directories = [ctx.attr.prefix],
        tool_paths = [
            tool_path(name = name, path = "%s/bin/%s-%s" % (ctx.attr.prefix, _TARGET, program))
            for name, program in tools.items()
        ],
    )]

gcc_config = rule(_gcc_config_impl, attrs = {"prefix": attr.string()})
