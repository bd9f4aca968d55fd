"""Command-line flags, without a dependency on Skylib."""

FlagInfo = provider("A flag's value.", fields = ["value"])

def _string_flag_impl(ctx):
    value = ctx.build_setting_value
    if ctx.attr.values and value not in ctx.attr.values:
        fail("--%s: %r is not one of: %s" % (ctx.label.name, value, ", ".join(ctx.attr.values)))
    return [FlagInfo(value = value)]

string_flag = rule(
    _string_flag_impl,
    attrs = {"values": attr.string_list(doc = "The values allowed, if not any.")},
    build_setting = config.string(flag = True),
)
