"""The CPUs that CUDA is made for, named as in src/base/cpu.rs."""

_AARCH64 = Label("@platforms//cpu:aarch64")
_LINUX = Label("@platforms//os:linux")
_NOT_JETSON = Label("//bazel:not_jetson")

# Each one's name in NVIDIA's manifests, and what a platform for it has.
CPUS = {
    "aarch64": struct(archives = "linux-sbsa", constraints = [_LINUX, _AARCH64, _NOT_JETSON]),
    "jetson": struct(archives = "linux-aarch64", constraints = [_LINUX, _AARCH64, Label("//bazel:jetson")]),
    "x86_64": struct(archives = "linux-x86_64", constraints = [_LINUX, Label("@platforms//cpu:x86_64")]),
}

def instruction_set(ctx):
    """This machine's, from a repository's or an extension's context."""
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(ctx.os.arch, ctx.os.arch)

def own_cpu(ctx):
    """This machine's CPU. Only the system's files tell a Jetson from a server."""
    cpu = instruction_set(ctx)
    return "jetson" if cpu == "aarch64" and ctx.path("/etc/nv_tegra_release").exists else cpu

def other_cpus(ctx):
    """Those that a platform other than the host's can name. The host's never says that it is a Jetson."""
    return [cpu for cpu in CPUS if cpu != instruction_set(ctx)]

def _has_one_arm_build(version):
    return int(version.split(".")[0]) >= 13

def archive_platform(cpu, version):
    """The platform of the manifest whose archives serve a CPU."""
    if cpu == "jetson" and _has_one_arm_build(version):
        cpu = "aarch64"
    return CPUS[cpu].archives if cpu in CPUS else "linux-" + cpu

# What NVIDIA's file names say, in the order to look for it. NCCL's are the ones with a bare `aarch64`.
_IN_FILE_NAMES = {"x86_64": "x86_64", "sbsa": "aarch64", "linux-aarch64": "jetson", "aarch64": "aarch64"}  # buildifier: disable=unsorted-dict-items

def file_name(url):
    return url.partition("?")[0].rpartition("/")[2]

def _cpu_named_by(url, default):
    return ([cpu for word, cpu in _IN_FILE_NAMES.items() if word in file_name(url)] + [default])[0]

def archives_for(urls, cpu, version, own):
    """Those of a tag's extra archives that are for a CPU.

    Args:
        urls: Where they are.
        cpu: The CPU that the toolkit is for.
        version: Its release.
        own: This machine's CPU, which is that of an archive whose name gives none.

    Returns:
        A list of URLs.
    """
    cpus = {url: _cpu_named_by(url, default = own) for url in urls}
    if cpu == "jetson" and _has_one_arm_build(version) and cpu not in cpus.values():
        cpu = "aarch64"
    return [url for url in urls if cpus[url] == cpu]
