"""Static libraries, and their place in a link."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def file_of(library):
    """The archive of a LibraryToLink, if it has one."""
    return library.pic_static_library or library.static_library

def archive(ctx, cxx, name, objects, alwayslink = False):
    """Puts objects in a static library.

    There is no shared library, because a device link has to be in the same file as its objects.

    Args:
        ctx: The rule's context.
        cxx: What `cxx_of` gives.
        name: The library's name.
        objects: A list of files.
        alwayslink: As in cc_library, whose file is then `libNAME.lo`.

    Returns:
        A list with the LibraryToLink, if there are objects.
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
    return [library for linker_input in context.linker_inputs.to_list() for library in linker_input.libraries]

def empty_archive(ctx, cxx, path, **kwargs):
    """A LibraryToLink that adds nothing to a static link. cc_shared_library leaves out flags that come with none."""
    file = ctx.actions.declare_file(path)
    ctx.actions.write(file, "!<arch>\n")
    return cc_common.create_library_to_link(
        actions = ctx.actions,
        cc_toolchain = cxx.toolchain,
        feature_configuration = cxx.features,
        static_library = file,
        pic_static_library = file,
        **kwargs
    )

def linker_inputs_of(deps):
    """A depset of what `deps` give to a link."""
    return depset(transitive = [dep[CcInfo].linking_context.linker_inputs for dep in deps], order = "topological")
