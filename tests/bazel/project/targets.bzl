"""The targets that are the same for both vendors."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

def gpu_targets(name, library, binary):
    """Declares NAME_attributes, NAME_rdc and NAME_rdc_implicit, which are programs. HIP cannot link the last.

    Args:
        name: The vendor.
        library: Its library rule.
        binary: Its binary rule.
    """
    library(
        name = name + "_announce",
        srcs = ["announce.cu"],
        alwayslink = True,
        defines = ["'TEXT=\"a, b $$HOME `id` \\\\\"'", "'PLAIN_TEXT=\"c,  d\"'"],
        local_defines = ["PRIVATE"],
        linkopts = ["-Wl,--defsym=from_linkopts=main"],
        deps = [":plain"],
    )
    binary(
        name = name + "_attributes",
        srcs = ["attributes.cu"],
        copts = ["-DFROM_COPTS=8", "-std=c++20"],
        host_copts = ["-fstack-protector-all"],
        deps = [name + "_announce"],
    )

    library(name = name + "_callee", srcs = ["callee.cu"], rdc = True)
    cc_library(name = name + "_between", deps = [name + "_callee"])
    library(name = name + "_caller", srcs = ["caller.cu"], rdc = True, deps = [name + "_between"])
    library(name = name + "_linked", device_link = True, deps = [name + "_caller"])
    cc_binary(name = name + "_rdc", srcs = ["launch.cc"], deps = [name + "_linked"])
    cc_binary(name = name + "_rdc_implicit", srcs = ["launch.cc"], deps = [name + "_caller"])
