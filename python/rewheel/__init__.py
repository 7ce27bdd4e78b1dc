"""The `rewheel` command, and a build backend that calls it: see `rewheel.backend`."""

from __future__ import annotations

import os
from importlib.metadata import distribution
from pathlib import Path


def find_binary() -> str:
    """Return the path of the command that was installed with this package."""
    # pip install --target moves the script into the target directory, and leaves RECORD as it was.
    candidates = list(Path(__file__).parent.parent.glob("bin/rewheel*"))
    # Otherwise RECORD lists its location under any install scheme; PATH may resolve to another release.
    candidates += [Path(str(file.locate())) for file in distribution("rewheel").files or []]
    for path in candidates:
        if path.name in ("rewheel", "rewheel.exe"):
            return os.path.normpath(path)
    raise FileNotFoundError("the rewheel package was installed without its command; reinstall it")
