"""The clang that CUDA_CLANG_PATH names."""

_BUILD = """\
load({flags}, "string_flag")

string_flag(name = "path", build_setting_default = {path}, visibility = ["//visibility:public"])
"""

def _named_clang_impl(ctx):
    named = ctx.getenv("CUDA_CLANG_PATH", "")
    path = ""
    if named:
        path = ctx.workspace_root.get_child(named) if "/" in named else ctx.which(named)
        if not path or not path.exists or path.is_dir:
            fail("CUDA_CLANG_PATH: there is no program at %s" % named)
    ctx.file("BUILD.bazel", _BUILD.format(flags = repr(str(Label("//bazel:flags.bzl"))), path = repr(str(path))))

named_clang = repository_rule(
    _named_clang_impl,
    doc = "A target with the absolute path, which is empty if the variable is. It is fetched only when clang compiles.",
    configure = True,
    local = True,
)
