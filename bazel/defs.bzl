"""CUDA and HIP targets that take and give CcInfo. See docs/reference/bazel.md."""

load("//bazel/private:program.bzl", "program")
load("//bazel/private:rules.bzl", "RULES", "with_archs")

def cuda_library(name, **kwargs):
    """Like cc_library, with every source compiled as CUDA."""
    RULES.cuda_library(name = name, **with_archs(kwargs))

def cuda_objects(name, **kwargs):
    """Sources for a CUDA library or program to take in, whose `rdc` says how they are compiled."""
    RULES.cuda_objects(name = name, **with_archs(kwargs))

def cuda_binary(name, **kwargs):
    """Like cc_binary, with every source compiled as CUDA and a device link where one is needed."""
    program("cuda_binary", name, kwargs)

def cuda_test(name, **kwargs):
    """Like cc_test, with every source compiled as CUDA and a device link where one is needed."""
    program("cuda_test", name, {"testonly": True} | kwargs)

def hip_library(name, **kwargs):
    """Like cc_library, with every source compiled as HIP."""
    RULES.hip_library(name = name, **kwargs)

def hip_binary(name, **kwargs):
    """Like cc_binary, with every source compiled as HIP and a device link where one is needed."""
    program("hip_binary", name, kwargs)

def hip_test(name, **kwargs):
    """Like cc_test, with every source compiled as HIP and a device link where one is needed."""
    program("hip_test", name, {"testonly": True} | kwargs)

def cuda_ptx(name, **kwargs):
    """Compiles one source to NAME.ptx."""
    RULES.cuda_ptx(name = name, **with_archs(kwargs))

def cuda_cubin(name, **kwargs):
    """Compiles one source to NAME.cubin, which is machine code for one GPU."""
    RULES.cuda_cubin(name = name, **with_archs(kwargs))

def cuda_fatbin(name, **kwargs):
    """Compiles one source to NAME.fatbin, which holds the code for every target."""
    RULES.cuda_fatbin(name = name, **with_archs(kwargs))

def _if_enabled(vendor, if_true, if_false):
    return select({Label("//:%s_enabled" % vendor): if_true, "//conditions:default": if_false})

def if_cuda(if_true, if_false = []):
    """A select() that gives `if_false` under --@gpushim//:cuda=false."""
    return _if_enabled("cuda", if_true, if_false)

def if_hip(if_true, if_false = []):
    """A select() that gives `if_false` under --@gpushim//:hip=false."""
    return _if_enabled("hip", if_true, if_false)

def requires_cuda():
    """A value for `target_compatible_with`, which has the target skipped under --@gpushim//:cuda=false."""
    return if_cuda([], [Label("//bazel:cuda_switched_on")])

def requires_hip():
    """A value for `target_compatible_with`, which has the target skipped under --@gpushim//:hip=false."""
    return if_hip([], [Label("//bazel:hip_switched_on")])
