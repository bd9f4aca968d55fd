"""The one rule behind all six public ones."""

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
_TARGET_OPTIONS = ["-arch", "-code", "-gencode", "--generate-code", "--gpu-architecture", "--gpu-code", "--offload-arch"]

def _run(ctx, cxx, step, args, inputs, output, message):
    settings = ctx.attr._settings[SettingsInfo]
    args.add("--output", output).add_all(cxx.flags, format_each = "--cxx-flag=%s")
    inputs = depset(transitive = [inputs, settings.inputs])
    run_step(ctx, toolchain_of(ctx), step, args, inputs, [output], message, config = settings.config, env = cxx.env)
    return output

def _compilation_context(ctx, cxx, deps):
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
    copts = words(ctx, "copts")
    if ctx.attr.rdc and [word for word in copts if word.split("=")[0] in _TARGET_OPTIONS]:
        fail("with rdc, all objects of a device link need the same targets: use --%s_archs" % ctx.attr.vendor, attr = "copts")
    args = ctx.actions.args().add("--source", source).add_all(["--rdc"] if ctx.attr.rdc else [])
    args.add_all(context.defines, format_each = "--cxx-flag=-D%s")
    args.add_all(words(ctx, "local_defines"), format_each = "--cxx-flag=-D%s")
    args.add_all(context.quote_includes, format_each = "--cxx-flag=-iquote%s")
    args.add_all(context.includes, format_each = "--cxx-flag=-I%s")
    args.add_all(context.system_includes, format_each = "--cxx-flag=-isystem%s")
    args.add_all(context.external_includes, format_each = "--cxx-flag=-isystem%s")
    args.add_all(words(ctx, "host_copts"), format_each = "--host-copt=%s")
    args.add_all(copts, format_each = "--copt=%s")
    inputs = depset([source] + ctx.files.additional_compiler_inputs, transitive = [context.headers])
    output = ctx.actions.declare_file("_objs/%s/%s.o" % (ctx.label.name, source.short_path.replace("../", "external/")))
    return _run(ctx, cxx, "compile", args, inputs, output, "Compiling " + source.short_path)

def _device_link(ctx, cxx, units):
    objects = [file for unit in units for file in unit.objects]
    output = ctx.actions.declare_file("_objs/%s/device_link.o" % ctx.label.name)
    return _run(ctx, cxx, "device-link", ctx.actions.args().add_all(objects), depset(objects), output, "Linking the device code of %{label}")

def _archive(ctx, cxx, name, objects, alwayslink):
    """A linker input for each static library made: one, or none. A shared one could not reach the static runtime."""
    if not objects:
        return []
    context, _ = cc_common.create_linking_context_from_compilation_outputs(
        name = name,
        actions = ctx.actions,
        cc_toolchain = cxx.toolchain,
        feature_configuration = cxx.features,
        compilation_outputs = cc_common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects)),
        alwayslink = alwayslink,
        disallow_dynamic_library = True,
    )
    return context.linker_inputs.to_list()

def _gpu_library_impl(ctx):
    cxx, deps = cxx_of(ctx), ctx.attr.deps + [ctx.attr._runtime]
    context = _compilation_context(ctx, cxx, deps)
    objects = [_compile(ctx, cxx, context, file) for file in ctx.files.srcs if file.extension in _SOURCES]
    archives = _archive(ctx, cxx, ctx.label.name, objects, ctx.attr.alwayslink)

    own = [struct(vendor = ctx.attr.vendor, label = ctx.label, objects = tuple(objects))] if ctx.attr.rdc and objects else []
    linked = unlinked(merge_rdc(ctx.attr.deps, own), ctx.attr.vendor) if ctx.attr.device_link else []
    if linked:
        # Always linked, so that two device links of the same code clash and neither wins in silence.
        archives = _archive(ctx, cxx, ctx.label.name + ".device_link", [_device_link(ctx, cxx, linked)], True) + archives
    options = [
        link_guard(ctx.label, needed = [] if linked else own, given = linked),
        cc_common.create_linker_input(owner = ctx.label, user_link_flags = words(ctx, "linkopts")),
    ]
    linker_inputs = depset(
        archives + options,
        transitive = [dep[CcInfo].linking_context.linker_inputs for dep in deps],
        order = "topological",
    )

    libraries = [library.static_library or library.pic_static_library for archive in archives for library in archive.libraries]
    runfiles = [target[DefaultInfo].default_runfiles for target in ctx.attr.deps + ctx.attr.data]
    return [
        DefaultInfo(files = depset(libraries), runfiles = ctx.runfiles(ctx.files.data).merge_all(runfiles)),
        CcInfo(compilation_context = context, linking_context = cc_common.create_linking_context(linker_inputs = linker_inputs)),
        merge_rdc(ctx.attr.deps, own, linked),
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
