"""The rule behind cuda_objects, whose sources are compiled as the library that takes them in asks."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":archives.bzl", "archive", "linker_inputs_of")
load(":compile.bzl", "compilation_context", "compile_attributes", "compile_objects", "prerequisites")
load(":cxx.bzl", "CXX_TOOLCHAINS", "cxx_of")
load(":device_link.bzl", "merge_rdc", "rdc_aspect", "unit_of")
load(":vendors.bzl", "vendor_label")

ObjectsInfo = provider("The sources of a cuda_objects and of those below it, in both forms.", fields = {
    "linker_inputs": "A depset with the archives of the `units`, each before what it depends on.",
    "objects": "A depset of the objects that are not relocatable.",
    "units": "A depset of the relocatable ones, as units of a device link.",
})

def objects_in(deps):
    """The ObjectsInfo of each of `deps` that has one."""
    return [dep[ObjectsInfo] for dep in deps if ObjectsInfo in dep]

def _objects_impl(ctx):
    cxx = cxx_of(ctx)
    deps = ctx.attr.deps + [ctx.attr._runtime]
    context = compilation_context(ctx, cxx, deps)

    # Bazel runs only the compiles whose objects are used.
    whole = compile_objects(ctx, cxx, context, rdc = False, directory = ctx.label.name + ".whole")
    relocatable = compile_objects(ctx, cxx, context, rdc = True, directory = ctx.label.name)
    libraries = archive(ctx, cxx, ctx.label.name, relocatable, alwayslink = True)
    units = [unit_of(ctx, relocatable)] if relocatable else []
    below = objects_in(deps)
    linker_inputs = linker_inputs_of(deps)
    return [
        DefaultInfo(
            files = depset(relocatable),
            runfiles = ctx.runfiles().merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps]),
        ),
        CcInfo(
            compilation_context = context,
            linking_context = cc_common.create_linking_context(linker_inputs = linker_inputs),
        ),
        ObjectsInfo(
            linker_inputs = depset(
                [cc_common.create_linker_input(owner = ctx.label, libraries = depset(libraries))],
                transitive = [info.linker_inputs for info in below] + [linker_inputs],
                order = "topological",
            ),
            objects = depset(whole, transitive = [info.objects for info in below]),
            units = depset(units, transitive = [info.units for info in below]),
        ),
        merge_rdc(ctx.attr.deps),
        prerequisites(ctx, context),
    ]

def objects_rule():
    return rule(
        _objects_impl,
        attrs = compile_attributes("cuda", "cuda_objects") | {
            "deps": attr.label_list(providers = [CcInfo], aspects = [rdc_aspect]),
            "_runtime": vendor_label("runtime"),
        },
        fragments = ["cpp"],
        provides = [CcInfo],
        toolchains = CXX_TOOLCHAINS,
    )
