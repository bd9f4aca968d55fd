"""Finds a library among the files of a hermetic toolkit."""

load(":manifest.bzl", "OTHER_PRODUCTS")

# A shared library looks for others beside itself, so they have to be in a program's runfiles too. Each key and each
# value is the start of file names.
_LOADS = {
    "libcublas.": ["libcublasLt."],
    "libcudnn.": ["libcudnn_", "libcublasLt.", "libnvrtc.so", "libnvrtc-builtins.so"],
    "libcufftw.": ["libcufft."],
    "libcufile_rdma.": ["libcufile."],
    "libcupti.": ["libnvperf_"],
    "libcusolver": ["libcusolver.", "libcublas.", "libcublasLt.", "libcusparse.", "libnvJitLink."],
    "libcusparse.": ["libnvJitLink."],
    "libcutensor": ["libcutensor.", "libcublasLt."],
    "libnpp": ["libnppc."],
    "libnvblas.": ["libcublas.", "libcublasLt."],
    "libnvrtc.": ["libnvrtc-builtins.so"],
}

# The component of each library whose own name does not give it, by the start of the file's name.
_COMPONENTS = {
    "libcublas": "cublas",
    "libcufft": "cufft",
    "libnpp": "npp",
    "libnvToolsExt": "nvtx",
    "libnvidia-ml": "nvml",
    "libnvperf": "cupti",
}

def _loadable(toolchain, name):
    """The file for `libNAME.so` under the name by which the loader asks for it.

    NVIDIA links `libcublas.so` to `libcublas.so.12`, which is that name, and that to `libcublas.so.12.9.1.4`.
    """
    versions = [other for other in toolchain.libraries if other.startswith(name + ".")]
    return toolchain.libraries.get(min(versions, key = len) if versions else name)

def _component_of(name):
    file_name = name.rpartition("/")[2]
    for start, component in _COMPONENTS.items():
        if file_name.startswith(start):
            return component
    return file_name.removeprefix("lib").partition(".")[0].partition("_")[0].lower()

def lacking(toolchain, name, component):
    """The error for a file that the toolkit lacks.

    Args:
        toolchain: A hermetic toolchain.
        name: The file's name.
        component: The component that would have it.

    Returns:
        A string.
    """
    problem = "the hermetic CUDA %s has no %s" % (toolchain.version, name)
    if component in OTHER_PRODUCTS:
        return "%s: NVIDIA publishes it apart, so give its archive in the tag's `extra_archives`" % problem
    if component in toolchain.components:
        return "%s, which this release's %s does not include" % (problem, component)
    return "%s: add %r to `components` in its tag in MODULE.bazel" % (problem, component)

def library_file(toolchain, name, is_optional = False):
    """The file to link.

    Args:
        toolchain: A hermetic toolchain.
        name: The library's name under a root's `lib64`, such as `libcublas.so` or `stubs/libcuda.so`.
        is_optional: Whether the toolkit may lack it.

    Returns:
        A file, or None.
    """
    is_loaded = name.endswith(".so") and not name.startswith("stubs/")
    library = _loadable(toolchain, name) if is_loaded else toolchain.libraries.get(name)
    if not library and not is_optional:
        fail(lacking(toolchain, name, _component_of(name)))
    return library

def loaded_with(toolchain, name):
    """The toolkit's other shared libraries that this one loads.

    Args:
        toolchain: A hermetic toolchain.
        name: The library's name, such as `libcublas.so`.

    Returns:
        A list of files.
    """
    starts = tuple([start for key, others in _LOADS.items() if name.startswith(key) for start in others])
    names = {other.partition(".so")[0] + ".so": None for other in toolchain.libraries if ".so" in other}
    return [_loadable(toolchain, other) for other in names if other.startswith(starts) and not name.startswith(other)]
