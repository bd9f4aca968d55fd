"""The headers and libraries of the toolkit in use, as CcInfo."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/private:actions.bzl", "run_step")
load("//bazel/private:current_toolchain.bzl", "toolchain_of")
load("//bazel/private:vendors.bzl", "VENDOR", "vendor_label")

def _sdk_headers_impl(ctx):
    include = toolchain_of(ctx).include
    return [CcInfo(compilation_context = cc_common.create_compilation_context(
        headers = depset([include]),
        system_includes = depset([include.path]),
        defines = depset(ctx.attr.defines),
    ))]

sdk_headers = rule(
    _sdk_headers_impl,
    doc = "All the headers of the CUDA toolkit or ROCm in use, as system headers.",
    attrs = VENDOR | {"defines": attr.string_list(), "_toolchain": vendor_label("toolchain")},
    provides = [CcInfo],
)

def _find_library(ctx, name):
    """Returns a link to the library, and a response file that names it and its run path to the linker."""
    toolchain = toolchain_of(ctx)
    library = ctx.actions.declare_file("_sdk/%s/%s" % (ctx.label.name, name))
    response_file = ctx.actions.declare_file(library.basename + ".params", sibling = library)
    args = ctx.actions.args()
    args.add("--name", name)
    args.add("--output", library)
    args.add("--arguments", response_file)
    run_step(
        ctx,
        toolchain,
        step = "library",
        args = args,
        inputs = depset(),
        outputs = [library, response_file],
        message = "Finding " + name,
        config = toolchain.record,
        looks_at_machine = True,
    )
    return library, response_file

def _sdk_library_impl(ctx):
    inputs, flags = [], []
    for name in ctx.attr.libraries:
        library, response_file = _find_library(ctx, name)
        inputs += [library, response_file]
        flags.append("-Wl,@" + response_file.path)
    linker_input = cc_common.create_linker_input(
        owner = ctx.label,
        user_link_flags = flags + ctx.attr.linkopts,
        additional_inputs = depset(inputs),
    )
    return [
        DefaultInfo(files = depset(inputs)),
        CcInfo(
            compilation_context = ctx.attr._headers[CcInfo].compilation_context,
            linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])),
        ),
    ]

sdk_library = rule(
    _sdk_library_impl,
    doc = "Libraries of the CUDA toolkit or ROCm in use, with its headers.",
    attrs = VENDOR | {
        "libraries": attr.string_list(doc = "Names under a root's lib64, in the order to link them."),
        "linkopts": attr.string_list(),
        "_headers": vendor_label("headers"),
        "_toolchain": vendor_label("toolchain"),
    },
    provides = [CcInfo],
)
