"""CUDA and HIP targets that take and give CcInfo. See docs/bazel.md."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_test.bzl", "cc_test")
load("//bazel/private:library.bzl", "gpu_library")

# A binary or test is a GPU library inside a cc_binary or cc_test. These attributes go to the library alone.
_FOR_LIBRARY = [
    "additional_compiler_inputs",
    "copts",
    "defines",
    "deps",
    "hdrs",
    "host_copts",
    "includes",
    "local_defines",
    "rdc",
    "srcs",
]

# These go to both, and all others to the cc_binary or cc_test alone.
_FOR_BOTH = ["compatible_with", "exec_compatible_with", "features", "target_compatible_with", "testonly", "toolchains"]

def _program(cc_rule, vendor, name, kwargs):
    """Declares NAME.gpu, which holds the sources and the device link, and NAME, which is a `cc_rule` around it."""
    library_attributes = {key: value for key, value in kwargs.items() if key in _FOR_LIBRARY + _FOR_BOTH}
    program_attributes = {key: value for key, value in kwargs.items() if key not in _FOR_LIBRARY}
    gpu_library(
        name = name + ".gpu",
        vendor = vendor,
        alwayslink = True,
        device_link = True,
        tags = (kwargs.get("tags") or []) + ["manual"],
        visibility = ["//visibility:private"],
        **library_attributes
    )
    cc_rule(name = name, deps = [":%s.gpu" % name], **program_attributes)

def cuda_library(name, **kwargs):
    """Like cc_library, with every source compiled as CUDA."""
    gpu_library(name = name, vendor = "cuda", **kwargs)

def cuda_binary(name, **kwargs):
    """Like cc_binary, with every source compiled as CUDA and a device link where one is needed."""
    _program(cc_binary, "cuda", name, kwargs)

def cuda_test(name, **kwargs):
    """Like cc_test, with every source compiled as CUDA and a device link where one is needed."""
    _program(cc_test, "cuda", name, {"testonly": True} | kwargs)

def hip_library(name, **kwargs):
    """Like cc_library, with every source compiled as HIP."""
    gpu_library(name = name, vendor = "hip", **kwargs)

def hip_binary(name, **kwargs):
    """Like cc_binary, with every source compiled as HIP and a device link where one is needed."""
    _program(cc_binary, "hip", name, kwargs)

def hip_test(name, **kwargs):
    """Like cc_test, with every source compiled as HIP and a device link where one is needed."""
    _program(cc_test, "hip", name, {"testonly": True} | kwargs)
