"""Tests venv mode's links, for which the rules_python of hub_test.go is too old."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts", "unittest")

# buildifier: disable=bzl-visibility
load("//rules/private/python:venv.bzl", "find_namespaces", "find_overlap", "inherit_paths", "list_bytecode_paths", "make_tree_links", "split_links")

_ROOT = "spoke/site-packages/"

def _make_upstream_link(path, *children, kind = "LIB"):
    """Returns a link as rules_python makes it: to a file, or to a directory with the files `children`."""
    files = [struct(short_path = "../" + _ROOT + name) for name in [path + "/" + name for name in children] or [path]]
    return struct(kind = kind, venv_path = path, link_to_path = _ROOT + path, files = depset(files), package = "p", version = "1")

def _make_unpacked_links(*paths):
    return make_tree_links(paths, "tree", "main/tree", "my_lib", "//:lib")

def _inherit_test_impl(ctx):
    env = unittest.begin(ctx)
    links = [
        _make_upstream_link("lib", "__init__.py", "data/a.txt", "plugins/__init__.py", "plugins/own/__init__.py"),
        _make_upstream_link("lib.libs", "a.txt"),
        _make_upstream_link("lib-1.0.dist-info", "METADATA"),
        _make_upstream_link("acme/cloud", "a/__init__.py", "a/deep/b.py", "c.py"),
        _make_upstream_link("nvidia/__init__.py"),
        _make_upstream_link("nvidia/cu13", "include/a.h"),
        _make_upstream_link("tool", kind = "BIN"),
    ]
    others = ["lib.libs", "acme/cloud/a", "acme/cloud/c.py", "nvidia/__init__.py", "nvidia/cu13/include/a.h", ".data/scripts/tool"]
    paths, shared = inherit_paths(links, ["extra/space/new.py"], [])
    asserts.equals(env, ["lib"] + others, paths)
    asserts.equals(env, ["acme", "acme/cloud", "extra", "extra/space", "nvidia", "nvidia/cu13", "nvidia/cu13/include"], sorted(shared))

    paths, _ = inherit_paths(links, [], ["lib/plugins"])
    asserts.equals(env, ["lib/__init__.py", "lib/data", "lib/plugins/__init__.py", "lib/plugins/own"] + others, paths)
    return unittest.end(env)

def _retarget_test_impl(ctx):
    env = unittest.begin(ctx)
    asserts.equals(
        env,
        ["LIB a main/tree/a", "BIN x main/tree/bin/x", "INCLUDE x.h main/tree/include/my-lib/x.h", "DATA share main/tree/share"],
        [" ".join([link.kind, link.venv_path, link.link_to_path]) for link in _make_unpacked_links("a/b", "a", "a", ".data/scripts/x", ".data/headers/x.h", ".data/data/share")],
    )
    return unittest.end(env)

def _overlap_test_impl(ctx):
    env = unittest.begin(ctx)
    neighbor = _make_upstream_link("acme/cloud", "b/__init__.py")
    for unpacked_path, other, overlaps in [
        ("acme/cloud/a", neighbor, True),
        ("acme/cloud", neighbor, True),
        ("acme", neighbor, True),
        ("acme/cloudy", neighbor, False),
        ("LICENSE", _make_upstream_link("LICENSE"), False),
        ("acme/cloud", _make_upstream_link("acme/cloud", "b.py", kind = "DATA"), False),
    ]:
        asserts.equals(env, overlaps, find_overlap([other] + _make_unpacked_links(unpacked_path)) != None, unpacked_path)

    split = split_links([neighbor], {"acme": None, "acme/cloud": None})
    asserts.equals(env, [("acme/cloud/b", _ROOT + "acme/cloud/b")], [(link.venv_path, link.link_to_path) for link in split])
    asserts.equals(env, None, find_overlap(split + _make_unpacked_links("acme/cloud/a")))
    return unittest.end(env)

inherit_test = unittest.make(_inherit_test_impl)
overlap_test = unittest.make(_overlap_test_impl)
retarget_test = unittest.make(_retarget_test_impl)

def _namespaces_test_impl(ctx):
    env = unittest.begin(ctx)
    links = [
        _make_upstream_link("six.py"),
        _make_upstream_link("lib/__init__.py"),
        _make_upstream_link("lib/data", "a.txt"),
        _make_upstream_link("lib.libs/a.so"),
        _make_upstream_link("acme/cloud", "a/__init__.py", "a/deep/b.py"),
        _make_upstream_link("nvidia/__init__.py"),
        _make_upstream_link("nvidia/cu13", "include/a.h"),
    ]
    asserts.equals(env, ["acme", "acme/cloud", "nvidia", "nvidia/cu13", "nvidia/cu13/include"], sorted(find_namespaces(links)))
    return unittest.end(env)

namespaces_test = unittest.make(_namespaces_test_impl)

def _bytecode_test_impl(ctx):
    env = unittest.begin(ctx)
    actual = list_bytecode_paths(["six.py", "lib/a.py", "lib/data", ".data/scripts/tool.py"], "cpython-312")
    asserts.equals(env, ["__pycache__/six.cpython-312.pyc", "lib/__pycache__/a.cpython-312.pyc"], actual)
    return unittest.end(env)

bytecode_test = unittest.make(_bytecode_test_impl)

def _links_without_files_impl(_ctx):
    inherit_paths([struct(kind = "LIB", venv_path = "lib", link_to_path = _ROOT + "lib", package = "p", version = "1")], [], [])

links_without_files = rule(implementation = _links_without_files_impl, doc = "Inherits a link as rules_python 1.5 and 1.6 make it.")

def _old_rules_python_test_impl(ctx):
    env = analysistest.begin(ctx)
    asserts.expect_failure(env, "patched wheels require rules_python 1.7 or later")
    return analysistest.end(env)

old_rules_python_test = analysistest.make(_old_rules_python_test_impl, expect_failure = True)
