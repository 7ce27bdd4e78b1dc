"""Packs installed pure-Python distributions, and their dependencies, into wheels: repack.py DIR NAME..."""

import sys
import zipfile
from importlib.metadata import distribution

from packaging.requirements import Requirement

directory, pending = sys.argv[1], sys.argv[2:]
while pending:
    installed = distribution(pending.pop())
    stem = f"{installed.name.replace('-', '_')}-{installed.version}"
    root = installed.locate_file("")
    # Some are installed as eggs, whose list of files is incomplete, so copy whole packages.
    packages = {file.parts[0] for file in installed.files if file.suffix == ".py" and file.parts[0] != ".."}
    files = {
        str(path.relative_to(root)): path.read_bytes()
        for package in packages
        for path in (root / package).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    files[f"{stem}.dist-info/METADATA"] = installed.read_text("METADATA") or installed.read_text("PKG-INFO")
    files[f"{stem}.dist-info/entry_points.txt"] = installed.read_text("entry_points.txt") or ""
    files[f"{stem}.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{stem}.dist-info/RECORD"] = "".join(f'"{name}",,\n' for name in [*files, f"{stem}.dist-info/RECORD"])
    with zipfile.ZipFile(f"{directory}/{stem}-py3-none-any.whl", "w") as wheel:
        for name, contents in files.items():
            wheel.writestr(name, contents)
    required = map(Requirement, installed.requires or [])
    pending += [r.name for r in required if r.marker is None or r.marker.evaluate({"extra": ""})]
