"""Represents a Python library as a graph of packages, each without its dependencies.

Removing a package from a depset would flatten the transitive closure for each target. Instead, an
aspect splits the graph into packages once, and each target merges those that it needs.
"""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_python//python:py_info.bzl", "PyInfo")
load("//rules/private:wheel_name.bzl", "normalize_distribution")
load(":propagation.bzl", "make_predicate_arguments")
load(":py_info.bzl", "HAS_VENVS", "get_transitive_values", "make_py_info", "merge_transitive_values")
load(":venv.bzl", "find_namespaces", "split_links")

visibility("//...")

PackagesInfo = provider(
    doc = "A Python library, split into packages. The key of a locked distribution is its name, and that of any other target is its Label.",
    fields = {
        "dropped": "list of the keys that a hub removed from `packages`.",
        "edges": "depset of pairs: a key, and a tuple of the keys that it depends on directly.",
        "has_split_links": "bool: whether a package's links differ from those in the library's own `PyInfo`.",
        "packages": "dict from the key of each target that has files to the result of `make_package`.",
        "roots": "list of the keys that all others are reached from.",
    },
)

def make_package(py_info, runfiles, distribution = None, links = []):
    """Describes a target without its dependencies.

    Args:
        py_info: Its own `PyInfo`.
        runfiles: Its own runfiles.
        distribution: The result of `make_distribution`, if it is an installed wheel.
        links: The entries of `py_info.venv_symlinks`.

    Returns:
        A struct of the arguments, with `py_info` and `runfiles` as `transitive_values`.
    """
    return struct(distribution = distribution, links = links, transitive_values = get_transitive_values(py_info, runfiles))

def make_distribution(name, version, metadata = None, data = [], wheel = None, tree = None):
    """Describes an installed wheel.

    Args:
        name: Its name, normalized as `my_name`.
        version: Its version.
        metadata: The METADATA File, if rules_python installed it.
        data: Files that include its shared libraries, if rules_python installed it.
        wheel: The wheel File, if it is unpacked here.
        tree: The directory that it is unpacked into.

    Returns:
        A struct of the arguments.
    """
    return struct(data = data, metadata = metadata, name = name, tree = tree, version = version, wheel = wheel)

def list_distributions(graph):
    """Returns the distributions in a `PackagesInfo`."""
    return [package.distribution for package in graph.packages.values() if package.distribution]

def _split_package_links(package, shared):
    """Returns a package whose links to the directories in `shared` are split, or None if it has no such link."""
    if not [link for link in package.links if link.venv_path in shared]:
        return None
    links = split_links(package.links, shared)
    py_info, runfiles = merge_transitive_values([package.transitive_values], venv_symlinks = depset(links))
    return make_package(py_info, runfiles, package.distribution, links)

def split_graph_links(graph, shared):
    """Splits each package's links to shared directories into links to their contents.

    Args:
        graph: A `PackagesInfo`.
        shared: A dict whose keys are directories.

    Returns:
        A `PackagesInfo`.
    """
    split = {key: _split_package_links(package, shared) for key, package in graph.packages.items()}
    split = {key: package for key, package in split.items() if package}
    if not split:
        return graph
    return PackagesInfo(dropped = graph.dropped, edges = graph.edges, has_split_links = True, packages = graph.packages | split, roots = graph.roots)

def find_installed_distribution(label, files):
    """Finds the distribution that rules_python installed for a library.

    Args:
        label: The library's Label. Files of other repositories are ignored.
        files: A list of Files that includes those of its `data`.

    Returns:
        The result of `make_distribution`, or None.
    """
    for file in files:
        if file.basename == "METADATA" and file.dirname.endswith(".dist-info"):
            parent, _, directory = file.dirname.rpartition("/")
            if parent.endswith("/site-packages") and file.owner.workspace_name == label.workspace_name:
                name, _, version = directory.removesuffix(".dist-info").rpartition("-")
                return make_distribution(normalize_distribution(name), version, file, files)
    return None

def find_shared_libraries(distribution):
    """Returns the shared libraries that rules_python installed for a distribution, as Files by their paths in site-packages."""
    root = distribution.metadata.short_path.rsplit("/", 2)[0] + "/" if distribution.metadata else None
    return {
        file.short_path.removeprefix(root): file
        for file in distribution.data
        if file.extension == "so" or ".so." in file.basename
        # Python finds its extension modules by itself.
        if file.short_path.startswith(root) and ".cpython-" not in file.basename and ".abi3." not in file.basename
    }

def _get_direct_providers(target, ctx):
    """Returns a `py_library`'s `PyInfo` and runfiles without those of its `deps`, or two Nones if they are empty."""
    attr = ctx.rule.attr
    dep_labels = [dep.label for dep in attr.deps]
    srcs = [file for src in attr.srcs if src.label not in dep_labels for file in src[DefaultInfo].files.to_list()]
    stubs = getattr(ctx.rule.files, "pyi_srcs", [])
    if not (srcs or stubs or attr.data or attr.imports):
        return None, None
    directory = [part for part in (ctx.label.workspace_name or ctx.workspace_name, ctx.label.package) if part]
    links = []
    if HAS_VENVS and getattr(attr, "experimental_venvs_site_packages", None):
        links = [link for link in target[PyInfo].venv_symlinks.to_list() if (link.link_to_path or "").startswith(directory[0] + "/")]
    py_info = make_py_info(
        imports = [] if links else [paths.normalize("/".join(directory + [path])) for path in attr.imports],
        transitive_original_sources = srcs,
        transitive_pyi_files = stubs,
        transitive_sources = srcs,
        uses_shared_libraries = target[PyInfo].uses_shared_libraries,
        venv_symlinks = links,
    )
    return py_info, ctx.runfiles(srcs + ctx.rule.files.data).merge_all([data[DefaultInfo].default_runfiles for data in attr.data])

def merge_graphs(graphs, key = None, package = None, has_split_links = False):
    """Returns the union of several `PackagesInfo`.

    Args:
        graphs: A list of `PackagesInfo`. Of two packages with one key, the later one is kept.
        key: The key of a target that depends on `graphs`, and becomes the only root.
        package: That target's package, if it has files.
        has_split_links: Whether that package's links were split.

    Returns:
        A `PackagesInfo`.
    """
    packages, roots, edges = {}, [], []
    for graph in graphs:
        packages |= graph.packages
        roots += graph.roots
        edges.append(graph.edges)
        has_split_links = has_split_links or graph.has_split_links
    if package:
        packages[key] = package
    return PackagesInfo(
        dropped = [],
        edges = depset([(key, tuple(roots))] if key and roots else None, transitive = edges),
        has_split_links = has_split_links,
        packages = packages,
        roots = [key] if key else roots,
    )

def _make_graph(label, graphs, py_info, runfiles, data):
    """Returns the `PackagesInfo` of a library, from its own providers and `data` Files, and its dependencies' `graphs`."""
    distribution = find_installed_distribution(label, data)
    links = py_info.venv_symlinks.to_list() if HAS_VENVS and distribution else []
    package = make_package(py_info, runfiles, distribution, links)

    # A patched wheel may share a namespace with this package, although neither depends on the other.
    split = links and _split_package_links(package, find_namespaces(links))
    return merge_graphs(graphs, distribution.name if distribution else label, split or package, bool(split))

def get_graph(library):
    """Splits a Python library into packages.

    Args:
        library: A Target with `PyInfo`, from an attribute that has the `collect_packages` aspect.

    Returns:
        A `PackagesInfo`.
    """
    if PackagesInfo in library:
        return library[PackagesInfo]

    # _needs_aspect excluded it, so it has no dependencies.
    runfiles = library[DefaultInfo].default_runfiles
    return _make_graph(library.label, [], library[PyInfo], runfiles, runfiles.files.to_list())

def get_graphs(targets):
    """Returns the result of `get_graph` for each Python library among `targets`."""
    return [get_graph(target) for target in targets if PyInfo in target]

def _collect_packages_impl(target, ctx):
    if PackagesInfo in target or PyInfo not in target:
        return []
    attr = ctx.rule.attr
    deps = getattr(attr, "deps", [])
    graphs = get_graphs(deps)
    if not deps or ctx.rule.kind != "py_library":
        py_info, runfiles = target[PyInfo], target[DefaultInfo].default_runfiles
    elif len(attr.srcs) == 1 and attr.srcs[0].label == deps[0].label and not (attr.data or attr.imports):
        # From rules_python 2.3, one library has a wheel's files, and another has that one in both srcs and deps.
        return [merge_graphs(graphs, graphs[0].roots[0])]
    else:
        py_info, runfiles = _get_direct_providers(target, ctx)
        if not py_info:
            return [merge_graphs(graphs, ctx.label)]
    return [_make_graph(ctx.label, graphs, py_info, runfiles, getattr(ctx.rule.files, "data", []))]

def _needs_aspect(ctx):
    """Excludes the library that has only a wheel's files, because Bazel resolves each of those again for an aspect."""
    return ctx.rule.label.name != "srcs" or not any([tag.startswith("pypi_name=") for tag in ctx.rule.attr.tags.value])

collect_packages = aspect(implementation = _collect_packages_impl, attr_aspects = ["deps"], **make_predicate_arguments(_needs_aspect))
