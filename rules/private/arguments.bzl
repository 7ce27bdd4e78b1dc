"""Command lines for `rewheel` that serve both an action and a `run` or test target.

A command line is a list. Each item is a string, or a path argument from one of the functions here.
Paths are resolved later, since they differ between an action and a `run` target.
"""

visibility("//...")

def make_file_argument(prefix, file):
    """Returns the argument that concatenates `prefix`, such as `--patch=`, and a File's path."""
    return struct(prefix = prefix, file = file, workspace_path = None)

def make_workspace_argument(prefix, path):
    """Returns the argument that concatenates `prefix` and a path in the source tree. It requires `bazel run`."""
    return struct(prefix = prefix, file = None, workspace_path = path)

def get_argument_files(arguments):
    """Returns the Files that a command line references."""
    return [item.file for item in arguments if type(item) != "string" and item.file]
