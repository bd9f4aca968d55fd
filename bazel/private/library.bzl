"""The rule behind cuda_library and hip_library, which also holds the GPU code of binaries and tests."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":archives.bzl", "archive", "file_of", "linker_inputs_of")
load(":attributes.bzl", "archs_of", "refuse", "words")
load(":compile.bzl", "asks_for_lto", "compilation_context", "compile_attributes", "compile_objects", "prerequisites")
load(":cxx.bzl", "CXX_TOOLCHAINS", "cxx_of")
load(
    ":device_link.bzl",
    "device_link",
    "implicit_link",
    "left_to_link",
    "link_guard",
    "merge_rdc",
    "rdc_aspect",
    "taken_whole",
    "unit_of",
    "without_implicit_links",
)
load(":objects.bzl", "objects_in")
load(":vendors.bzl", "vendor_label")

def _linker_input(ctx, libraries, guard):
    # The flags go with the archives, since cc_shared_library leaves out a linker input that has no library.
    return cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset(libraries),
        user_link_flags = guard + words(ctx, "linkopts", ctx.attr.additional_linker_inputs) + ctx.attr.host_linkopts,
        additional_inputs = depset(ctx.files.additional_linker_inputs),
    )

def _default_info(ctx, deps, libraries, units):
    archives = [library.static_library or file_of(library) for library in libraries]
    taken_in = [file for unit in units if unit.label != ctx.label for file in unit.objects]
    inherited = [target[DefaultInfo].default_runfiles for target in deps + ctx.attr.data]
    return DefaultInfo(
        files = depset(archives + taken_in),
        runfiles = ctx.runfiles(ctx.files.data).merge_all(inherited),
    )

def _library_impl(ctx):
    cxx, is_cuda = cxx_of(ctx), ctx.attr.vendor == "cuda"
    deps = ctx.attr.deps + ctx.attr.implementation_deps
    rdc = ctx.attr.rdc or asks_for_lto(ctx)

    public_context = compilation_context(ctx, cxx, ctx.attr.deps + [ctx.attr._runtime])
    private_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.implementation_deps]
    context = cc_common.merge_compilation_contexts(compilation_contexts = [public_context] + private_contexts)
    objects = compile_objects(ctx, cxx, context, rdc, ctx.label.name)

    # Relocatable cuda_objects keep their own archives, so that two libraries above one still make a single unit of it.
    taken_in = objects_in(deps)
    below = linker_inputs_of(deps + [ctx.attr._runtime])
    their_units = depset(transitive = [info.units for info in taken_in]).to_list()
    for unit in their_units:
        if archs_of(ctx) and not unit.archs:
            refuse(ctx, "archs", "it does not reach the cuda_objects %s: give that `archs` too" % unit.label)

    # A target with no source of its own may still have options for the device link.
    units = [unit_of(ctx, objects)] if rdc and (objects or their_units) else []
    if rdc:
        units += their_units
        below = depset(transitive = [info.linker_inputs for info in taken_in] + [below], order = "topological")
    else:
        objects = objects + depset(transitive = [info.objects for info in taken_in]).to_list()
    whole = [] if rdc else [taken_whole(unit) for unit in their_units]

    outputs = archive(ctx, cxx, ctx.label.name, objects, ctx.attr.alwayslink)
    libraries = outputs
    if rdc and is_cuda and not ctx.attr.alwayslink:
        # A device link refers to every object that it took. An implicit one comes too late to have them searched for.
        libraries = archive(ctx, cxx, ctx.label.name, objects, alwayslink = True)

    linked_units, linked_archives, implicit = [], [], []
    if ctx.attr.device_link or (rdc and is_cuda):
        left = left_to_link(ctx, merge_rdc(deps, units, whole), below)

        # A program with no relocatable code of its own may want only the host code of an archive.
        has_work = left.units or (left.archives and (rdc or ctx.attr._kind.endswith("_library")))
        if has_work and ctx.attr.device_link:
            linked_units, linked_archives = left.units, left.archives
            link = device_link(ctx, cxx, left)
            libraries, outputs = link + libraries, link + outputs
            below = without_implicit_links(below) if is_cuda else below
        elif has_work:
            # Those below stay, since a program may reach them by another path, and they then have to come after this.
            implicit = [implicit_link(ctx, cxx, left)]

    guard = [] if is_cuda else link_guard(needed = [] if linked_units else units, given = linked_units)
    own = [_linker_input(ctx, libraries, guard)] + implicit
    linker_inputs = depset(own, transitive = [below], order = "topological")
    return [
        _default_info(ctx, deps, outputs, units),
        CcInfo(
            compilation_context = public_context,
            linking_context = cc_common.create_linking_context(linker_inputs = linker_inputs),
        ),
        merge_rdc(deps, units, whole + [str(unit.label) for unit in linked_units] + [file.path for file in linked_archives]),
        prerequisites(ctx, context),
    ]

def library_rule(vendor, kind):
    """The rule that `kind` names, such as `cuda_library`."""
    return rule(
        _library_impl,
        attrs = compile_attributes(vendor, kind) | {
            "additional_linker_inputs": attr.label_list(allow_files = True),
            "alwayslink": attr.bool(),
            "data": attr.label_list(allow_files = True),
            "deps": attr.label_list(providers = [CcInfo], aspects = [rdc_aspect]),
            "device_link": attr.bool(doc = "Link the relocatable device code of this library and of all below it."),
            "device_linkopts": attr.string_list(doc = "For each device link that takes this target's code."),
            "host_linkopts": attr.string_list(doc = "As `linkopts`, with nothing expanded or split."),
            "implementation_deps": attr.label_list(providers = [CcInfo], aspects = [rdc_aspect]),
            "include_prefix": attr.string(),
            "linkopts": attr.string_list(),
            "rdc": attr.bool(doc = "Make relocatable device code."),
            "strip_include_prefix": attr.string(),
            "_runtime": vendor_label("runtime"),
        },
        fragments = ["cpp"],
        provides = [CcInfo],
        toolchains = CXX_TOOLCHAINS,
    )
