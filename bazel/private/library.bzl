"""The rule behind cuda_library and hip_library, which also holds the GPU code of binaries and tests."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":actions.bzl", "run_step")
load(":attributes.bzl", "include_dirs", "words")
load(":current_toolchain.bzl", "toolchain_of")
load(":cxx.bzl", "CXX_ATTRIBUTES", "CXX_TOOLCHAINS", "cxx_of")
load(":device_link.bzl", "link_guard", "merge_rdc", "rdc_aspect", "unlinked")
load(":settings.bzl", "SettingsInfo")
load(":vendors.bzl", "VENDOR", "vendor_label")

_SOURCES = ["cc", "cpp", "cu", "cxx", "hip"]
_HEADERS = ["cuh", "h", "hh", "hpp", "hxx", "inc", "inl"]

# The options with which nvcc and clang choose GPU targets.
_TARGET_OPTIONS = [
    "-arch",
    "-code",
    "-gencode",
    "--generate-code",
    "--gpu-architecture",
    "--gpu-code",
    "--offload-arch",
]

def _run_compiler(ctx, cxx, step, args, inputs, output, message):
    """Adds what compiles and device links share: the C++ toolchain's flags, the toolkit and the settings file."""
    settings = ctx.attr._settings[SettingsInfo]
    args.add("--output", output)
    args.add_all(cxx.flags, format_each = "--cxx-flag=%s")
    inputs = depset(transitive = [inputs, settings.inputs])
    run_step(ctx, toolchain_of(ctx), step, args, inputs, [output], message, config = settings.config, env = cxx.env)
    return output

def _compilation_context(ctx, cxx, deps):
    """The headers, macros and include directories, as cc_library would have them. This compiles nothing."""
    context, _ = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = cxx.toolchain,
        feature_configuration = cxx.features,
        public_hdrs = ctx.files.hdrs,
        private_hdrs = [file for file in ctx.files.srcs if file.extension not in _SOURCES],
        defines = words(ctx, "defines"),
        system_includes = include_dirs(ctx),
        include_prefix = ctx.attr.include_prefix,
        strip_include_prefix = ctx.attr.strip_include_prefix,
        compilation_contexts = [dep[CcInfo].compilation_context for dep in deps],
    )
    return context

def _compile(ctx, cxx, context, source):
    """Compiles one source, and returns its object."""
    copts = words(ctx, "copts")
    names_targets = any([word.split("=")[0] in _TARGET_OPTIONS for word in copts])
    if ctx.attr.rdc and names_targets:
        problem = "with rdc, all objects of a device link need the same targets"
        fail("%s: use --%s_archs" % (problem, ctx.attr.vendor), attr = "copts")

    args = ctx.actions.args()
    args.add("--source", source)
    if ctx.attr.rdc:
        args.add("--rdc")
    args.add_all(context.defines, format_each = "--cxx-flag=-D%s")
    args.add_all(words(ctx, "local_defines"), format_each = "--cxx-flag=-D%s")
    args.add_all(context.quote_includes, format_each = "--cxx-flag=-iquote%s")
    args.add_all(context.includes, format_each = "--cxx-flag=-I%s")
    args.add_all(context.system_includes, format_each = "--cxx-flag=-isystem%s")
    args.add_all(context.external_includes, format_each = "--cxx-flag=-isystem%s")
    args.add_all(words(ctx, "host_copts"), format_each = "--host-copt=%s")
    args.add_all(copts, format_each = "--copt=%s")
    inputs = depset([source] + ctx.files.additional_compiler_inputs, transitive = [context.headers])

    # The short path of a source in another repository starts with `../`, which would lead out of this directory.
    source_path = source.short_path.replace("../", "external/")
    output = ctx.actions.declare_file("_objs/%s/%s.o" % (ctx.label.name, source_path))
    return _run_compiler(ctx, cxx, "compile", args, inputs, output, "Compiling " + source.short_path)

def _device_link(ctx, cxx, units):
    """Links the units' device code, and returns the host object that holds it."""
    objects = [file for unit in units for file in unit.objects]
    output = ctx.actions.declare_file("_objs/%s/device_link.o" % ctx.label.name)
    args = ctx.actions.args().add_all(objects)
    return _run_compiler(ctx, cxx, "device-link", args, depset(objects), output, "Linking the device code of %{label}")

def _archive(ctx, cxx, name, objects, alwayslink):
    """Puts the objects in a static library, and returns a list of its linker inputs.

    There is no shared library, because that could not reach the static runtime that is linked into the program.
    """
    if not objects:
        return []
    outputs = cc_common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects))
    context, _ = cc_common.create_linking_context_from_compilation_outputs(
        name = name,
        actions = ctx.actions,
        cc_toolchain = cxx.toolchain,
        feature_configuration = cxx.features,
        compilation_outputs = outputs,
        alwayslink = alwayslink,
        disallow_dynamic_library = True,
    )
    return context.linker_inputs.to_list()

def _default_info(ctx, archives):
    files = []
    for archive in archives:
        for library in archive.libraries:
            files.append(library.static_library or library.pic_static_library)
    inherited = [target[DefaultInfo].default_runfiles for target in ctx.attr.deps + ctx.attr.data]
    return DefaultInfo(files = depset(files), runfiles = ctx.runfiles(ctx.files.data).merge_all(inherited))

def _gpu_library_impl(ctx):
    cxx = cxx_of(ctx)
    deps = ctx.attr.deps + [ctx.attr._runtime]
    context = _compilation_context(ctx, cxx, deps)
    objects = [_compile(ctx, cxx, context, file) for file in ctx.files.srcs if file.extension in _SOURCES]
    archives = _archive(ctx, cxx, ctx.label.name, objects, ctx.attr.alwayslink)

    own_units = []
    if ctx.attr.rdc and objects:
        own_units.append(struct(vendor = ctx.attr.vendor, label = ctx.label, objects = tuple(objects)))
    linked_units = []
    if ctx.attr.device_link:
        linked_units = unlinked(merge_rdc(ctx.attr.deps, own_units), ctx.attr.vendor)
    if linked_units:
        # With alwayslink, two device links of the same code are an error. Without it the linker would pick one.
        linked_object = _device_link(ctx, cxx, linked_units)
        archives = _archive(ctx, cxx, ctx.label.name + ".device_link", [linked_object], alwayslink = True) + archives

    link_flags = [
        link_guard(ctx.label, needed = [] if linked_units else own_units, given = linked_units),
        cc_common.create_linker_input(owner = ctx.label, user_link_flags = words(ctx, "linkopts")),
    ]
    linker_inputs = depset(
        archives + link_flags,
        transitive = [dep[CcInfo].linking_context.linker_inputs for dep in deps],
        order = "topological",
    )
    linking_context = cc_common.create_linking_context(linker_inputs = linker_inputs)
    return [
        _default_info(ctx, archives),
        CcInfo(compilation_context = context, linking_context = linking_context),
        merge_rdc(ctx.attr.deps, own_units, linked_units),
    ]

gpu_library = rule(
    _gpu_library_impl,
    attrs = VENDOR | CXX_ATTRIBUTES | {
        "additional_compiler_inputs": attr.label_list(allow_files = True),
        "alwayslink": attr.bool(),
        "copts": attr.string_list(doc = "For nvcc, or for ROCm's clang."),
        "data": attr.label_list(allow_files = True),
        "defines": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo], aspects = [rdc_aspect]),
        "device_link": attr.bool(doc = "Link the relocatable device code of this library and of all below it."),
        "hdrs": attr.label_list(allow_files = True),
        "host_copts": attr.string_list(doc = "For the host side alone."),
        "include_prefix": attr.string(),
        "includes": attr.string_list(),
        "linkopts": attr.string_list(),
        "local_defines": attr.string_list(),
        "rdc": attr.bool(doc = "Make relocatable device code."),
        "srcs": attr.label_list(allow_files = ["." + extension for extension in _SOURCES + _HEADERS]),
        "strip_include_prefix": attr.string(),
        "_runtime": vendor_label("runtime"),
        "_settings": vendor_label("settings"),
        "_toolchain": vendor_label("toolchain"),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = CXX_TOOLCHAINS,
)
