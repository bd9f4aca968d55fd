"""Chooses among the declared CUDA toolkits and the machine's own, without fetching any of them."""

load("//bazel:flags.bzl", "FlagInfo")
load(":cpus.bzl", "CPUS", "other_cpus")

_LOCAL = "local"

ChoiceInfo = provider("What the flags choose.", fields = {"problem": "Why they choose no toolkit, or None."})

def _chosen_version(wanted, declared):
    """The version and None, or an empty string and the problem."""
    if not wanted:
        return declared[0] if declared else _LOCAL, None
    if wanted == _LOCAL:
        return _LOCAL, None
    matches = [version for version in declared if (version + ".").startswith(wanted + ".")]
    if not matches:
        choices = ", ".join(declared + [_LOCAL])
        return "", "--cuda_version: MODULE.bazel declares no CUDA %s. The choices are: %s" % (wanted, choices)
    if len(matches) > 1:
        return "", "--cuda_version: %s could be any of: %s" % (wanted, ", ".join(matches))
    return matches[0], None

def _chosen_cuda_impl(ctx):
    # Bazel asks this whenever it looks for a toolchain of any kind, so it must not fail.
    version, problem = _LOCAL, None
    if ctx.attr._enabled[FlagInfo].value and not ctx.attr._nvcc[FlagInfo].value:
        version, problem = _chosen_version(ctx.attr._version[FlagInfo].value.strip().lower(), ctx.attr.versions)
    return [config_common.FeatureFlagInfo(value = version), ChoiceInfo(problem = problem)]

chosen_cuda = rule(
    _chosen_cuda_impl,
    doc = "The version that the flags choose, or `local`, for a `config_setting` to match.",
    attrs = {
        "versions": attr.string_list(doc = "The declared versions, the default first."),
        "_enabled": attr.label(default = "//:cuda"),
        "_nvcc": attr.label(default = "//:nvcc"),
        "_version": attr.label(default = "//:cuda_version"),
    },
)

def _names_native_impl(ctx):
    return [config_common.FeatureFlagInfo(value = str("native" in ctx.attr._archs[FlagInfo].value.lower()))]

names_native = rule(
    _names_native_impl,
    doc = "Whether --cuda_archs asks for this machine's GPUs, for a `config_setting` to match.",
    attrs = {"_archs": attr.label(default = "//:cuda_archs")},
)

def _no_native_impl(ctx):
    fail("--cuda_archs: `native` means this machine's GPUs, and the build is for %s: name that one's" % ctx.fragments.platform.platform)

no_native = rule(_no_native_impl, doc = "The error for `native` on another platform.", fragments = ["platform"])

_HEAD = """\
load({host}, "HOST_CONSTRAINTS")
load({choice}, "chosen_cuda")

package(default_visibility = ["//visibility:public"])

chosen_cuda(name = "chosen", versions = {versions})
"""

_SETTING = """
config_setting(name = "is_{version}", flag_values = {{":chosen": "{version}"}})
"""

_TOOLCHAIN = """
toolchain(
    name = "cuda_{version}{suffix}",
    exec_compatible_with = HOST_CONSTRAINTS,
    target_compatible_with = {constraints},
    target_settings = [":is_{version}"],
    toolchain = "{toolchain}",
    toolchain_type = {type},
)
"""

def repository_name(version, cpu = None):
    """The repository of a hermetic toolkit for this machine, or for another CPU."""
    return "gpushim_cuda_%s_%s" % (version, cpu) if cpu else "gpushim_cuda_" + version

def _toolchain(version, cpu = None):
    suffix = "_" + cpu if cpu else ""
    if version == _LOCAL:
        toolchain = "@gpushim_local_cuda//:toolchain" + suffix
    else:
        toolchain = "@%s//:toolchain" % repository_name(version, cpu)
    if cpu:
        constraints = repr([str(label) for label in CPUS[cpu].constraints])
    else:
        constraints = "HOST_CONSTRAINTS + [%r]" % str(Label("//bazel:not_jetson"))
    return _TOOLCHAIN.format(
        version = version,
        suffix = suffix,
        constraints = constraints,
        toolchain = toolchain,
        type = repr(str(Label("//bazel:cuda_toolchain_type"))),
    )

def _toolkit_choice_impl(ctx):
    build = _HEAD.format(
        host = repr(str(Label("@platforms//host:constraints.bzl"))),
        choice = repr(str(Label(":choice.bzl"))),
        versions = repr(ctx.attr.versions),
    )
    for version in ctx.attr.versions + [_LOCAL]:
        build += _SETTING.format(version = version)
        build += "".join([_toolchain(version, cpu) for cpu in [None] + other_cpus(ctx)])
    ctx.file("BUILD.bazel", build)

    # pins.bzl reads these.
    ctx.file("unpinned.json", json.encode(sorted(ctx.attr.unpinned)))
    ctx.file("mirrors.json", json.encode(ctx.attr.unpinned))

toolkit_choice = repository_rule(
    _toolkit_choice_impl,
    doc = "A `toolchain` for each CUDA toolkit and CPU. Bazel fetches the repository behind one only when a target needs it.",
    attrs = {
        "unpinned": attr.string_dict(doc = "The `mirror` of each version whose tag has no `sha256`."),
        "versions": attr.string_list(doc = "The declared versions, the default first."),
    },
)
