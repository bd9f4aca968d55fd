"""Finds or builds gpushim, and asks it what the machine has."""

# The same as in src/cli/bazel/discover.rs.
_PROTOCOL = 1

_BUILD = """\
load({rule}, "gpu_toolchain")

package(default_visibility = ["//visibility:public"])

exports_files(["gpushim"])
"""

def _shim_from_source_impl(ctx):
    source = ctx.path(Label("//:MODULE.bazel")).dirname
    for name in ["Cargo.lock", "Cargo.toml"]:
        ctx.watch(source.get_child(name))
    for name in ["cmake", "kernels", "src"]:
        ctx.watch_tree(source.get_child(name))
    cargo = ctx.which("cargo")
    if not cargo:
        fail("neither gpushim nor cargo is on PATH: install one of them, or pass --repo_env=GPUSHIM=/path/to/gpushim")
    ctx.report_progress("Building gpushim with cargo")
    command = [cargo, "install", "--locked", "--no-track", "--path", source, "--root", ".", "--target-dir", "target"]
    result = ctx.execute(command, timeout = 3600)
    if result.return_code:
        fail("cargo cannot build gpushim:\n" + result.stderr)
    ctx.delete("target")
    ctx.file("BUILD.bazel")

shim_from_source = repository_rule(_shim_from_source_impl, doc = "Builds bin/gpushim from this module's source.")

def _find_shim(ctx):
    named = ctx.getenv("GPUSHIM")
    if not named:
        return ctx.which("gpushim") or ctx.path(Label("@gpushim_from_source//:bin/gpushim"))
    shim = ctx.workspace_root.get_child(named)
    if not shim.exists or shim.is_dir:
        fail("--repo_env=GPUSHIM: there is no program at %s" % shim)
    return shim

def _local_toolkits_impl(ctx):
    shim = _find_shim(ctx)
    command = [shim, "bazel", "discover", "--protocol=%d" % _PROTOCOL, "--copy", ctx.path("gpushim")]
    result = ctx.execute(command, working_directory = str(ctx.workspace_root))
    found = json.decode(result.stdout, default = None) if result.return_code == 0 else None
    if type(found) != "dict":
        fail("%s did not find out what this machine has (--repo_env=GPUSHIM names another):\n%s" % (shim, result.stderr))
    if result.stderr:
        print(result.stderr)  # buildifier: disable=print

    # Whatever shaped the answer brings a new fetch when it changes.
    for name in found["variables"]:
        ctx.getenv(name)
    bazels_own = str(ctx.path(".").dirname) + "/"
    for path in [str(shim)] + found["files"]:
        if not path.startswith(bazels_own):
            ctx.watch(path)

    build = _BUILD.format(rule = repr(str(Label("//bazel:toolchain.bzl"))))
    for vendor, attributes in found["toolchains"].items():
        lines = ["    %s = %r,\n" % item for item in dict(attributes, name = vendor, vendor = vendor).items()]
        build += "\ngpu_toolchain(\n%s)\n" % "".join(lines)
    ctx.file("BUILD.bazel", build)

local_toolkits = repository_rule(
    _local_toolkits_impl,
    doc = "The toolchains `cuda` and `hip`. Fetched anew by each Bazel server, since GPUs and toolkits come and go.",
    configure = True,
    local = True,
)
