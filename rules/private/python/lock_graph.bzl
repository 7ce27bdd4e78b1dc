"""Reads the dependency graph of a lock file."""

load("//rules/private:wheel_name.bzl", "normalize_distribution")

visibility("//...")

def _split_lines(text):
    # Bazel reads bytes. Names are ASCII, so UTF-16 differs only in its NUL bytes and its byte order mark.
    bom_length = len([byte for byte in text[:3].elems() if byte > "~"])
    lines = [line.strip() for line in text[bom_length:].replace("\0", "").splitlines()]
    return [line for line in lines if line]

def parse_requirement_name(requirement):
    """Returns the normalized name that a requirement starts with, or None.

    Args:
        requirement: A PEP 508 requirement.

    Returns:
        A string or None.
    """
    for separator in "\t[(<>=!~@;,\\".elems():
        requirement = requirement.replace(separator, " ")
    return normalize_distribution(requirement.strip().partition(" ")[0])

def _parse_via_comments(lines):
    edges, package, is_continued, in_via_list = [], None, False, False
    for line in lines:
        requirement, _, comment = (" " + line.replace("\t", " ")).partition(" #")
        if requirement and not is_continued:
            package = parse_requirement_name(requirement)
        is_continued = requirement.endswith("\\")

        # One line has "# via a, b", or "# via" precedes one indented comment for each dependent.
        in_via_list = in_via_list and comment.startswith("  ")
        keyword, _, dependents = comment.strip().partition(" ")
        if in_via_list:
            edges.append((parse_requirement_name(comment), package))
        elif keyword == "via":
            in_via_list = True
            edges += [(parse_requirement_name(dependent), package) for dependent in dependents.split(",")]
    return edges

def _parse_name_values(text, label):
    """Returns the normalized value of each key `name` in a TOML line that has no spaces."""
    names = []
    for rest in ("," + text).replace("{", ",").split(",name=")[1:]:
        name = rest.count('"') > 1 and normalize_distribution(rest.split('"')[1])
        names.append(name or fail("%s has an invalid package name in %r; regenerate it with `uv lock`" % (label, text[:200])))
    return names

def _parse_uv_lock(lines, label):
    # A TOML formatter may change the spaces, the quotes and the order of keys.
    lines = [line.partition("#")[0].replace(" ", "").replace("\t", "").replace("'", '"') for line in lines]
    packages, table, has_version = [], None, False
    for line in lines:
        if line.startswith("[") and line.endswith("]"):
            table = line
            if table == "[[package]]":
                packages.append(struct(names = [], dependencies = []))
        elif not table:
            has_version = has_version or line.startswith("version=")
        elif table == "[[package]]" and line.startswith("name="):
            packages[-1].names.extend(_parse_name_values(line, label))
        elif packages and table in ("[[package]]", "[package.optional-dependencies]"):
            packages[-1].dependencies.extend(_parse_name_values(line, label))
    if not has_version:
        fail("%s is neither a uv.lock nor a requirements file; set `lock` to the requirements file that `pip.parse` reads" % label)
    return [(name, dependency) for package in packages for name in package.names for dependency in package.dependencies]

def parse_edges(text, label):
    """Parses a `uv.lock`, or a requirements file with `# via` comments.

    Args:
        text: The file's contents.
        label: The file, for error messages.

    Returns:
        A list of (dependent, dependency) pairs, with names normalized as `my_name`.
    """
    lines = _split_lines(text)
    is_toml = any([line.startswith("[[") for line in lines])
    edges = _parse_uv_lock(lines, label) if is_toml else _parse_via_comments(lines)
    return [(dependent, dependency) for dependent, dependency in edges if dependent and dependency]

def list_reachable(successors, roots):
    """Traverses a graph, which may have cycles.

    Args:
        successors: A dict from a node to a sequence of the nodes that its edges lead to.
        roots: The nodes to start from.

    Returns:
        A dict whose keys are `roots` and the nodes that they reach.
    """
    reachable, pending = {}, roots
    for _ in range(len(successors) + 1):  # No path is longer.
        visited = {node: None for node in pending if node not in reachable}
        if not visited:
            break
        reachable |= visited
        pending = [successor for node in visited for successor in successors.get(node, [])]
    return reachable

def find_reachable(edges, targets):
    """Computes which targets each package depends on, directly or indirectly.

    Args:
        edges: A list of (dependent, dependency) pairs. It may have cycles.
        targets: Package names. Each reaches itself.

    Returns:
        A dict from a package to a non-empty subset of `targets`, in their order.
    """
    dependents, reachable = {}, {}
    for dependent, dependency in edges:
        dependents.setdefault(dependency, []).append(dependent)
    for target in targets:
        for package in list_reachable(dependents, [target]):
            reachable.setdefault(package, []).append(target)
    return reachable
