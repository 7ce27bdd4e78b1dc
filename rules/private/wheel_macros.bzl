"""The macros that declare patched wheels."""

load(":patched_wheel.bzl", "patched_wheel_rule")
load(":providers.bzl", "PatchedWheelInfo")
load(":recipe_attributes.bzl", "encode_recipe", "get_manual_attributes", "get_shared_attributes")
load(":recipe_keys.bzl", "DOCUMENT_SUFFIXES")
load(":wheel_command.bzl", "VERBS", "wheel_command")

visibility("//...")

def patched_wheel(name, src, **kwargs):
    """Patches a wheel, and records what changed.

    The default outputs are `NAME/FILE.whl` and `NAME/FILE.whl.provenance.json`. `PatchedWheelInfo` and
    the output groups have the rest. The macro also declares:

    | Target | Does |
    |---|---|
    | `NAME.wheel` | gives the wheel alone, for `$(location)` |
    | `NAME.diff` | `bazel run`: shows how the wheel differs from upstream |
    | `NAME.edit` | `bazel run`: unpacks upstream, with the patches applied, into the directory `NAME.edit` beside the BUILD file |
    | `NAME.commit` | `bazel run`: writes the edits in that directory into the last patch |
    | `NAME.sign` | `bazel run`, with `-- --key KEY.pem`: writes a signed statement into the current directory |

    Args:
        name: The target's name.
        src: The upstream wheel.
        **kwargs: The recipe, and the attributes that all rules have.
    """
    patched_wheel_rule(name = name, src = src, **encode_recipe(name, kwargs))
    native.filegroup(name = name + ".wheel", srcs = [name], output_group = "wheel", **get_shared_attributes(kwargs))
    for verb in VERBS:
        wheel_command(name = name + "." + verb, wheel = name, verb = verb, **get_manual_attributes(kwargs))

def _wheel_group_impl(ctx):
    label_by_filename = {}
    for variant in ctx.attr.variants:
        filename = variant[PatchedWheelInfo].wheel.basename
        if label_by_filename.setdefault(filename, variant.label) != variant.label:
            fail("%s and %s are both %s; use the variables in local_version, so that installers can distinguish them" %
                 (label_by_filename[filename], variant.label, filename))
    groups = ["metadata", "wheel"] + DOCUMENT_SUFFIXES.keys()
    return [
        DefaultInfo(files = depset(transitive = [variant[DefaultInfo].files for variant in ctx.attr.variants])),
        OutputGroupInfo(**{group: depset(transitive = [variant[OutputGroupInfo][group] for variant in ctx.attr.variants]) for group in groups}),
    ]

wheel_group = rule(
    implementation = _wheel_group_impl,
    doc = "Builds several patched wheels, and merges their output groups.",
    attrs = {"variants": attr.label_list(providers = [PatchedWheelInfo], allow_empty = False)},
)

def wheel_variants(name, src, profiles, **kwargs):
    """Builds one recipe under several profiles, in one configuration and with one scan of the upstream wheel.

    `NAME` builds them all, and `NAME_VARIANT` is a `patched_wheel`. No two may have the same file name.

    Args:
        name: The target's name.
        src: The upstream wheel.
        profiles: Maps each variant's name to its variables' values, such as
            `{"base": {}, "cu124": {"cuda": "12.4"}}`.
        **kwargs: Any attribute of `patched_wheel` except `profile`.
    """
    shared = get_shared_attributes(kwargs)
    if type(src) != "select":
        # Aspects do not apply to source files, so the shared scan needs a target.
        native.filegroup(name = name + ".upstream", srcs = [src], **(shared | {"visibility": ["//visibility:private"]}))
        src = name + ".upstream"
    for variant, profile in profiles.items():
        patched_wheel(name = name + "_" + variant, src = src, profile = profile, **kwargs)
    wheel_group(name = name, variants = [name + "_" + variant for variant in profiles], **shared)

def patched_wheels(name, srcs, **kwargs):
    """Applies one recipe to several wheels, such as all those of a pin, whatever the target platform is.

    `NAME` builds them all. Use `when` for what differs between them, since `select` sees one platform.

    Args:
        name: The target's name.
        srcs: Maps each key to an upstream wheel, for which `NAME_KEY` is a `patched_wheel`. A pin's
            `wheels.bzl` has such a dict, `WHEELS`.
        **kwargs: Any attribute of `patched_wheel` except `src`.
    """
    for key, src in srcs.items():
        patched_wheel(name = name + "_" + key, src = src, **kwargs)
    wheel_group(name = name, variants = [name + "_" + key for key in srcs], **get_shared_attributes(kwargs))
