"""Finds or builds gpushim, and asks it what the machine has."""

# The version of the arguments that these rules give to `gpushim bazel`. The executable embeds the same file.
_PROTOCOL_FILE = Label("//:src/commands/bazel/protocol.txt")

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
    """The executable that --repo_env=GPUSHIM names, else the one on PATH, else one built from source."""
    named = ctx.getenv("GPUSHIM")
    if not named:
        return ctx.which("gpushim") or ctx.path(Label("@gpushim_from_source//:bin/gpushim"))
    shim = ctx.workspace_root.get_child(named)
    if not shim.exists or shim.is_dir:
        fail("--repo_env=GPUSHIM: there is no program at %s" % shim)
    return shim

def _discover(ctx, shim):
    """Runs `gpushim bazel discover`, which also copies the executable into this repository, and returns its JSON."""
    protocol = ctx.read(_PROTOCOL_FILE).strip()
    command = [shim, "bazel", "discover", "--protocol=" + protocol, "--copy", ctx.path("gpushim")]
    result = ctx.execute(command, working_directory = str(ctx.workspace_root))
    found = json.decode(result.stdout, default = None) if result.return_code == 0 else None
    if type(found) != "dict":
        problem = "%s did not find out what this machine has (--repo_env=GPUSHIM names another)" % shim
        fail("%s:\n%s" % (problem, result.stderr))
    if result.stderr:
        print(result.stderr)  # buildifier: disable=print
    return found

def _watch(ctx, variables, files):
    """Makes Bazel fetch this repository again when one of these variables or files changes."""
    for name in variables:
        ctx.getenv(name)  # Reading a variable is what registers it.

    # A gpushim that was built from source is in another of Bazel's repositories, which is tracked by its label.
    repositories_dir = str(ctx.path(".").dirname) + "/"
    for path in files:
        if not path.startswith(repositories_dir):
            ctx.watch(path)

def _build_file(toolchains):
    """The text of a BUILD file with one `gpu_toolchain` for each vendor."""
    build = _BUILD.format(rule = repr(str(Label("//bazel:toolchain.bzl"))))
    for vendor, attributes in toolchains.items():
        lines = ["    %s = %r,\n" % item for item in dict(attributes, name = vendor, vendor = vendor).items()]
        build += "\ngpu_toolchain(\n%s)\n" % "".join(lines)
    return build

def _local_toolkits_impl(ctx):
    shim = _find_shim(ctx)
    found = _discover(ctx, shim)
    _watch(ctx, found["variables"], [str(shim)] + found["files"])
    ctx.file("BUILD.bazel", _build_file(found["toolchains"]))

local_toolkits = repository_rule(
    _local_toolkits_impl,
    doc = "The toolchains `cuda` and `hip`. Fetched anew by each Bazel server, since GPUs and toolkits come and go.",
    configure = True,
    local = True,
)
