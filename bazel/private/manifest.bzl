"""Picks archives from one of NVIDIA's `redistrib_X.Y.Z.json` manifests."""

# Every toolkit gets those of these that its release has. CUDA 13 split the last three from the others.
_ALWAYS = ["nvcc", "cudart", "cccl", "crt", "nvvm", "culibos"]

# A component whose libraries or headers need another brings it along, if the release has it.
_NEEDS = {
    "cufft": ["nvjitlink"],
    "cusolver": ["cublas", "cusparse", "nvjitlink"],
    "cusparse": ["nvjitlink"],
}

# Users name these as the `@gpushim//:` targets are named, and they are part of another component.
_PART_OF = {"cublas_lt": "cublas", "driver": "cudart", "headers": "cudart"}

# NVIDIA publishes these apart from CUDA.
OTHER_PRODUCTS = ["cudnn", "cusparselt", "cutensor", "nccl", "nvshmem"]

# These serve the compile, so they are this machine's whatever the program is for.
_TOOLS = ["nvcc", "crt", "nvvm", "tileiras", "cuobjdump", "nvdisasm", "nvprune"]

def short_name(component):
    """A component's name without the affixes that vary between releases: `cuda_cccl` became `cccl`, for one."""
    name = component.strip().lower().replace("-", "_")
    name = name.removeprefix("cuda_").removeprefix("lib").removesuffix("_dev")
    return _PART_OF.get(name, name)

def _available(manifest, platform):
    """The components that have an archive for the platform, by short name."""
    available = {}
    for component, release in manifest.items():
        if type(release) == "dict" and type(release.get(platform)) == "dict":
            available[short_name(component)] = release[platform]
    return available

def _unknown(component, version, platform, available):
    problem = "CUDA %s has no component %r for %s" % (version, component, platform)
    if short_name(component) in OTHER_PRODUCTS:
        return "%s: NVIDIA publishes it apart, so give its archive in `extra_archives`" % problem
    return "%s. It has: %s" % (problem, ", ".join(sorted(available)))

def _archive(name, release, version):
    # A component that serves several major versions has an archive for each.
    archive = release.get("cuda" + version.split(".")[0], release)
    if not archive.get("relative_path") or not archive.get("sha256"):
        fail("the manifest of CUDA %s gives no archive with a checksum for %s" % (version, name))
    return struct(name = name, path = archive["relative_path"], sha256 = archive["sha256"])

def archives(manifest, version, own, target, components, wished):
    """The archives to fetch.

    Args:
        manifest: The decoded JSON.
        version: Its release, such as `12.9.1`.
        own: The manifest's platform for this machine.
        target: The one for the programs that are built.
        components: The names that the tag gives, which the release must have.
        wished: The module that asks for each further name.

    Returns:
        A struct. `tools` and `libraries` are lists of structs with a `name`, a `path` from the manifest's directory
        and a `sha256`. `notices` are for the user.
    """
    for_own, for_target = _available(manifest, own), _available(manifest, target)
    available = {name: it for name, it in for_target.items() if name not in _TOOLS}
    available.update({name: it for name, it in for_own.items() if name in _TOOLS})

    names, notices = list(_ALWAYS), []
    for component in ["nvcc", "cudart"] + components + wished.keys():
        name = short_name(component)
        names += [name] + _NEEDS.get(name, [])
        if name in available or (name in _ALWAYS and name not in ["nvcc", "cudart"]):
            continue
        problem = _unknown(component, version, own if name in _TOOLS else target, available)
        if component in ["nvcc", "cudart"] + components:
            fail(problem)

        # A library module serves many releases, and the build may use none of its targets that need this.
        if name not in OTHER_PRODUCTS:
            notices.append("the module %s asks for what cannot be fetched: %s" % (wished[component], problem))

    # The static nvJitLink calls this library.
    if "nvjitlink" in names:
        names.append("nvptxcompiler")
    found = [_archive(name, available[name], version) for name in {name: None for name in names} if name in available]
    libraries = [archive for archive in found if archive.name not in _TOOLS]

    # Before CUDA 13 it is in nvcc's archive.
    if "nvjitlink" in names and "nvptxcompiler" not in available and own != target and "nvcc" in for_target:
        libraries.append(_archive("nvcc", for_target["nvcc"], version))
    return struct(tools = [archive for archive in found if archive.name in _TOOLS], libraries = libraries, notices = notices)
