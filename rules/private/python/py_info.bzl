"""Constructs `PyInfo`, whose fields differ between versions of rules_python."""

load("@rules_python//python:py_info.bzl", "PyInfo")

visibility("//...")

_REQUIRED_FIELDS = {"transitive_sources": depset()}
_EMPTY = PyInfo(**_REQUIRED_FIELDS)
_DEPSET_FIELDS = [field for field in dir(_EMPTY) if type(getattr(_EMPTY, field)) == "depset"]
_TRANSITIVE_FIELDS = [field for field in _DEPSET_FIELDS if not field.startswith("direct_")]

HAS_VENVS = "venv_symlinks" in _DEPSET_FIELDS

# The exec tools toolchain type was added with precompilation.
HAS_EXEC_TOOLS = "transitive_pyc_files" in _DEPSET_FIELDS

def make_py_info(uses_shared_libraries = False, **lists):
    """Returns a `PyInfo` from lists, omitting the fields that this rules_python lacks."""
    return PyInfo(uses_shared_libraries = uses_shared_libraries, **{field: depset(lists.get(field)) for field in _TRANSITIVE_FIELDS})

def get_transitive_values(py_info, runfiles):
    """Returns what a dependent inherits from a library, as a list for `merge_transitive_values`."""
    return [runfiles, py_info.uses_shared_libraries] + [getattr(py_info, field) for field in _TRANSITIVE_FIELDS]

def merge_transitive_values(rows, **overrides):
    """Computes the providers of a library that inherits all of `rows`.

    Args:
        rows: A non-empty list of results of `get_transitive_values`.
        **overrides: Fields of `PyInfo` to replace.

    Returns:
        A `PyInfo` and runfiles.
    """

    # A hub does this for each package's closure, and zip is much faster than a loop for each field.
    columns = zip(*rows)
    fields = {field: depset(transitive = column) for field, column in zip(_TRANSITIVE_FIELDS, columns[2:]) if any(column)}
    py_info = PyInfo(uses_shared_libraries = any(columns[1]), **(_REQUIRED_FIELDS | fields | overrides))
    return py_info, columns[0][0].merge_all(columns[0][1:])
