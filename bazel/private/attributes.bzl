"""Reads attributes as cc_library does."""

def written_label(ctx):
    """The label that the user wrote. The GPU code of a program NAME is in a target NAME.gpu."""
    is_program = ctx.attr._kind.endswith(("_binary", "_test"))
    label = str(ctx.label).removesuffix(".gpu") if is_program else str(ctx.label)
    return label if ctx.label.workspace_name else label.lstrip("@")

def refuse(ctx, attribute, problem):
    """Fails, naming the rule and the attribute as the user wrote them."""
    fail("in %s attribute of %s rule %s: %s" % (attribute, ctx.attr._kind, written_label(ctx), problem))

def archs_of(ctx):
    """The `archs` as one string, which is empty if there are none."""
    if ctx.attr.vendor != "cuda":
        return ""
    return ";".join(ctx.attr.archs_as_list).strip() or ctx.attr.archs.strip()

def words(ctx, name, more_targets = []):
    """An attribute's words, after `$(location)`, Make variables and shell quoting.

    Args:
        ctx: The rule's context.
        name: The attribute.
        more_targets: What `$(location)` may name besides the sources and `additional_compiler_inputs`.

    Returns:
        A list of strings.
    """
    targets = depset(ctx.attr.additional_compiler_inputs + more_targets).to_list()
    found = []
    for value in getattr(ctx.attr, name):
        located = ctx.expand_location(value, targets)
        split = ctx.tokenize(ctx.expand_make_variables(name, located, {}))
        if name.endswith("defines") and len(split) != 1:
            refuse(ctx, name, "%r is not one definition: quote its spaces" % value)
        found += split
    return found

def _from_execution_root(ctx, include):
    """Resolves a directory that is relative to the rule's package. Starlark has no function to normalise a path."""
    parts = ctx.label.package.split("/") if ctx.label.package else []
    for part in ctx.expand_make_variables("includes", include, {}).split("/"):
        if include.startswith("/") or (part == ".." and not parts):
            refuse(ctx, "includes", "%r is outside the repository" % include)
        if part == "..":
            parts.pop()
        elif part not in ["", "."]:
            parts.append(part)
    if ctx.label.workspace_root:
        parts.insert(0, ctx.label.workspace_root)
    return "/".join(parts) or "."

def include_dirs(ctx):
    """The `includes`, among sources and among generated files.

    Args:
        ctx: The rule's context.

    Returns:
        A list of paths from the execution root.
    """
    dirs = []
    for include in ctx.attr.includes:
        path = _from_execution_root(ctx, include)
        dirs += [path, ctx.bin_dir.path + "/" + path]
    return dirs
