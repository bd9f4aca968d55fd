"""Keeps in MODULE.bazel.lock the checksum of each manifest whose tag gives none.

This is an extension of its own, because Bazel runs `toolkits` for every build and this one only when such a toolkit
is fetched. Before 8.5, Bazel forgets the checksums when this file or one that it loads changes, so it holds little.
"""

load(":urls.bzl", "as_url")

_NVIDIAS_SERVER = "https://developer.download.nvidia.com/compute/cuda/redist"

def mirror_url(variable, attribute):
    """The URL of the manifests' directory. GPUSHIM_MIRROR is for a site that cannot edit the workspace."""
    return as_url(variable.strip() or attribute.strip() or _NVIDIAS_SERVER, "the mirror").rstrip("/")

def manifest_name(version):
    return "redistrib_%s.json" % version

def first_download(ctx, mirror, version):
    """Downloads a manifest whose checksum is not known yet.

    Args:
        ctx: A repository's or an extension's context.
        mirror: From `mirror_url`.
        version: The release.

    Returns:
        Its SHA-256 and None, or None and the problem.
    """
    name = manifest_name(version)
    url = mirror + "/" + name
    if url.lower().startswith("http://"):
        return None, "Bazel downloads over plain http only with a checksum: give CUDA %s the `sha256` of %s" % (version, url)
    result = ctx.download(url, name, allow_fail = True, canonical_id = name)
    if not result.success:
        return None, "cannot download %s: there is no CUDA %s there, or the server cannot be reached" % (url, version)
    if type(json.decode(ctx.read(name), default = None)) != "dict":
        return None, "%s is not one of NVIDIA's manifests" % url
    return result.sha256, None

def _checksums_impl(ctx):
    ctx.file("BUILD.bazel")
    ctx.file("checksums.json", json.encode(ctx.attr.sha256))

_checksums = repository_rule(_checksums_impl, attrs = {"sha256": attr.string_dict()})

def _pins_impl(ctx):
    unpinned = ctx.path(Label("@gpushim_toolkits//:unpinned.json"))

    # Another mirror has to serve the same manifest, so Bazel is not told that the answer depends on the mirror.
    mirrors = json.decode(ctx.read(unpinned.dirname.get_child("mirrors.json"), watch = "no"))
    variable = ctx.os.environ.get("GPUSHIM_MIRROR", "")

    has_facts = hasattr(ctx, "facts")
    checksums, problems = {}, []
    for version in json.decode(ctx.read(unpinned)):
        if has_facts and version in ctx.facts:
            checksums[version] = ctx.facts[version]
            continue
        sha256, problem = first_download(ctx, mirror_url(variable, mirrors[version]), version)
        if problem:
            problems.append(problem)
            continue
        checksums[version] = sha256

        # buildifier: disable=print
        print("gpushim: if MODULE.bazel.lock is not kept, then to pin CUDA %s, add sha256 = %r to its tag" % (version, sha256))

    # One toolkit that cannot be had must not stop a build with another.
    if problems and not checksums:
        fail("\n".join(problems))
    _checksums(name = "gpushim_pins", sha256 = checksums)
    return ctx.extension_metadata(reproducible = not checksums, **({"facts": checksums} if has_facts else {}))

pins = module_extension(_pins_impl)
