"""Finds or builds gpushim, and asks it what the machine has."""

load(":cpus.bzl", "other_cpus")

# The version of the arguments that these rules give to `gpushim bazel`. The executable embeds the same file.
_PROTOCOL_FILE = Label("//:src/commands/bazel/protocol.txt")

_TOOLKIT_BUILD = """\
load({flags}, "string_flag")
load({toolchain}, "gpu_toolchain")

package(default_visibility = ["//visibility:public"])

string_flag(name = "gpus", build_setting_default = {gpus})
"""

_TOOLCHAIN = """
gpu_toolchain(
{attributes})

alias(name = "toolchain{suffix}", actual = "{vendor}{suffix}")
"""

_SHIM_ATTRIBUTES = {"has_release": attr.bool(doc = "Whether a tag names a released gpushim.")}

def _shim_from_source_impl(ctx):
    source = ctx.path(Label("//:MODULE.bazel")).dirname
    for name in ["Cargo.lock", "Cargo.toml"]:
        ctx.watch(source.get_child(name))
    for name in ["cmake", "kernels", "src"]:
        ctx.watch_tree(source.get_child(name))
    cargo = ctx.which("cargo")
    if not cargo:
        fail("neither gpushim nor cargo is on PATH: install one of them, add a `release` tag, or pass --repo_env=GPUSHIM=/path/to/gpushim")
    ctx.report_progress("Building gpushim with cargo")
    command = [cargo, "install", "--locked", "--no-track", "--path", source, "--root", ".", "--target-dir", "target"]
    result = ctx.execute(command, timeout = 3600)
    if result.return_code:
        fail("cargo cannot build gpushim:\n" + result.stderr)
    ctx.delete("target")
    ctx.file("BUILD.bazel")

shim_from_source = repository_rule(_shim_from_source_impl, doc = "Builds bin/gpushim from this module's source.")

def _find_shim(ctx):
    """The executable that --repo_env=GPUSHIM names, else the release, else the one on PATH, else a new build."""
    named = ctx.getenv("GPUSHIM")
    if not named and ctx.attr.has_release:
        return ctx.path(Label("@gpushim_release//:gpushim"))
    if not named:
        return ctx.which("gpushim") or ctx.path(Label("@gpushim_from_source//:bin/gpushim"))
    shim = ctx.workspace_root.get_child(named)
    if not shim.exists or shim.is_dir:
        fail("--repo_env=GPUSHIM: there is no program at %s" % shim)
    return shim

def _discover(ctx, arguments):
    """Runs `gpushim bazel discover`, and returns its JSON."""
    shim = _find_shim(ctx)
    command = [shim, "bazel", "discover", "--protocol=" + ctx.read(_PROTOCOL_FILE).strip()] + arguments
    result = ctx.execute(command, working_directory = str(ctx.workspace_root))
    found = json.decode(result.stdout, default = None) if result.return_code == 0 else None
    if type(found) != "dict":
        problem = "%s did not find out what this machine has (--repo_env=GPUSHIM names another)" % shim
        fail("%s:\n%s" % (problem, result.stderr))
    if result.stderr:
        print(result.stderr)  # buildifier: disable=print
    _watch_files(ctx, [str(shim)] + found["files"])
    for directory in [ctx.path(path) for path in found["directories"]]:
        ctx.watch(directory)
        if directory.is_dir:
            directory.readdir(watch = "yes")
    return found

def _watch_files(ctx, files):
    """Makes Bazel fetch this repository again when one of these files changes."""

    # A gpushim that was fetched or built is in another of Bazel's repositories, which is tracked by its label.
    repositories_dir = str(ctx.path(".").dirname) + "/"
    for path in files:
        if not path.startswith(repositories_dir):
            ctx.watch(path)

def _local_shim_impl(ctx):
    # This also checks that the executable knows this module's protocol.
    _discover(ctx, ["--copy", ctx.path("gpushim")])
    ctx.file("BUILD.bazel", 'exports_files(["gpushim"])\n')

local_shim = repository_rule(
    _local_shim_impl,
    doc = "A copy of the executable, which every action declares as an input.",
    attrs = _SHIM_ATTRIBUTES,
    configure = True,
    local = True,
)

def _local_toolkit_impl(ctx):
    # The copy is fetched first, since an executable of another version says so only when it is asked for that.
    ctx.path(Label("@gpushim_local//:gpushim"))

    vendor = ctx.attr.vendor
    found = _discover(ctx, ["--vendor=" + vendor])
    for name in found["variables"]:
        ctx.getenv(name)  # Reading a variable is what makes Bazel watch it.
    build = _TOOLKIT_BUILD.format(
        flags = repr(str(Label("//bazel:flags.bzl"))),
        toolchain = repr(str(Label("//bazel:toolchain.bzl"))),
        gpus = repr(found["toolchain"]["gpus"]),
    )
    variants = {"": {}}
    if vendor == "cuda":
        # A program for another CPU will not meet this machine's GPUs.
        variants.update({"_" + cpu: {"cpu": cpu, "gpus": ""} for cpu in other_cpus(ctx)})
    for suffix, differences in variants.items():
        attributes = dict(found["toolchain"], name = vendor + suffix, vendor = vendor, **differences)
        lines = "".join(["    %s = %r,\n" % item for item in attributes.items()])
        build += _TOOLCHAIN.format(attributes = lines, suffix = suffix, vendor = vendor)
    ctx.file("BUILD.bazel", build)

local_toolkit = repository_rule(
    _local_toolkit_impl,
    doc = "One vendor's toolchain and GPUs. Fetched anew by each Bazel server, since GPUs and toolkits come and go.",
    attrs = _SHIM_ATTRIBUTES | {"vendor": attr.string()},
    configure = True,
    local = True,
)
