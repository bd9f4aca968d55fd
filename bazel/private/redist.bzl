"""Fetches NVIDIA's redistributable archives with Bazel's downloader, and unpacks them into one toolkit."""

load(":cpus.bzl", "archive_platform", "archives_for", "file_name", "own_cpu")
load(":manifest.bzl", "archives")
load(":pins.bzl", "first_download", "manifest_name", "mirror_url")
load(":urls.bzl", "as_url", "check_checksum")

_BUILD = """\
load({rule}, "hermetic_cuda_toolchain")

package(default_visibility = ["//visibility:public"])

hermetic_cuda_toolchain(
    name = "toolchain",
    components = {components},
    hdrs = glob(["include/**"]),
    libraries = glob(["lib/*.a", "lib/*.so*", "lib/stubs/*.so"], allow_empty = True),
    nvcc = "bin/nvcc",
    tools = glob(
        [
            "bin/bin2c",
            "bin/crt/*",
            "bin/cudafe++",
            "bin/fatbinary",
            "bin/nvcc.profile",
            "bin/nvlink",
            "bin/nvprune",
            "bin/ptxas",
            "bin/tileiras",
            "lib64/libcudadevrt.a",
            "nvvm/bin/*",
            "nvvm/lib64/*",
            "nvvm/libdevice/*",
        ],
        allow_empty = True,
    ),
    version = {version},
)

exports_files(glob(["bin/*"]))
"""

def _locked_checksum(ctx, mirror):
    version = ctx.attr.version
    locked = json.decode(ctx.read(Label("@gpushim_pins//:checksums.json")))
    if version in locked:
        return locked[version]
    sha256, problem = first_download(ctx, mirror, version)
    cause = "CUDA %s could not be had when MODULE.bazel.lock pinned the others" % version
    fail(problem or "%s: add sha256 = %r to its tag" % (cause, sha256))

def _manifest(ctx, mirror):
    """Downloads and decodes the manifest."""
    version, name = ctx.attr.version, manifest_name(ctx.attr.version)
    url = mirror + "/" + name
    sha256 = ctx.attr.sha256 or _locked_checksum(ctx, mirror)
    check_checksum(sha256, of = "CUDA " + version)

    # Without the id, Bazel's cache would answer a new version that has an old checksum with the old manifest.
    if not ctx.download(url, name, sha256 = sha256, canonical_id = name, allow_fail = not ctx.attr.sha256).success:
        problem = "%s cannot be reached, or is not the manifest that MODULE.bazel.lock pins for CUDA %s" % (url, version)
        fail("%s. If you trust a changed one, give its `sha256` in the tag" % problem)
    manifest = json.decode(ctx.read(name), default = None)
    if type(manifest) != "dict":
        fail("%s is not one of NVIDIA's manifests" % url)
    return manifest

def _download(ctx, checksums):
    """Downloads side by side, and returns the file of each URL."""
    files, downloads = {}, []
    for url, sha256 in checksums.items():
        check_checksum(sha256, of = url)
        files[url] = ctx.path("downloads/%d/%s" % (len(files), file_name(url)))
        downloads.append(ctx.download(url, files[url], sha256 = sha256, block = False))
    for download in downloads:
        download.wait()
    return files

def _unpack(ctx, archive, only = ""):
    """An archive `NAME.tar.xz` holds one directory `NAME`, with a part of the toolkit's tree in it."""
    top = archive.basename.rpartition(".")[0].removesuffix(".tar")
    ctx.report_progress("Unpacking " + top)

    # Bazel 8 renamed the third parameter, so it goes by position.
    ctx.extract(archive, only, top + "/" + only if only else top)

def _redist_toolkit_impl(ctx):
    version, own = ctx.attr.version, own_cpu(ctx)
    cpu = ctx.attr.cpu or own
    own_platform, platform = archive_platform(own, version), archive_platform(cpu, version)
    mirror = mirror_url(ctx.getenv("GPUSHIM_MIRROR", ""), ctx.attr.mirror)
    found = archives(_manifest(ctx, mirror), version, own_platform, platform, ctx.attr.components, ctx.attr.wished)
    for notice in found.notices:
        print("gpushim: " + notice)  # buildifier: disable=print

    extras = {as_url(place.strip(), "the extra archive"): sum.strip().lower() for place, sum in ctx.attr.extra_archives.items()}
    extras = {url: extras[url] for url in archives_for(extras.keys(), cpu, version, own)}
    files = _download(ctx, {mirror + "/" + it.path: it.sha256 for it in found.tools + found.libraries} | extras)

    for archive in found.tools:
        _unpack(ctx, files[mirror + "/" + archive.path])
    if platform != own_platform:
        # The tools come with libraries for their own CPU.
        ctx.delete("lib")
    for archive in found.libraries:
        _unpack(ctx, files[mirror + "/" + archive.path], only = "lib" if archive.name == "nvcc" else "")
    for url in extras:
        _unpack(ctx, files[url])
    ctx.delete("downloads")

    # The archives have `lib`, and nvcc looks in `lib64`.
    if not ctx.path("lib64").exists:
        ctx.symlink("lib", "lib64")
    ctx.file("BUILD.bazel", _BUILD.format(
        rule = repr(str(Label("//bazel:toolchain.bzl"))),
        components = repr([archive.name for archive in found.libraries]),
        version = repr(version + " for " + cpu if ctx.attr.cpu else version),
    ))

redist_toolkit = repository_rule(
    _redist_toolkit_impl,
    doc = "One release of CUDA for one CPU. Most attributes are those of the extension's `cuda` tag.",
    attrs = {
        "components": attr.string_list(),
        "cpu": attr.string(doc = "The CPU that the headers and libraries are for, if not this machine's."),
        "extra_archives": attr.string_dict(),
        "mirror": attr.string(),
        "sha256": attr.string(),
        "version": attr.string(),
        "wished": attr.string_dict(doc = "More components, each with a module that asks for it."),
    },
)
