"""Gives each vendor's resolved toolchain as a target, so that one rule can serve both vendors.

A rule that asked for both toolchain types would need both toolkits, even for a target that uses only one.
"""

load(":choice.bzl", "ChoiceInfo")
load(":vendors.bzl", "VENDORS")

def _rule_for(vendor, platforms):
    def implementation(ctx):
        toolchain = ctx.toolchains[vendor.toolchain_type]
        if not toolchain:
            problem = ctx.attr.choice[ChoiceInfo].problem if ctx.attr.choice else None
            fail(problem or "no toolchain builds for the platform %s: %s" % (ctx.fragments.platform.platform, platforms))
        return [toolchain, DefaultInfo(files = depset([toolchain.record]) if toolchain.record else toolchain.tools)]

    return rule(
        implementation,
        attrs = {"choice": attr.label(providers = [ChoiceInfo])},
        fragments = ["platform"],
        # Bazel's own error for a missing toolchain gives no reason.
        toolchains = [config_common.toolchain_type(vendor.toolchain_type, mandatory = False)],
    )

current_cuda_toolchain = _rule_for(
    VENDORS["cuda"],
    platforms = "CUDA needs @platforms//os:linux with cpu:x86_64 or cpu:aarch64, and an execution platform like this machine",
)
current_hip_toolchain = _rule_for(VENDORS["hip"], platforms = "HIP is built only on this machine, and for its CPU")

def toolchain_of(ctx):
    """The toolchain in the rule's `_toolchain` attribute."""
    return ctx.attr._toolchain[platform_common.ToolchainInfo]
