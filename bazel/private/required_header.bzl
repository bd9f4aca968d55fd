"""Says which component a hermetic toolkit lacks, for a library that has no file to link."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":current_toolchain.bzl", "toolchain_of")
load(":hermetic_libraries.bzl", "lacking")

def _required_header_impl(ctx):
    toolchain = toolchain_of(ctx)
    path = toolchain.include_dirs[0] + "/" + ctx.attr.header
    if toolchain.is_hermetic and path not in [header.path for header in toolchain.headers.to_list()]:
        fail(lacking(toolchain, ctx.attr.header, ctx.attr.component))
    return [CcInfo()]

required_header = rule(
    _required_header_impl,
    attrs = {
        "component": attr.string(mandatory = True),
        "header": attr.string(mandatory = True),
        "_toolchain": attr.label(default = "//bazel:current_cuda_toolchain"),
    },
)
