"""What the C++ toolchain would do with a source."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

_COMPILE = "c++-compile"

# These features would have the C++ compiler parse GPU headers, or, for thin_lto, leave the machine code out of objects.
_UNSUPPORTED = ["header_modules", "layering_check", "module_maps", "parse_headers", "thin_lto"]

CXX_ATTRIBUTES = {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")}
CXX_TOOLCHAINS = use_cc_toolchain()

def cxx_of(ctx):
    """The C++ toolchain with this target's features.

    Args:
        ctx: The context of a rule with CXX_ATTRIBUTES, CXX_TOOLCHAINS and the `cpp` fragment.

    Returns:
        A struct of its `toolchain`, `features`, `compiler`, `flags` and `env`.
    """
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features + _UNSUPPORTED,
    )
    action = {"action_name": _COMPILE, "feature_configuration": features}
    variables = cc_common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
    )
    return struct(
        toolchain = toolchain,
        features = features,
        compiler = cc_common.get_tool_for_action(**action),
        # With -fPIC, one object can be linked into programs and into shared libraries.
        flags = cc_common.get_memory_inefficient_command_line(variables = variables, **action) + ["-fPIC"],
        env = cc_common.get_environment_variables(variables = variables, **action),
    )
