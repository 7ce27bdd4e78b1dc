"""The repository that a `pins.source` creates. It records the state of the checkout, which `rewheel` verifies in an action."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")
load(":git.bzl", "fetch_commit", "read_git_state", "watch_head")
load(":providers.bzl", "SourcePinInfo")

# The generated repositories load this file.
visibility("public")

def _source_pin_impl(ctx):
    if not ctx.files.state:
        fail("pins.source %r has no remote, urls or path, so specify a checkout: --repo_env=%s=/path/to/checkout" %
             (ctx.label.name, _get_checkout_variable(ctx.label.name)))
    return [SourcePinInfo(copies = ctx.files.copies, state = ctx.files.state[0], pin = json.decode(ctx.attr.table))]

source_pin = rule(
    implementation = _source_pin_impl,
    attrs = {
        "copies": attr.label_list(allow_files = True),
        "state": attr.label_list(allow_files = True),
        "table": attr.string(),
    },
)

def _get_checkout_variable(pin):
    return "REWHEEL_SOURCE_" + pin.upper().replace("-", "_").replace(".", "_")

def _get_file_kind(checkout, path):
    """Checks every component of `path`, so that no symlink is followed."""
    file = checkout
    for component in path.split("/"):
        file = file.get_child(component)
        if not file.exists:
            return "missing"
        if file.realpath != file:
            return "symlink"
    return "other" if file.is_dir else "file"

def _record_state(ctx, checkout, table, pinned_archive):
    """Writes the state that tools/internal/checkout reads. It must not depend on the checkout's location."""
    paths = sorted(table["files"])
    state = {"files": {}, "pinned_archive": pinned_archive}
    if not pinned_archive and checkout.get_child(".git").exists:
        state["git"] = read_git_state(ctx, checkout, paths)
    elif "manifest" in table:
        paths.append(table["manifest"])
    for i, path in enumerate(paths):
        kind, copy = _get_file_kind(checkout, path), "copies/%d" % i
        state["files"][path] = {"contents": copy, "kind": kind}
        if kind == "file":
            ctx.file(copy, ctx.read(checkout.get_child(path), watch = "no"), executable = False, legacy_utf8 = False)
    ctx.file("state.json", json.encode(state), executable = False, legacy_utf8 = False)

def _record_local_state(ctx, directory, table):
    checkout = ctx.workspace_root.get_child(directory)
    ctx.watch(checkout)
    if not checkout.is_dir:
        fail("pins.source %r: %s is not a directory. Specify an absolute path, or one relative to the root module's directory" % (ctx.attr.pin, checkout))
    for path in table["files"].keys() + ([table["manifest"]] if "manifest" in table else []):
        ctx.watch(checkout.get_child(path))

        # A watch follows symlinks, so recorded state would stay stale after a fix. A failure is not cached.
        if _get_file_kind(checkout.realpath, path) == "symlink":
            fail("pins.source %r: %s is a symlink or lies behind one; pin the file that it points to" % (ctx.attr.pin, path))
    ctx.watch(checkout.get_child(".git"))
    if checkout.get_child(".git").exists:
        watch_head(ctx, checkout)
    _record_state(ctx, checkout.realpath, table, pinned_archive = False)

def _record_fetched_state(ctx, table):
    checkout = ctx.path("checkout")
    if ctx.attr.urls:
        ctx.download_and_extract(
            ctx.attr.urls,
            checkout,
            sha256 = ctx.attr.sha256,
            stripPrefix = ctx.attr.archive_prefix,
            auth = get_auth(ctx, ctx.attr.urls),
        )
    else:
        fetch_commit(ctx, checkout, ctx.attr.remote, table["commit"], sorted(table["files"]))
    _record_state(ctx, checkout.realpath, table, pinned_archive = bool(ctx.attr.urls))
    ctx.delete(checkout)

_BUILD = """\
load({bzl}, "source_pin")

package(default_visibility = ["//visibility:public"])

source_pin(
    name = {name},
    copies = glob(["copies/*"], allow_empty = True),
    state = glob(["state.json"], allow_empty = True),
    table = {table},
)

alias(
    name = "is_available",
    actual = {condition},
)
"""

def _source_repository_impl(ctx):
    # Bazel 7 holds MODULE.bazel's text as characters but paths as bytes. A round trip through a file converts to bytes.
    ctx.file("pin.json", ctx.attr.table, executable = False)
    table = json.decode(ctx.read("pin.json", watch = "no"))
    directory = ctx.getenv(_get_checkout_variable(ctx.attr.pin)) or ctx.attr.path
    if directory:
        _record_local_state(ctx, directory, table)
    elif ctx.attr.urls or ctx.attr.remote:
        _record_fetched_state(ctx, table)
    ctx.file("BUILD.bazel", legacy_utf8 = False, content = _BUILD.format(
        bzl = repr(str(Label(":source_repository.bzl"))),
        condition = repr(str(Label(":true" if ctx.path("state.json").exists else ":false"))),
        name = repr(ctx.attr.pin),
        table = repr(json.encode(table)),
    ))
    return ctx.repo_metadata(reproducible = not directory) if hasattr(ctx, "repo_metadata") else None

source_repository = repository_rule(
    implementation = _source_repository_impl,
    attrs = {
        "archive_prefix": attr.string(),
        "auth_patterns": attr.string_dict(),
        "netrc": attr.string(),
        "path": attr.string(),
        "pin": attr.string(),
        "remote": attr.string(),
        "sha256": attr.string(),
        "table": attr.string(),
        "urls": attr.string_list(),
    },
)
