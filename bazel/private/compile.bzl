"""Compiles GPU sources. The library rule and the rules for PTX, cubin and fatbin files share this."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel:flags.bzl", "FlagInfo")
load(":actions.bzl", "run_step")
load(":attributes.bzl", "archs_of", "include_dirs", "refuse", "words", "written_label")
load(":current_toolchain.bzl", "toolchain_of")
load(":cxx.bzl", "CXX_ATTRIBUTES")
load(":settings.bzl", "SettingsInfo")
load(":vendors.bzl", "vendor_label")

_SOURCES = ["cc", "cpp", "cu", "cxx", "hip"]
_HEADERS = ["cuh", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tcc"]

# The options with which nvcc and clang choose GPU targets.
_TARGET_OPTIONS = [
    "-arch",
    "-code",
    "-gencode",
    "--cuda-gpu-arch",
    "--generate-code",
    "--gpu-architecture",
    "--gpu-code",
    "--offload-arch",
]

# The options that make relocatable device code.
_RDC_OPTIONS = ["--device-c", "--relocatable-device-code=true", "-dc", "-fgpu-rdc", "-rdc=true"]

# The options that ask nvcc for link-time optimisation.
_LTO_OPTIONS = ["--dlink-time-opt", "--lto", "-dlto", "-lto"]

_CUDA_ATTRIBUTES = {
    "archs": attr.string(doc = "GPU targets in any spelling, in place of --cuda_archs."),
    "archs_as_list": attr.string_list(doc = "Where `with_archs` puts an `archs` that is a list."),
    "ptxasopts": attr.string_list(doc = "For ptxas."),
    "_archs": vendor_label("archs_flag"),
}

_ATTRIBUTES = CXX_ATTRIBUTES | {
    "additional_compiler_inputs": attr.label_list(allow_files = True),
    "copts": attr.string_list(doc = "For nvcc or clang."),
    "defines": attr.string_list(),
    "hdrs": attr.label_list(allow_files = True),
    "host_copts": attr.string_list(doc = "For the host side alone."),
    "host_defines": attr.string_list(doc = "As `defines`, with nothing expanded or split."),
    "host_local_defines": attr.string_list(doc = "As `local_defines`, with nothing expanded or split."),
    "includes": attr.string_list(),
    "local_defines": attr.string_list(),
    "srcs": attr.label_list(allow_files = ["." + extension for extension in _SOURCES + _HEADERS]),
    "textual_hdrs": attr.label_list(allow_files = True),
    "_copts": vendor_label("copts_flag"),
    "_device_debug": attr.label(default = "//:device_debug"),
    "_host_copts": vendor_label("host_copts_flag"),
    "_settings": vendor_label("settings"),
    "_toolchain": vendor_label("toolchain"),
}

def compile_attributes(vendor, kind):
    """The attributes of every rule that compiles. `kind` is the rule's public name."""
    fixed = {"vendor": attr.string(default = vendor, values = [vendor]), "_kind": attr.string(default = kind)}
    return fixed | _ATTRIBUTES | (_CUDA_ATTRIBUTES if vendor == "cuda" else {})

def sources_of(ctx):
    """The `srcs` that are compiled, which leaves out private headers."""
    return [file for file in ctx.files.srcs if file.extension in _SOURCES]

def run_compiler(ctx, cxx, step, args, inputs, output, message):
    """Adds what compiles and device links share: the C++ toolchain's flags, the toolkit and the settings file.

    Args:
        ctx: The context of a rule with `compile_attributes`.
        cxx: What `cxx_of` gives.
        step: The subcommand of `gpushim bazel`.
        args: The step's own arguments.
        inputs: A depset of its own inputs.
        output: The file that it writes.
        message: What it does, for the progress line.
    """
    settings = ctx.attr._settings[SettingsInfo]
    args.add("--output", output)
    if ctx.attr._device_debug[FlagInfo].value:
        args.add("--device-debug")
    args.add_all(cxx.flags, format_each = "--cxx-flag=%s")
    inputs = depset(transitive = [inputs, settings.inputs])
    run_step(
        ctx,
        toolchain_of(ctx),
        step,
        args,
        inputs,
        [output],
        message,
        config = settings.config,
        env = cxx.env,
        runs_machines_compiler = settings.has_machines_clang,
    )

def compilation_context(ctx, cxx, deps):
    """The headers, macros and include directories, as cc_library would have them. This compiles nothing.

    Args:
        ctx: The context of a rule with `compile_attributes`.
        cxx: What `cxx_of` gives.
        deps: Targets with CcInfo.

    Returns:
        A CompilationContext.
    """
    context, _ = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = cxx.toolchain,
        feature_configuration = cxx.features,
        public_hdrs = ctx.files.hdrs,
        private_hdrs = [file for file in ctx.files.srcs if file.extension not in _SOURCES],
        textual_hdrs = ctx.files.textual_hdrs,
        defines = words(ctx, "defines") + ctx.attr.host_defines,
        system_includes = include_dirs(ctx),
        include_prefix = getattr(ctx.attr, "include_prefix", ""),
        strip_include_prefix = getattr(ctx.attr, "strip_include_prefix", ""),
        compilation_contexts = [dep[CcInfo].compilation_context for dep in deps],
    )
    return context

def names_targets(copts):
    return any([word.split("=")[0] in _TARGET_OPTIONS for word in copts])

def asks_for_lto(ctx):
    """Whether the device code is to be optimised when it is linked, for which it has to be relocatable."""
    return ctx.attr.vendor == "cuda" and _names_lto(ctx)

def _names_lto(ctx):
    copts = ctx.attr._copts[FlagInfo].value + words(ctx, "copts")
    archs = archs_of(ctx) or ctx.attr._archs[FlagInfo].value
    return "lto" in archs.lower() or any([word in _LTO_OPTIONS for word in copts])

def _copts(ctx, rdc):
    """The workspace's options and then the target's, which thereby win."""
    vendor = ctx.attr.vendor
    for_workspace, own = ctx.attr._copts[FlagInfo].value, words(ctx, "copts")
    if names_targets(for_workspace):
        fail("--%s_copts names GPU targets, which device links would not get: use --%s_archs" % (vendor, vendor))
    if any([word in _RDC_OPTIONS for word in for_workspace]):
        fail("--%s_copts asks for relocatable code, which no device link would take: set `rdc = True`" % vendor)
    if names_targets(own) and rdc and ctx.attr._kind != "cuda_objects":
        problem = "with rdc, all objects of a device link need the same targets"
        refuse(ctx, "copts", "%s: use --%s_archs%s" % (problem, vendor, " or `archs`" if vendor == "cuda" else ""))
    if names_targets(own) and archs_of(ctx):
        refuse(ctx, "copts", "`archs` names the targets already")
    return for_workspace + own

def compile_source(ctx, cxx, context, source, output, rdc, options = []):
    """Registers the action that compiles one source.

    Args:
        ctx: The context of a rule with `compile_attributes`.
        cxx: What `cxx_of` gives.
        context: What `compilation_context` gives.
        source: The file to compile.
        output: The file to write.
        rdc: Whether to make relocatable device code.
        options: More arguments for `gpushim bazel compile`.
    """
    args = ctx.actions.args()
    args.add("--source", source)
    args.add_all(options)
    args.add("--compilers", ctx.attr._settings[SettingsInfo].compilers)
    if rdc:
        args.add("--rdc")
    if archs_of(ctx):
        args.add("--archs=" + archs_of(ctx))
        args.add("--target=%s %s" % (ctx.attr._kind, written_label(ctx)))
    args.add_all(context.defines, format_each = "--cxx-flag=-D%s")
    args.add_all(words(ctx, "local_defines") + ctx.attr.host_local_defines, format_each = "--cxx-flag=-D%s")
    args.add_all(context.quote_includes, format_each = "--cxx-flag=-iquote%s")
    args.add_all(context.includes, format_each = "--cxx-flag=-I%s")
    args.add_all(context.system_includes, format_each = "--cxx-flag=-isystem%s")
    args.add_all(context.external_includes, format_each = "--cxx-flag=-isystem%s")
    args.add_all(ctx.attr._host_copts[FlagInfo].value + words(ctx, "host_copts"), format_each = "--host-copt=%s")
    args.add_all(getattr(ctx.attr, "ptxasopts", []), format_each = "--ptxasopt=%s")
    args.add_all(_copts(ctx, rdc), format_each = "--copt=%s")
    inputs = depset([source] + ctx.files.additional_compiler_inputs, transitive = [context.headers])
    run_compiler(ctx, cxx, "compile", args, inputs, output, "Compiling " + source.short_path)

def compile_objects(ctx, cxx, context, rdc, directory):
    """Compiles every source into `directory` under `_objs`, and returns the objects.

    Args:
        ctx: The context of a rule with `compile_attributes`.
        cxx: What `cxx_of` gives.
        context: What `compilation_context` gives.
        rdc: Whether to make relocatable device code.
        directory: A name that no other target of the package uses.

    Returns:
        A list of files.
    """
    objects = []
    for source in sources_of(ctx):
        # The short path of a source in another repository starts with `../`, which would lead out of this directory.
        output = ctx.actions.declare_file("_objs/%s/%s.o" % (directory, source.short_path.replace("../", "external/")))
        compile_source(ctx, cxx, context, source, output, rdc)
        objects.append(output)
    return objects

def prerequisites(ctx, context):
    """All that the compiles read, in cc_library's output group for that. `gpushim compile-commands` builds it."""
    files = [ctx.attr._settings[SettingsInfo].config] + ctx.files.srcs + ctx.files.additional_compiler_inputs
    return OutputGroupInfo(compilation_prerequisites_INTERNAL_ = depset(files, transitive = [context.headers]))
