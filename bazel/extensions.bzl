"""The module extension. gpushim's own MODULE.bazel uses it, so no other module has to."""

load("//bazel/private:repositories.bzl", "local_toolkits", "shim_from_source")

def _toolkits_impl(ctx):
    shim_from_source(name = "gpushim_from_source")
    local_toolkits(name = "gpushim_local")

    # Only the repositories look at the machine, so nothing of it gets into a lock file.
    return ctx.extension_metadata(reproducible = True)

toolkits = module_extension(_toolkits_impl, doc = "Finds this machine's CUDA toolkit, ROCm and GPUs.")
