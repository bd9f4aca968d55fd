"""A CUDA toolchain that is made of labels, so that its actions declare every input and can run anywhere."""

load("//bazel:flags.bzl", "FlagInfo")
load(":vendors.bzl", "VENDORS")

def _top(nvcc):
    """The toolkit's directory, with a final slash unless it is the execution root."""
    if not ("/" + nvcc.path).endswith("/bin/nvcc"):
        fail("%s is not a toolkit's bin/nvcc" % nvcc.path, attr = "nvcc")
    return nvcc.path.removesuffix("bin/nvcc")

def _include_dirs(top, headers):
    dirs = [top + "include"]

    # CUDA 13 keeps Thrust, CUB and libcu++ here.
    cccl = top + "include/cccl"
    if any([header.path.startswith(cccl + "/") for header in headers]):
        dirs.append(cccl)
    return dirs

def _hermetic_cuda_toolchain_impl(ctx):
    if ctx.attr._nvcc_flag[FlagInfo].value:
        fail("--nvcc cannot replace this toolchain: add @gpushim//bazel:no_nvcc to its `target_settings`")
    nvcc = ctx.file.nvcc
    top = _top(nvcc)
    libraries = {}
    for library in ctx.files.libraries:
        libraries[library.path.removeprefix(top).partition("/")[2]] = library
    tools = depset([nvcc] + ctx.files.tools)
    toolchain = platform_common.ToolchainInfo(
        vendor = VENDORS["cuda"],
        shim = ctx.file.shim,
        is_hermetic = True,
        env = {"GPUSHIM_NVCC": nvcc.path},
        gpus = ctx.attr._gpus[FlagInfo].value,
        target_env = {},
        headers = depset(ctx.files.hdrs),
        include_dirs = _include_dirs(top, ctx.files.hdrs),
        tools = tools,
        record = None,
        libraries = libraries,
        version = ctx.attr.version,
        components = ctx.attr.components,
    )
    return [toolchain, DefaultInfo(files = tools)]

hermetic_cuda_toolchain = rule(
    _hermetic_cuda_toolchain_impl,
    doc = "A CUDA toolkit in NVIDIA's layout, whose files Bazel has.",
    attrs = {
        "components": attr.string_list(doc = "The components that it has, for messages."),
        "hdrs": attr.label_list(allow_files = True, doc = "All that is under `include`."),
        "libraries": attr.label_list(allow_files = True, doc = "All that is under `lib` or `lib64`."),
        "nvcc": attr.label(allow_single_file = True, cfg = "exec", mandatory = True, doc = "The real `bin/nvcc`."),
        "shim": attr.label(allow_single_file = True, cfg = "exec", default = "@gpushim_local//:gpushim"),
        "tools": attr.label_list(allow_files = True, cfg = "exec", doc = "All else that nvcc runs or reads."),
        "version": attr.string(doc = "The release, for messages."),
        "_gpus": attr.label(default = "//bazel:gpus_for_native"),
        "_nvcc_flag": attr.label(default = "//:nvcc"),
    },
)
