"""The module extension. See docs/reference/bazel-toolkits.md."""

load("//bazel/private:choice.bzl", "repository_name", "toolkit_choice")
load("//bazel/private:clang.bzl", "named_clang")
load("//bazel/private:cpus.bzl", "other_cpus")
load("//bazel/private:redist.bzl", "redist_toolkit")
load("//bazel/private:release.bzl", "released_shim")
load("//bazel/private:repositories.bzl", "local_shim", "local_toolkit", "shim_from_source")
load("//bazel/private:vendors.bzl", "VENDORS")

_cuda = tag_class(
    doc = "A CUDA toolkit from NVIDIA's redistributable archives. The first is the default.",
    attrs = {
        "components": attr.string_list(doc = "What to fetch besides the compiler and the runtime, such as `cublas`."),
        "extra_archives": attr.string_dict(doc = "The SHA-256 of more such archives, such as cuDNN's, by URL or absolute path."),
        "mirror": attr.string(doc = "The URL of the directory that has the manifests, if not NVIDIA's."),
        "sha256": attr.string(doc = "The manifest's checksum. By default MODULE.bazel.lock keeps it."),
        "version": attr.string(mandatory = True, doc = "The release, as in the name `redistrib_12.9.1.json`."),
    },
)

_needs = tag_class(
    doc = "What a module's targets use of whichever hermetic toolkit the root module declares.",
    attrs = {"components": attr.string_list(mandatory = True, doc = "As in the `cuda` tag.")},
)

_release = tag_class(
    doc = "Where the released gpushim of this module's version is.",
    attrs = {
        "sha256": attr.string(mandatory = True, doc = "The checksum of its SHA256SUMS, which pins every CPU's executable."),
        "url": attr.string(mandatory = True, doc = "The URL or absolute path of the directory that has its files."),
    },
)

def _checked_version(tag):
    version = tag.version.strip()
    numbers = version.split(".")
    if len(numbers) != 3 or not all([number.isdigit() for number in numbers]):
        fail("cuda(version = %r): NVIDIA names a release by three numbers, such as 12.9.1" % tag.version)
    return version

def _release_tag(modules):
    """The root module's, or else the one that a registry's copy of this module has."""
    for module in modules:
        if (module.is_root or module.name == "gpushim") and module.tags.release:
            if len(module.tags.release) > 1:
                fail("MODULE.bazel has more than one `release` tag: keep one")
            return module.tags.release[0]
    return None

def _wished_components(modules):
    """A module that asks for each component, besides those of the root's `cuda` tags."""
    wished = {}
    for module in modules:
        for tag in module.tags.needs + ([] if module.is_root else module.tags.cuda):
            wished.update({component: module.name or "at the root" for component in tag.components})
    return wished

def _toolkits_impl(ctx):
    release = _release_tag(ctx.modules)
    released_shim(name = "gpushim_release", url = release.url if release else "", sha256 = release.sha256 if release else "")
    shim_from_source(name = "gpushim_from_source")
    named_clang(name = "gpushim_clang")
    local_shim(name = "gpushim_local", has_release = release != None)
    for vendor in VENDORS:
        local_toolkit(name = "gpushim_local_" + vendor, vendor = vendor, has_release = release != None)

    # A build has one toolkit, and it is not for a dependency to say which, or where it comes from.
    tags = [tag for module in ctx.modules if module.is_root for tag in module.tags.cuda]
    versions, unpinned = [], {}
    for tag in tags:
        version, sha256 = _checked_version(tag), tag.sha256.strip().lower()
        if version in versions:
            fail("CUDA %s is declared twice: put all its components in one tag" % version)
        versions.append(version)
        if not sha256:
            unpinned[version] = tag.mirror
        for cpu in [""] + other_cpus(ctx):
            redist_toolkit(
                name = repository_name(version, cpu),
                version = version,
                cpu = cpu,
                components = tag.components,
                wished = _wished_components(ctx.modules),
                extra_archives = tag.extra_archives,
                mirror = tag.mirror,
                sha256 = sha256,
            )
    toolkit_choice(name = "gpushim_toolkits", versions = versions, unpinned = unpinned)

    # This looks at no file and no network, so a lock file need not keep it. private/pins.bzl keeps the checksums there.
    return ctx.extension_metadata(reproducible = True)

toolkits = module_extension(
    _toolkits_impl,
    doc = "Declares hermetic CUDA toolkits, and finds this machine's CUDA toolkit, ROCm and GPUs.",
    tag_classes = {"cuda": _cuda, "needs": _needs, "release": _release},
    arch_dependent = True,
)
