"""The headers and libraries of the toolkit in use, as CcInfo."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel:flags.bzl", "FlagInfo")
load("//bazel/private:actions.bzl", "run_step")
load("//bazel/private:current_toolchain.bzl", "toolchain_of")
load("//bazel/private:sdk_library.bzl", _sdk_library = "sdk_library")
load("//bazel/private:vendors.bzl", "VENDOR", "vendor_label")

def _legacy_headers(ctx, toolchain):
    """A directory of edited headers, to search before the toolkit's own."""
    edited = ctx.actions.declare_directory(ctx.label.name + "/legacy")
    args = ctx.actions.args().add("--include", toolchain.include_dirs[0]).add("--output", edited.path)
    run_step(ctx, toolchain, "legacy-headers", args, toolchain.headers, [edited], "Editing CUDA's headers for legacy")
    return edited

def _sdk_headers_impl(ctx):
    toolchain = toolchain_of(ctx)
    edited = []
    if ctx.attr.vendor == "cuda" and ctx.attr._legacy[FlagInfo].value:
        edited.append(_legacy_headers(ctx, toolchain))
    return [CcInfo(compilation_context = cc_common.create_compilation_context(
        headers = depset(edited, transitive = [toolchain.headers]),
        system_includes = depset([directory.path for directory in edited] + toolchain.include_dirs),
        defines = depset(ctx.attr.defines),
    ))]

sdk_headers = rule(
    _sdk_headers_impl,
    doc = "All the headers of the CUDA toolkit or ROCm in use, as system headers.",
    attrs = VENDOR | {
        "defines": attr.string_list(),
        "_legacy": attr.label(default = "//:legacy"),
        "_toolchain": vendor_label("toolchain"),
    },
    provides = [CcInfo],
)

def sdk_library(name, tags = None, **kwargs):
    """Libraries of the CUDA toolkit or ROCm in use, with its headers.

    Args:
        name: The target's name.
        tags: As on any rule.
        **kwargs: `vendor`, `libraries`, `optional`, `circular`, `deps` and `linkopts`, and the attributes of any rule.
    """

    # Every shared library of a program gets its own copy of the static runtime, as it does when nvcc links it.
    # Without this tag, cc_shared_library would refuse the second.
    _sdk_library(name = name, tags = (tags or []) + ["LINKABLE_MORE_THAN_ONCE"], **kwargs)
