"""The rule behind cuda_ptx, cuda_cubin and cuda_fatbin, whose files a program loads by itself."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":attributes.bzl", "refuse")
load(":compile.bzl", "compilation_context", "compile_attributes", "compile_source", "prerequisites", "sources_of")
load(":cxx.bzl", "CXX_TOOLCHAINS", "cxx_of")
load(":vendors.bzl", "vendor_label")

def _device_code_impl(ctx):
    sources, emit = sources_of(ctx), ctx.attr._emit
    if len(sources) != 1:
        refuse(ctx, "srcs", "one %s file is made from one source, and there are %d" % (emit, len(sources)))
    suffix = "." + emit
    output = ctx.actions.declare_file(ctx.label.name.removesuffix(suffix) + suffix)

    cxx = cxx_of(ctx)
    context = compilation_context(ctx, cxx, ctx.attr.deps + [ctx.attr._headers])
    compile_source(ctx, cxx, context, sources[0], output, ctx.attr.rdc, ["--emit=" + emit])
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output])), prerequisites(ctx, context)]

def device_code_rule(emit):
    """The rule for one kind of file: `ptx`, `cubin` or `fatbin`."""
    return rule(
        _device_code_impl,
        attrs = compile_attributes("cuda", "cuda_" + emit) | {
            "deps": attr.label_list(providers = [CcInfo], doc = "For their headers and macros. Nothing is linked."),
            "rdc": attr.bool(doc = "Make relocatable device code."),
            "_emit": attr.string(default = emit),
            "_headers": vendor_label("headers"),
        },
        fragments = ["cpp"],
        toolchains = CXX_TOOLCHAINS,
    )
