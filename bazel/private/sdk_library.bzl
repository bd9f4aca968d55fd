"""The rule behind `sdk_library`, which gives a toolkit's libraries to the linker."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":actions.bzl", "run_step")
load(":archives.bzl", "empty_archive")
load(":current_toolchain.bzl", "toolchain_of")
load(":cxx.bzl", "CXX_ATTRIBUTES", "CXX_TOOLCHAINS", "cxx_of")
load(":hermetic_libraries.bzl", "library_file", "loaded_with")
load(":vendors.bzl", "VENDOR", "vendor_label")

# The names by which a program may ask for the runtime. Only an action can tell the release of the machine's toolkit.
_SHARED_RUNTIMES = ["libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13", "libcudart.so.14"]

def _link_part(files, flags = [], libraries = []):
    """What one library adds to a link: the `files` that its `flags` name, or `libraries` for Bazel to link."""
    return struct(files = files, flags = flags, libraries = libraries)

def _library_to_link(ctx, **files):
    cxx = cxx_of(ctx)
    return cc_common.create_library_to_link(
        actions = ctx.actions,
        cc_toolchain = cxx.toolchain,
        feature_configuration = cxx.features,
        **files
    )

def _from_machine(ctx, toolchain, name):
    """Only an action can find the library, so the link gets a response file that names it and its run path."""
    library = ctx.actions.declare_file("_sdk/%s/%s" % (ctx.label.name, name))
    response_file = ctx.actions.declare_file(library.basename + ".params", sibling = library)
    args = ctx.actions.args()
    args.add("--name", name)
    args.add("--output", library)
    args.add("--arguments", response_file)
    if name in ctx.attr.optional:
        args.add("--optional")
    run_step(
        ctx,
        toolchain,
        step = "library",
        args = args,
        inputs = toolchain.installs.files,
        outputs = [library, response_file],
        message = "Finding " + name,
        config = toolchain.record,
        env = toolchain.installs.env,
        looks_at_machine = True,
    )
    return _link_part([library, response_file], flags = ["-Wl,@" + response_file.path])

def _from_labels(ctx, toolchain, name):
    library = library_file(toolchain, name, is_optional = name in ctx.attr.optional)
    if not library:
        return _link_part([])
    if library.extension == "a":
        # cc_shared_library may link a library whole, and all of libcudadevrt.a links only after a device link.
        # An archive that a flag names is always searched in the usual way.
        return _link_part([library], flags = [library.path])
    if name.startswith("stubs/"):
        # A stub serves the link alone. The program loads the driver's own library.
        return _link_part([library], libraries = [_library_to_link(ctx, interface_library = library)])
    files = [library] + loaded_with(toolchain, name)
    return _link_part(files, libraries = [_library_to_link(ctx, dynamic_library = file) for file in files])

def _shared_runtime(ctx, toolchain):
    """Libraries that are the shared runtime in a dynamic link, and empty in a static one.

    A dynamic link, which is cc_test's default, makes a shared library of each cc_library. Those cannot call the static
    runtime in the program, whose symbols are hidden. Libraries come before flags, so that one is then left out.
    """
    if toolchain.is_hermetic:
        file = library_file(toolchain, "libcudart.so", is_optional = True)
        files = [file] if file else []
    else:
        found = _from_machine(ctx, toolchain, "libcudart.so").files[0]
        files = [ctx.actions.declare_file(name, sibling = found) for name in _SHARED_RUNTIMES]
        for file in files:
            ctx.actions.symlink(output = file, target_file = found)
    path = "_sdk/%s/for_%s/libempty.a"
    return [empty_archive(ctx, cxx_of(ctx), path % (ctx.label.name, it.basename), dynamic_library = it) for it in files]

def _sdk_library_impl(ctx):
    toolchain = toolchain_of(ctx)
    find = _from_labels if toolchain.is_hermetic else _from_machine
    parts = [find(ctx, toolchain, name) for name in ctx.attr.libraries]
    if ctx.attr.circular:
        parts = [_link_part([], ["-Wl,--start-group"])] + parts + [_link_part([], ["-Wl,--end-group"])]
    libraries = [library for part in parts for library in part.libraries]
    if "libcudart_static.a" in ctx.attr.libraries:
        libraries += _shared_runtime(ctx, toolchain)
    below = [dep[CcInfo].linking_context.linker_inputs for dep in ctx.attr.deps]
    linker_input = cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset(libraries or [empty_archive(ctx, cxx_of(ctx), "_sdk/%s/libempty.a" % ctx.label.name)]),
        user_link_flags = [flag for part in parts for flag in part.flags] + ctx.attr.linkopts,
        additional_inputs = depset([file for part in parts if part.flags for file in part.files]),
    )
    return [
        DefaultInfo(files = depset([file for part in parts for file in part.files])),
        CcInfo(
            compilation_context = ctx.attr._headers[CcInfo].compilation_context,
            linking_context = cc_common.create_linking_context(
                linker_inputs = depset([linker_input], transitive = below, order = "topological"),
            ),
        ),
    ]

sdk_library = rule(
    _sdk_library_impl,
    attrs = VENDOR | CXX_ATTRIBUTES | {
        "circular": attr.bool(doc = "Whether these archives call each other."),
        "deps": attr.label_list(providers = [CcInfo], doc = "What these libraries need, to link after them."),
        "libraries": attr.string_list(doc = "Names under a root's lib64, in the order to link them."),
        "linkopts": attr.string_list(),
        "optional": attr.string_list(doc = "Those of `libraries` that some releases lack."),
        "_headers": vendor_label("headers"),
        "_toolchain": vendor_label("toolchain"),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = CXX_TOOLCHAINS,
)
