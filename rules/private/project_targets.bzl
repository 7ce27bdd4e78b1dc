"""The targets of a `pins.project` repository."""

load(":arguments.bzl", "make_file_argument")
load(":patched_wheel.bzl", "rewrite_wheel")
load(":providers.bzl", "PatchedWheelInfo")
load(":recipe.bzl", "resolve_json_recipe")
load(":recipe_attributes.bzl", "JSON_RECIPE_ATTRIBUTES")
load(":run_rewheel.bzl", "run_rewheel")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":upstream.bzl", "get_scanned_upstream", "scan_wheels")
load(":wheel_macros.bzl", "wheel_group")
load(":wheel_name.bzl", "unescape_url")
load(":wheel_repository.bzl", "select_wheels")

# The generated repositories load this file.
visibility("public")

def _project_check_impl(ctx):
    marker = ctx.actions.declare_file(ctx.label.name + ".passed")
    run_rewheel(
        ctx,
        verb = ["action", "check-project"],
        arguments = [make_file_argument("", ctx.file.project), make_file_argument("--output=", marker)],
        inputs = ctx.files.srcs,
        outputs = [marker],
        mnemonic = "WheelProjectCheck",
        progress_message = "Checking that the lock of %{label} is up to date",
        reads_whole_wheel = False,
    )
    return [DefaultInfo(files = depset([marker]))]

project_check = rule(
    implementation = _project_check_impl,
    doc = "Fails if rewheel.lock is stale. Its output is empty, so a rerun does not rewrite any wheel.",
    attrs = {
        "project": attr.label(doc = "rewheel.toml.", allow_single_file = True),
        "srcs": attr.label_list(doc = "The project's other files, at their paths relative to `project`.", allow_files = True),
    },
    toolchains = [TOOLCHAIN_TYPE],
)

def _locked_wheel_impl(ctx):
    upstream = get_scanned_upstream(ctx, ctx.attr.src)
    filename, recipe_by_filename = unescape_url(upstream.wheel.basename), json.decode(ctx.attr.recipe_json)
    if filename not in recipe_by_filename:
        fail("the hub's wheel is %s, but rewheel.lock has only %s; run `rewheel build`, and give the hub the lock that rewheel.toml names, with upstream's wheels" %
             (filename, ", ".join(recipe_by_filename)))
    recipe = resolve_json_recipe(ctx, recipe_by_filename[filename])
    return rewrite_wheel(ctx, upstream, recipe, upstream_url = ctx.attr.urls[filename], preconditions = ctx.files.check)

_locked_wheel = rule(
    implementation = _locked_wheel_impl,
    doc = "A `patched_wheel` whose `recipe_json` maps each file name that `src` may have to its recipe.",
    attrs = JSON_RECIPE_ATTRIBUTES | {
        "check": attr.label(doc = "The `project_check`."),
        "src": attr.label(allow_files = True, aspects = [scan_wheels]),
        "urls": attr.string_dict(doc = "Maps each file name to its URL, which a hub does not provide."),
    },
    provides = [PatchedWheelInfo],
    toolchains = [TOOLCHAIN_TYPE],
)

def project_package(name, repository, wheels, hub_wheel):
    """Declares the patched wheels of one package.

    Args:
        name: The package's name.
        repository: The repository's name, for error messages.
        wheels: Maps each upstream file name to its `recipe` as JSON, its `labels` for `recipe_labels`, and its `url`.
        hub_wheel: The label of the wheel that a hub selects, or None.
    """

    def declare_wheel(target, src, filenames):
        _locked_wheel(
            name = target,
            src = src,
            check = "//:check",
            recipe_json = json.encode({filename: json.decode(wheels[filename]["recipe"]) for filename in filenames}),
            recipe_labels = {path: label for filename in filenames for path, label in wheels[filename]["labels"].items()},
            urls = {filename: wheels[filename]["url"] for filename in filenames},
        )

    for filename in wheels:
        declare_wheel(filename, "//%s/upstream:%s" % (name, filename), [filename])
    if hub_wheel:
        declare_wheel(name, hub_wheel, wheels.keys())
    select_wheels(name = None if hub_wheel else name, pin = repository, filenames = wheels.keys())
    wheel_group(name = "all-wheels", variants = wheels.keys())

def project_wheels(name, labels):
    """Declares the group of a project's wheels.

    Args:
        name: The target's name.
        labels: Each patched wheel.
    """
    wheel_group(name = name, variants = labels)
