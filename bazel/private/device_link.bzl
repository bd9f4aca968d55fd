"""Follows relocatable device code through the graph, and links it.

A unit is the relocatable objects of one target. Each must be in exactly one of a program's device links.

A program, or a library with `device_link`, links all the units below it that no such target has linked.

A cc_binary links none, and a library cannot know what will depend on it. So each CUDA library with `rdc` offers an
*implicit* link of its own unit and those below, in an archive. The linker takes the first archive that registers a
unit, which is that of the topmost library, and then has no need of the others. If two libraries share a unit and none
is above both, it takes two, and fails on their common symbols.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load(":archives.bzl", "archive", "empty_archive", "file_of")
load(":attributes.bzl", "archs_of", "refuse", "words", "written_label")
load(":compile.bzl", "asks_for_lto", "names_targets", "run_compiler")

RdcInfo = provider("Relocatable device code in a target and below it.", fields = {
    "linked": "A depset of what a device link has taken: the labels of units and the paths of archives. Also `taken_whole`.",
    "units": "A depset of what `unit_of` gives.",
})

_DEPENDENCY_ATTRIBUTES = ["deps", "implementation_deps"]

# The end of the name of an implicit link's archive.
_IMPLICIT = ".implicit_device_link"

# nvcc gives the first to every device link, and the second has no relocatable code.
_RUNTIME = ["libcudadevrt.a", "libcudart_static.a"]

def unit_of(ctx, objects):
    """This target's unit.

    Args:
        ctx: The target's context.
        objects: Its relocatable objects.

    Returns:
        A struct with them, and with what a device link has to know of the target.
    """
    options = words(ctx, "device_linkopts") if hasattr(ctx.attr, "device_linkopts") else []
    if names_targets(options):
        refuse(ctx, "device_linkopts", "the link's targets have to be those of its objects: use `archs` or the flag")
    if asks_for_lto(ctx):
        # ptxas then runs in the device link.
        options += ["-Xptxas=" + option for option in ctx.attr.ptxasopts]
    return struct(
        vendor = ctx.attr.vendor,
        label = ctx.label,
        objects = tuple(objects),
        archs = archs_of(ctx),
        options = tuple(options),
    )

def taken_whole(unit):
    """What a target without `rdc` records of a cuda_objects that it takes in."""
    return "whole " + str(unit.label)

def merge_rdc(deps, units = [], linked = []):
    """The RdcInfo of `deps`, with a target's own."""
    infos = [dep[RdcInfo] for dep in deps if RdcInfo in dep]
    return RdcInfo(
        units = depset(units, transitive = [info.units for info in infos]),
        linked = depset(linked, transitive = [info.linked for info in infos]),
    )

def _rdc_aspect_impl(target, ctx):
    if RdcInfo in target:
        return []
    deps = []
    for name in _DEPENDENCY_ATTRIBUTES:
        # Another project's rule may have an attribute of this name that is not a list.
        value = getattr(ctx.rule.attr, name, [])
        if type(value) == "list":
            deps += value
    return [merge_rdc(deps)]

# This carries RdcInfo across a cc_library that lies between two GPU libraries.
rdc_aspect = aspect(_rdc_aspect_impl, attr_aspects = _DEPENDENCY_ATTRIBUTES)

def _is_implicit(linker_input):
    return any([_IMPLICIT in file.basename for file in linker_input.additional_inputs])

def without_implicit_links(linker_inputs):
    """Leaves out the implicit links, for a target whose own link replaces them. They are then not even built."""
    listed = linker_inputs.to_list()
    kept = [linker_input for linker_input in listed if not _is_implicit(linker_input)]
    return linker_inputs if len(kept) == len(listed) else depset(kept, order = "topological")

def _prebuilt_archives(linker_inputs):
    """The archives that Bazel did not make of objects. Only an action can tell which hold relocatable code."""
    files = []
    for linker_input in without_implicit_links(linker_inputs).to_list():
        # A dynamic link would take the shared library, which has a device link of its own, in the archive's place.
        files += [file_of(it) for it in linker_input.libraries if not (it.objects or it.pic_objects or it.dynamic_library)]
        files += [file for file in linker_input.additional_inputs if file.extension == "a"]
    return depset([file for file in files if file and file.basename not in _RUNTIME + ["libempty.a"]]).to_list()

def left_to_link(ctx, info, linker_inputs):
    """What no device link has taken.

    Args:
        ctx: The context of the target that is to link it.
        info: Its RdcInfo.
        linker_inputs: A depset of what its dependencies give to a link.

    Returns:
        A struct of `units` and prebuilt `archives`.
    """
    linked = {name: None for name in info.linked.to_list()}
    units = [unit for unit in info.units.to_list() if unit.vendor == ctx.attr.vendor and str(unit.label) not in linked]
    for unit in info.units.to_list():
        if taken_whole(unit) in linked:
            refuse(ctx, "deps", "the cuda_objects %s is taken in both with `rdc` and without" % unit.label)
    archives = _prebuilt_archives(linker_inputs) if ctx.attr.vendor == "cuda" else []
    return struct(units = units, archives = [file for file in archives if file.path not in linked])

def _symbol(label):
    """A symbol that names the label readably. The hash tells apart labels that differ only in punctuation."""
    name = "".join([char if char.isalnum() else "_" for char in (label.package + "_" + label.name).elems()])
    return "device_link_of_%s_%x" % (name, hash(str(label)) & 0xffffffff)

def _link(ctx, cxx, left, is_implicit):
    """Registers the action, and returns the host object that holds the linked code."""
    objects = [file for unit in left.units for file in unit.objects]
    output = ctx.actions.declare_file("_objs/%s/device_link.o" % ctx.label.name)
    args = ctx.actions.args()
    args.add("--target=%s %s" % (ctx.attr._kind, written_label(ctx)))
    if is_implicit:
        args.add("--implicit")
    lists = [archs_of(ctx)] if archs_of(ctx) else [unit.archs for unit in left.units if unit.objects or unit.archs]
    args.add_all(lists, format_each = "--archs=%s", uniquify = True)
    option_lists = {unit.options: None for unit in left.units + [unit_of(ctx, [])]}
    args.add_all([word for options in option_lists for word in options], format_each = "--linkopt=%s")
    args.add_all([_symbol(unit.label) for unit in left.units], format_each = "--unit=%s")
    args.add_all(left.archives, format_each = "--prebuilt=%s")
    args.add_all(objects)
    message = "Linking the device code of " + written_label(ctx)
    run_compiler(ctx, cxx, "device-link", args, depset(objects + left.archives), output, message)
    return output

def device_link(ctx, cxx, left):
    """Links what `left_to_link` gave, and returns a list with the library that holds it."""

    # With alwayslink, two device links of the same code are an error. Without it the linker would pick one.
    return archive(ctx, cxx, ctx.label.name + ".device_link", [_link(ctx, cxx, left, False)], alwayslink = True)

def implicit_link(ctx, cxx, left):
    """Offers a link of what `left_to_link` gave, as a LinkerInput."""
    library = archive(ctx, cxx, ctx.label.name + _IMPLICIT, [_link(ctx, cxx, left, True)])[0]

    # cc_shared_library may link a library whole, and an archive that a flag names is always searched in the usual way.
    # Flags come after all libraries, so the prebuilt archives that the link refers to are named again.
    files = [file_of(library)] + left.archives
    return cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset([empty_archive(ctx, cxx, "_objs/%s/libempty.a" % ctx.label.name)]),
        user_link_flags = [file.path for file in files],
        additional_inputs = depset(files),
    )

def link_guard(needed, given):
    """Makes a HIP program fail to link if one of its units has had no device link.

    A unit refers to a symbol that only its device link defines. Without this, a program that has a device link for
    other units would link, and would use that one's code in silence.

    Args:
        needed: The target's unit that is left for a later device link, if any.
        given: The units that it links.

    Returns:
        A list of linker flags.
    """
    flags = ["-Wl,--defsym=%s=0" % _symbol(unit.label) for unit in given]
    flags += ["-Wl,--defsym=needs_{0}={0}".format(_symbol(unit.label)) for unit in needed]
    return flags
