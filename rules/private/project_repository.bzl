"""The repository that a `pins.project` creates from a rewheel.lock."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load(":build_file.bzl", "write_build_file")
load(":recipe_values.bzl", "map_labels")
load(":wheel_name.bzl", "normalize_distribution")

visibility("//...")

_FORMAT_VERSION = 1

def read_project_lock(ctx, label):
    """Returns the decoded rewheel.lock, or fails.

    Args:
        ctx: The context of a module extension or a repository rule.
        label: The lock's Label.

    Returns:
        A dict.
    """

    # An editor may have added a byte order mark.
    _, brace, rest = ctx.read(label).partition("{")
    lock = json.decode(brace + rest, default = None)
    if type(lock) != "dict" or "version" not in lock:
        fail("%s is not a rewheel.lock; run `rewheel build` to write it" % label)
    if lock["version"] != _FORMAT_VERSION:
        fail("%s has format version %r, expected %d; use the same release of rewheel and rules_rewheel" % (label, lock["version"], _FORMAT_VERSION))
    if not lock.get("packages"):
        fail("%s has no packages; list one in rewheel.toml and run `rewheel build`, or remove the pins.project" % label)
    return lock

def _link_files(ctx, relative_paths):
    """Links files into the repository, so that their packages need not export them, and returns the label of each path."""
    directory = ctx.path(ctx.attr.lock).dirname

    # The links keep their relative locations, also for a path that starts with "../".
    depth = max([paths.normalize(path).count("../") for path in relative_paths])
    links = {path: paths.normalize("_project/" + "_/" * depth + path) for path in relative_paths}
    for link, path in {link: path for path, link in links.items()}.items():
        ctx.symlink(directory.get_child(path), link)
    return {path: "//:" + link for path, link in links.items()}

def _describe_wheel(wheel, labels):
    upstream, recipe_labels = wheel["upstream"], {}
    map_labels(wheel["recipe"], lambda _key, path: recipe_labels.setdefault(path, labels[path]))
    recipe = wheel["recipe"] | {"expect_output": wheel["output"]["sha256"], "sha256": upstream["sha256"]}
    return {"labels": recipe_labels, "recipe": json.encode(recipe), "url": upstream.get("url", "")}

def _project_repository_impl(ctx):
    lock, wheels_by_package = read_project_lock(ctx, ctx.attr.lock), {}
    for package in lock["packages"]:  # A package occurs once for each locked version.
        wheels_by_package.setdefault(normalize_distribution(package["name"]), {}).update({wheel["upstream"]["filename"]: wheel for wheel in package["wheels"]})
    local_wheels = [wheel["upstream"]["path"] for wheels in wheels_by_package.values() for wheel in wheels.values() if "path" in wheel["upstream"]]
    checked_files = [paths.basename(ctx.attr.lock.name), lock["lock"]["file"]] + (lock.get("inputs") or {}).keys() + local_wheels
    labels = _link_files(ctx, [lock["project"]["file"]] + checked_files)

    for name, wheels in wheels_by_package.items():
        write_build_file(ctx, name + "/upstream", Label(":wheel_repository.bzl"), {"wheel_targets": {
            "files": {filename: ctx.attr.downloads.get(filename) or [labels[wheel["upstream"]["path"]], ""] for filename, wheel in wheels.items()},
            "name": "upstream",
            "pin": ctx.attr.pin,
        }})
        write_build_file(ctx, name, Label(":project_targets.bzl"), {"project_package": {
            "hub_wheel": "%s//%s:whl" % (ctx.attr.hub, name) if ctx.attr.hub else None,
            "name": name,
            "repository": ctx.attr.pin,
            "wheels": {filename: _describe_wheel(wheel, labels) for filename, wheel in wheels.items()},
        }})
    write_build_file(ctx, "", Label(":project_targets.bzl"), {
        "project_check": {
            "name": "check",
            "project": labels[lock["project"]["file"]],
            "srcs": {labels[path]: None for path in checked_files}.keys(),
        },
        "project_wheels": {
            "labels": ["//%s:%s" % (name, filename) for name, wheels in wheels_by_package.items() for filename in wheels],
            "name": "all-wheels",
        },
    }, suffix = "\nexports_files(glob([\"_project/**\"]), visibility = [\"//:__subpackages__\"])\n")

project_repository = repository_rule(
    implementation = _project_repository_impl,
    attrs = {
        "downloads": attr.string_list_dict(doc = "Maps each upstream file name to the label of its download and to its URL."),
        "hub": attr.string(doc = "The repository part of a `pip.parse` hub's labels, or empty."),
        "lock": attr.label(),
        "pin": attr.string(),
    },
    local = True,  # It links to the source tree, so it must be neither vendored nor cached.
)
