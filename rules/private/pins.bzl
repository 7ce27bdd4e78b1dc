"""The tags of the `pins` extension, and the repositories that they declare."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")
load(":project_repository.bzl", "project_repository", "read_project_lock")
load(":source_repository.bzl", "source_repository")
load(":version.bzl", "DIGITS", "contains_only")
load(":wheel_name.bzl", "parse_wheel_name", "unescape_url")
load(":wheel_repository.bzl", "wheel_repository")

visibility("//...")

_HEX = DIGITS + "abcdef"

_COMMON_ATTRIBUTES = {
    "name": attr.string(doc = "The repository's name, for `use_repo`.", mandatory = True),
    "auth_patterns": attr.string_dict(doc = "As for `http_file`."),
    "netrc": attr.string(doc = "As for `http_file`. Bazel's credential helpers and `~/.netrc` apply too."),
}  # buildifier: disable=unsorted-dict-items

_WHEEL_ATTRIBUTES = _COMMON_ATTRIBUTES | {
    "urls": attr.string_dict(
        doc = "Maps each wheel's URL to its SHA-256. URLs that end in the same file name are mirrors, tried in order.",
        allow_empty = False,
        mandatory = True,
    ),
}

_SOURCE_ATTRIBUTES = _COMMON_ATTRIBUTES | {
    "archive_prefix": attr.string(doc = "The directory in the archive that is the top of the source tree."),
    "base_commit": attr.string(doc = "The full id that the commit's parent must have."),
    "commit": attr.string(doc = "The full id of the commit that HEAD must be at."),
    "files": attr.string_dict(doc = "Maps each file to take to its SHA-256.", allow_empty = False, mandatory = True),
    "manifest": attr.string(doc = "The JSON file that identifies an export, which has no `.git`."),
    "manifest_contents": attr.string_dict(doc = "The exact contents expected in that file."),
    "path": attr.string(doc = "A local checkout or export: an absolute path, or one relative to the root module's directory."),
    "remote": attr.string(doc = "The git URL to fetch `commit` from. With `urls` or `path` it is only recorded."),
    "sha256": attr.string(doc = "The archive's SHA-256."),
    "strip_prefix": attr.string(doc = "The leading directory to drop from a file's path to get its member, such as `src`."),
    "urls": attr.string_list(doc = "Mirrors of an archive of the source tree."),
}

_PROJECT_ATTRIBUTES = _COMMON_ATTRIBUTES | {
    "hub": attr.label(doc = "The `requirements.bzl` of a `pip.parse` hub for the same lock file. `@NAME//PACKAGE` then patches the wheel that the hub selects."),
    "lock": attr.label(doc = "The `rewheel.lock` that `rewheel build` wrote.", mandatory = True),
}

PIN_TAGS = {
    "project": tag_class(
        doc = """Pins and patches the wheels in a `rewheel.lock`.

Each output must have the locked hash, and a stale lock fails the build. `PACKAGE` is in lower case, with `_` for `-` and `.`.

| Target | Is |
|---|---|
| `@NAME//PACKAGE` | the patched wheel for the target platform, with the providers of a `patched_wheel` |
| `@NAME//PACKAGE:cp312`, `@NAME//PACKAGE:FILE.whl` | the same, chosen as in a `pins.wheel`, by upstream's tag or file name |
| `@NAME//PACKAGE/upstream` | upstream's wheel; the package has the targets of a `pins.wheel` |
| `@NAME//PACKAGE:all-wheels`, `@NAME//:all-wheels` | the patched wheels for all platforms, as for a `wheel_index` |
| `@NAME//:check` | the check that the lock is up to date, on which the patched wheels depend |
""",
        attrs = _PROJECT_ATTRIBUTES,
    ),
    "source": tag_class(
        doc = """Pins files in a source tree, for `patched_wheel`'s `source`.

They come from the first of these that is given: the directory in `--repo_env=REWHEEL_SOURCE_<NAME>=DIR`,
`path`, the archive at `urls`, or `remote`. A local directory is watched. `@NAME//:is_available` is a
condition for `select` that holds if any of the four is given.
""",
        attrs = _SOURCE_ATTRIBUTES,
    ),
    "wheel": tag_class(
        doc = """Pins the wheels of one release. Only those that a build needs are downloaded.

| Target | Is |
|---|---|
| `@NAME` | the wheel for the target platform; incompatible if there is none, so that `//...` skips it |
| `@NAME//:cp312` | the same, among the wheels with that Python tag (`cp313t` for a free-threaded one) |
| `@NAME//:FILE.whl` | that file, on any platform |

`@NAME//:wheels.bzl` defines `WHEELS`, a dict of all the files, for `patched_wheels`.
""",
        attrs = _WHEEL_ATTRIBUTES,
    ),
}

def _parse_sha256(pin, subject, text):
    digits = text.strip().lower().removeprefix("sha256:").removeprefix("sha256=")
    if len(digits) != 64 or not contains_only(digits, _HEX):
        fail("pin %r: the SHA-256 of %s is %r, expected 64 hex digits; to get it, build once with 64 zeros" % (pin, subject, text))
    return digits

def _strip_credentials(url):
    scheme, slashes, rest = url.partition("#")[0].partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return scheme + slashes + host.rpartition("@")[2] + slash + path

def _read_wheel_tag(tag):
    files = {}
    for url, text in tag.urls.items():
        filename = unescape_url(_strip_credentials(url).rpartition("/")[2])
        parse_wheel_name(filename)
        sha256 = _parse_sha256(tag.name, filename, text)
        file = files.setdefault(filename, struct(sha256 = sha256, urls = []))
        if file.sha256 != sha256:
            fail("pin %r assigns %s two hashes, %s and %s; mirrors must serve the same file" % (tag.name, filename, file.sha256, sha256))
        file.urls.append(url.partition("#")[0])
    return files

def _declare_downloads(tag, files):
    """Returns a dict from each file name to the label of its download and to its URL."""
    targets = {}
    for filename, file in files.items():
        download = "%s.%s" % (tag.name, filename.replace("+", "_").replace("!", "_").removesuffix(".whl"))
        http_file(
            name = download,
            urls = file.urls,
            sha256 = file.sha256,
            downloaded_file_path = filename,
            auth_patterns = tag.auth_patterns,
            netrc = tag.netrc,
        )
        targets[filename] = ["@%s//file" % download, _strip_credentials(file.urls[0])]
    return targets

def _declare_wheel(tag, files):
    wheel_repository(name = tag.name, pin = tag.name, files = _declare_downloads(tag, files))

def _read_project_tag(ctx, tag):
    upstreams = [wheel["upstream"] for package in read_project_lock(ctx, tag.lock)["packages"] for wheel in package["wheels"]]
    return struct(
        files = {upstream["filename"]: struct(sha256 = upstream["sha256"], urls = [upstream["url"]]) for upstream in upstreams if "url" in upstream},
        hub = str(tag.hub).partition("//")[0] if tag.hub else "",
        lock = tag.lock,
    )

def _declare_project(tag, project):
    project_repository(name = tag.name, pin = tag.name, lock = project.lock, hub = project.hub, downloads = _declare_downloads(tag, project.files))

def _read_source_tag(tag):
    # rewheel checks the whole pin later. These are the values that reach git or the file system before then.
    for path in tag.files.keys() + ([tag.manifest] if tag.manifest else []):
        if any([component in ("", ".", "..") for component in path.split("/")]) or "\\" in path or ":" in path:
            fail("pin %r: %r is not a path inside the checkout, such as pkg/module.py" % (tag.name, path))
    commit = tag.commit.lower()
    if (commit or tag.remote) and (len(commit) not in (40, 64) or not contains_only(commit, _HEX)):
        fail("pin %r: commit is %r, expected a full commit id, as git rev-parse prints it" % (tag.name, tag.commit))
    table = {
        "base_commit": tag.base_commit.lower(),
        "commit": commit,
        "files": {path: _parse_sha256(tag.name, path, text) for path, text in tag.files.items()},
        "manifest": tag.manifest,
        "manifest_contents": tag.manifest_contents,
        "remote": _strip_credentials(tag.remote),
        "strip_prefix": tag.strip_prefix,
    }
    return {
        "archive_prefix": tag.archive_prefix,
        "path": tag.path,
        "remote": tag.remote,
        "sha256": _parse_sha256(tag.name, "the archive", tag.sha256) if tag.urls else "",
        "table": json.encode({key: value for key, value in table.items() if value}),
        "urls": tag.urls,
    }

def _declare_source(tag, attributes):
    source_repository(name = tag.name, pin = tag.name, auth_patterns = tag.auth_patterns, netrc = tag.netrc, **attributes)

def declare_wheel_pin(name, urls):
    """Declares the repositories of a `pins.wheel` from another module extension, one that computes its URLs.

    Args:
        name: The repository's name.
        urls: Maps each wheel's URL to its SHA-256.
    """
    tag = struct(name = name, urls = urls, auth_patterns = {}, netrc = "")
    _declare_wheel(tag, _read_wheel_tag(tag))

def pins_impl(ctx):
    """Declares every module's pins.

    Args:
        ctx: The module extension's context.

    Returns:
        The extension's metadata.
    """
    first_by_name, is_dev_by_name = {}, {}
    for module in ctx.modules:  # The root module comes first.
        for tags, read, declare in [
            (module.tags.wheel, _read_wheel_tag, _declare_wheel),
            (module.tags.source, _read_source_tag, _declare_source),
            (module.tags.project, lambda tag: _read_project_tag(ctx, tag), _declare_project),
        ]:
            for tag in tags:
                pin, first = read(tag), first_by_name.get(tag.name)
                if module.is_root:
                    is_dev_by_name[tag.name] = is_dev_by_name.get(tag.name, True) and ctx.is_dev_dependency(tag)
                if not first:
                    first_by_name[tag.name] = struct(module = module, pin = pin)
                    declare(tag, pin)
                elif first.pin != pin and (module.is_root or not first.module.is_root):
                    fail("pin %r is declared differently by module %r and by module %r; rename one, or override both with a pin in the root module" %
                         (tag.name, first.module.name, module.name))
    return ctx.extension_metadata(
        reproducible = True,
        root_module_direct_deps = [name for name, is_dev in is_dev_by_name.items() if not is_dev],
        root_module_direct_dev_deps = [name for name, is_dev in is_dev_by_name.items() if is_dev],
    )
