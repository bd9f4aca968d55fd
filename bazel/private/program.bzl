"""A binary or test, which is a GPU library inside a cc_binary or cc_test."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_test.bzl", "cc_test")
load(":rules.bzl", "RULES", "with_archs")

_FOR_LIBRARY = """
    additional_compiler_inputs alwayslink archs copts defines deps device_linkopts hdrs host_copts host_defines
    host_linkopts host_local_defines implementation_deps includes local_defines ptxasopts rdc srcs textual_hdrs
"""

_FOR_BOTH = "compatible_with exec_compatible_with features target_compatible_with testonly toolchains"

# The other attributes of cc_binary in Bazel 7 to 9. If it were left to refuse a misspelt one, it would name itself.
_FOR_PROGRAM = """
    additional_linker_inputs applicable_licenses args aspect_hints conlyopts cxxopts data deprecation distribs
    dynamic_deps env exec_group_compatible_with exec_properties hdrs_check licenses link_extra_lib linkopts linkshared
    linkstatic malloc module_interfaces nocopts output_licenses package_metadata reexport_deps restricted_to stamp tags
    transitive_configs visibility win_def_file
"""

_FOR_TEST = "env_inherit flaky local shard_count size timeout"

def _among(attributes, names):
    wanted = names.replace("\n", " ").split(" ")
    return {name: value for name, value in attributes.items() if name in wanted}

def program(kind, name, attributes):
    """Declares NAME.gpu, which holds the sources and the device link, and NAME around it.

    Args:
        kind: The rule that the user wrote, such as `cuda_test`.
        name: Its name.
        attributes: Its other attributes.
    """
    is_test = kind.endswith("_test")
    for_library = _among(attributes, _FOR_LIBRARY + _FOR_BOTH)
    for_program = _among(attributes, _FOR_BOTH + _FOR_PROGRAM + (_FOR_TEST if is_test else ""))
    for attribute, value in attributes.items():
        if value != None and attribute not in for_library and attribute not in for_program:
            fail("//%s:%s: no such attribute '%s' in '%s' rule" % (native.package_name(), name, attribute, kind))

    getattr(RULES, kind)(
        name = name + ".gpu",
        device_link = True,
        tags = (attributes.get("tags") or []) + ["manual"],
        visibility = ["//visibility:private"],
        **({"alwayslink": True} | (with_archs(for_library) if kind.startswith("cuda") else for_library))
    )
    (cc_test if is_test else cc_binary)(name = name, deps = [":%s.gpu" % name], **for_program)
