"""Substitutes patched packages for upstream's in a library's dependency graph."""

load("//rules/private:conditions.bzl", "match_glob")
load(":lock_graph.bzl", "list_reachable", "parse_requirement_name")
load(":packages.bzl", "PackagesInfo", "merge_graphs")

visibility("//...")

def _match_name(pattern, name):
    pattern = "_".join([word for word in pattern.strip().lower().replace("-", "_").replace(".", "_").split("_") if word])
    return match_glob(pattern, name) if "*" in pattern else pattern == name

def _is_dropped(requirement_edits, name):
    """Returns whether a wheel certainly has no requirement on a distribution any more.

    Analysis cannot read upstream's requirements, so only a name or glob is known to match all of them.
    """
    has_upstream, added = True, []
    for edit in requirement_edits:
        if any([_match_name(pattern, name) for pattern in edit.drop_requires]):
            has_upstream, added = False, []
        added = [requirement for requirement in added if requirement not in edit.drop_requires]
        added += [requirement for requirement in edit.requires if parse_requirement_name(requirement) == name]
    return not has_upstream and not added

def _list_dropped(graph, roots, entries):
    """Returns the keys of the packages that only dropped requirements lead to."""
    deps_by_key = {}
    for key, deps in graph.edges.to_list():
        deps_by_key[key] = deps_by_key.get(key, ()) + deps
    for name, entry in entries.items():
        kept = [key for key in deps_by_key.get(name, []) if type(key) != "string" or not _is_dropped(entry.requirement_edits, key)]
        deps_by_key[name] = kept + (entry.added.roots if entry.added else [])
    reachable = list_reachable(deps_by_key, roots)
    return [key for key in graph.packages if key not in reachable]

def _check_upstream_allowed(package, name, hub):
    if name not in hub.reachable:
        fail(("{package} depends on {name}, which the patched_hub replaces, but the dependency graph in `lock` has no path from {package} to {name}. " +
              "Regenerate the lock with its `# via` comments or, for a dependency that the lock cannot know, such as one in a replacement's `deps`, " +
              "add to the patched_hub:\n    extra_deps = {{\"{package}\": [\"{name}\"]}},").format(package = package, name = name))
    if name not in hub.allow_upstream:
        fail(("{package} would get the unpatched {name}, because its entry in the patched_hub's `conditions` does not match this configuration. " +
              "Change the configuration or the condition or, to use upstream's here, add to the patched_hub:\n    allow_upstream = [\"{name}\"],")
            .format(package = package, name = name))

SUBSTITUTION_ATTRIBUTES = {
    "allow_upstream": attr.string_list(doc = "As in `patched_hub`."),
    "reachable": attr.string_list(doc = "The replaced packages that this target can reach, according to the lock."),
    "replaced": attr.string_list(doc = "All of the hub's replaced packages."),
}

def substitute_packages(package, graph, entries, hub):
    """Substitutes patched packages for upstream's, with the dependencies that they add and without those that they drop.

    It fails if a replaced package would remain upstream's.

    Args:
        package: The name of the package that `graph` belongs to, for error messages.
        graph: A `PackagesInfo`.
        entries: A dict from each reachable package whose condition matches to a struct: the patched `package`,
            the `PackagesInfo` of its `added` dependencies or None, its `requirement_edits`, and whether it `has_drops`.
        hub: The values of `SUBSTITUTION_ATTRIBUTES`.

    Returns:
        A `PackagesInfo`, or None if the graph has no package of `entries`.
    """
    roots, used = graph.roots, {}
    for _ in entries:  # An added dependency may be replaced in turn.
        found = {name: entry for name, entry in entries.items() if name in graph.packages and name not in used}
        used |= found
        added = [merge_graphs([entry.added], name) for name, entry in found.items() if entry.added]
        if not added:
            break
        graph = merge_graphs([graph] + added)

    packages = dict(graph.packages)
    dropped = _list_dropped(graph, roots, used) if [entry for entry in used.values() if entry.has_drops] else []
    for key in dropped:
        packages.pop(key)
    for name in hub.replaced:
        if name in packages:
            if name in used:
                packages[name] = used[name].package
            elif not packages[name].distribution.tree:
                _check_upstream_allowed(package, name, hub)
    if not used:
        return None
    return PackagesInfo(dropped = dropped, edges = graph.edges, has_split_links = graph.has_split_links, packages = packages, roots = roots)
