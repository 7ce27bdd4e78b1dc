"""Links for rules_python's venv mode.

Where two packages' links overlap, rules_python links their Files one by one. An unpacked wheel is a
single directory, so its files would be dropped. These functions prevent such overlaps.

A path is relative to site-packages, or starts with one of `_PREFIXES`, as in tools/internal/bazel.
"""

visibility("//...")

_PREFIXES = {"BIN": ".data/scripts/", "DATA": ".data/data/", "INCLUDE": ".data/headers/", "LIB": ""}

# It has an __init__.py in each of the many wheels that install into it.
_SHARED_PACKAGE = "nvidia"

def _list_path_prefixes(path):
    parts = path.split("/")
    return ["/".join(parts[:i + 1]) for i in range(len(parts))]

def _make_link(kind, venv_path, link_to_path, files, package = None, version = None, **extra_fields):
    # Has the fields of VenvSymlinkEntry, which is not public before rules_python 2.2.
    return struct(kind = kind, venv_path = venv_path, link_to_path = link_to_path, link_to_file = None, files = depset(files), package = package, version = version, **extra_fields)

def _get_files_by_path(link):
    """Returns the Files under one of rules_python's links, by their paths in the environment."""
    if not hasattr(link, "files"):
        fail("with venvs_site_packages, patched wheels require rules_python 1.7 or later; upgrade it, or set " +
             "--@rules_python//python/config_settings:venvs_site_packages=no")
    start = "../" + link.link_to_path
    return {link.venv_path + file.short_path.removeprefix(start): file for file in link.files.to_list() if file.short_path.startswith(start)}

def _is_directory(link):
    return any([path != link.venv_path for path in _get_files_by_path(link)])

def _group_files(link, shared):
    """Groups a link's Files under the highest paths that are not shared directories."""
    groups = {}
    for path, file in _get_files_by_path(link).items():
        groups.setdefault([part for part in _list_path_prefixes(path) if part == path or part not in shared][0], []).append(file)
    return groups

def split_links(links, shared):
    """Returns rules_python's links, with each one to a shared directory split into links to what is in it.

    Args:
        links: Entries of `PyInfo.venv_symlinks`.
        shared: A dict whose keys are directories.

    Returns:
        A list of entries.
    """
    result = []
    for link in links:
        groups = _group_files(link, shared) if link.kind == "LIB" and link.venv_path in shared else None
        result += [
            _make_link("LIB", path, link.link_to_path + path.removeprefix(link.venv_path), files, link.package, link.version)
            for path, files in groups.items()
        ] if groups else [link]
    return result

def _find_namespaces(links, declared):
    """Returns the directories with no package at or above them, into which any wheel may install."""
    files = {path: None for link in links if link.kind == "LIB" for path in _get_files_by_path(link)}
    namespaces = {}
    for directory in {path.rpartition("/")[0]: None for path in files.keys() + declared}:
        for ancestor in _list_path_prefixes(directory) if _is_importable(directory.partition("/")[0]) else []:
            if ancestor != _SHARED_PACKAGE and ancestor + "/__init__.py" in files:
                break
            namespaces[ancestor] = None
    return namespaces

def _is_importable(name):
    return name and "." not in name and "-" not in name

def find_namespaces(links):
    """Finds an unpatched package's namespaces, without listing the files of its regular packages.

    Args:
        links: Its entries of `PyInfo.venv_symlinks`.

    Returns:
        A dict whose keys are directories.
    """

    # rules_python links no top-level namespace whole.
    nested = {link.venv_path: link for link in links if "/" in link.venv_path and link.kind == "LIB" and hasattr(link, "files")}
    tops = {path.partition("/")[0]: None for path in nested}
    tops = [top for top in tops if _is_importable(top) and (top == _SHARED_PACKAGE or top + "/__init__.py" not in nested)]
    return _find_namespaces([link for path, link in nested.items() if path.partition("/")[0] in tops], []) if tops else {}

def list_bytecode_paths(paths, cache_tag):
    """Returns the paths of the bytecode for the modules among `paths`. Python looks for it beside a link, and not beside its target."""
    modules = [path.removesuffix(".py").rpartition("/") for path in paths if path.endswith(".py") and not path.startswith(".data/")]
    return ["%s%s__pycache__/%s.%s.pyc" % (directory, slash, name, cache_tag) for directory, slash, name in modules]

def inherit_paths(links, declared, shared_folders):
    """Computes which paths of a patched wheel to link, from upstream's links.

    Args:
        links: Upstream's entries of `PyInfo.venv_symlinks`.
        declared: More paths that will be linked.
        shared_folders: User-declared directories that other packages install into.

    Returns:
        The paths, and a dict whose keys are the directories that no package may link whole.
    """
    links = [link for link in links if not link.venv_path.partition("/")[0].endswith(".dist-info")]
    shared = {directory: None for path in shared_folders for directory in _list_path_prefixes(path)} | _find_namespaces(links, declared)
    return [_PREFIXES[link.kind] + link.venv_path for link in split_links(links, shared)], shared

def make_tree_links(paths, tree, tree_path, distribution, owner):
    """Returns the entries of `PyInfo.venv_symlinks` that link paths to an unpacked wheel.

    Args:
        paths: The paths to link. One at or under another is omitted.
        tree: The directory that holds the wheel.
        tree_path: Its path from the top of the runfiles.
        distribution: The wheel's name, normalized as `my_name`.
        owner: The Label that identifies the wheel in error messages.

    Returns:
        A list of entries.
    """
    directories = {"BIN": "bin/", "DATA": "", "INCLUDE": "include/%s/" % distribution.replace("_", "-"), "LIB": ""}
    paths = {path: None for path in paths}
    links = []
    for path in paths:
        if not any([ancestor in paths for ancestor in _list_path_prefixes(path)[:-1]]):
            kind = [kind for kind, prefix in _PREFIXES.items() if path.startswith(prefix)][0]
            name = path.removeprefix(_PREFIXES[kind])
            links.append(_make_link(kind, name, tree_path + "/" + directories[kind] + name, [tree], unpacked_for = owner))
    return links

def find_overlap(links):
    """Finds a link to an unpacked wheel that rules_python would drop.

    Args:
        links: All entries of a binary's `PyInfo.venv_symlinks`.

    Returns:
        That link and the one that it overlaps, or None.
    """
    tops = {link.venv_path.partition("/")[0]: None for link in links if hasattr(link, "unpacked_for")}
    by_path = {}
    for link in [link for link in links if link.venv_path.partition("/")[0] in tops] if tops else []:
        by_path.setdefault(_PREFIXES[link.kind] + link.venv_path, []).append(link)
    for path, path_links in by_path.items():
        for link in path_links:
            for other in [other for ancestor in _list_path_prefixes(path) for other in by_path.get(ancestor, []) if other != link]:
                first, second = (link, other) if hasattr(link, "unpacked_for") else (other, link)

                # Of two files at the same path, an installer also keeps only one.
                same_file = link.venv_path == other.venv_path and not hasattr(second, "unpacked_for") and not _is_directory(second)
                if hasattr(first, "unpacked_for") and not same_file and not path.endswith("/__init__.py" if link.venv_path == other.venv_path else "/"):
                    return first, second
    return None
