"""Fetches the executable that was released with this module. release/build names the files."""

load(":cpus.bzl", "instruction_set")
load(":urls.bzl", "as_url", "check_checksum")

_FIX = "give the `release` tag the `url` and `sha256` of the module's own release"

def _module_version(ctx):
    lines = ctx.read(Label("//:Cargo.toml")).splitlines()
    return [line for line in lines if line.startswith("version = ")][0].split('"')[1]

def _released_shim_impl(ctx):
    url = as_url(ctx.attr.url.strip(), "the release's url").rstrip("/")
    sha256 = ctx.attr.sha256.strip().lower()
    check_checksum(sha256, of = url + "/SHA256SUMS")
    ctx.download(url + "/SHA256SUMS", "SHA256SUMS", sha256 = sha256)
    lines = [line.partition(" ") for line in ctx.read("SHA256SUMS").splitlines()]
    checksums = {name.lstrip(" *"): checksum for checksum, _, name in lines}

    version = _module_version(ctx)
    top = "gpushim-%s-%s-linux" % (version, instruction_set(ctx))
    archive = top + ".tar.gz"
    if archive not in checksums:
        others = ", ".join([name for name in checksums if name.endswith("-linux.tar.gz")]) or "no executable"
        fail("the module is gpushim %s and needs %s, but the release at %s has %s: %s" % (version, archive, url, others, _FIX))
    check_checksum(checksums[archive], of = archive)
    ctx.download(url + "/" + archive, archive, sha256 = checksums[archive])
    ctx.extract(archive, "", top)
    ctx.delete(archive)

    result = ctx.execute([ctx.path("gpushim"), "--version"])
    if result.return_code:
        fail("%s does not run on this machine (--repo_env=GPUSHIM names another):\n%s" % (archive, result.stderr))
    if result.stdout.strip() != "gpushim " + version:
        fail("the module is gpushim %s, but %s holds %s: %s" % (version, archive, result.stdout.strip(), _FIX))
    ctx.file("BUILD.bazel")

released_shim = repository_rule(
    _released_shim_impl,
    doc = "The attributes are those of the extension's `release` tag.",
    attrs = {"sha256": attr.string(), "url": attr.string()},
)
