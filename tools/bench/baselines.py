"""Baseline implementations that use Python's standard library. Usage: baselines.py FUNCTION ARGUMENT..."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO


def _copy_and_hash(source: IO[bytes], sink: IO[bytes] | None = None) -> bytes:
    digest = hashlib.sha256()
    while chunk := source.read(1 << 20):
        digest.update(chunk)
        if sink:
            sink.write(chunk)
    return digest.digest()


def _hash_file(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return _copy_and_hash(file).hex()


def format_record_hash(digest: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _read_record(wheel: zipfile.ZipFile) -> tuple[str, dict[str, list[str]]]:
    name = next(name for name in wheel.namelist() if name.endswith(".dist-info/RECORD") and name.count("/") == 1)
    return name, {row[0]: row for row in csv.reader(wheel.read(name).decode().splitlines()) if row[1]}


def _check_member(wheel: zipfile.ZipFile, row: list[str], sink: IO[bytes] | None = None) -> None:
    with wheel.open(row[0]) as member:
        if format_record_hash(_copy_and_hash(member, sink)) != row[1]:
            sys.exit(f"{row[0]} does not match RECORD")


def verify_wheel(path: str) -> None:
    with zipfile.ZipFile(path) as wheel:
        for row in _read_record(wheel)[1].values():
            _check_member(wheel, row)


def replace_member(path: str, expected_sha256: str, member: str, new_file: str) -> None:
    """Performs rewheel's checks, and stores the members: zipfile cannot copy them, and compressing is far slower."""
    if _hash_file(path) != expected_sha256:
        sys.exit(f"{path} does not have the SHA-256 {expected_sha256}")
    output, contents = Path("out", Path(path).name), Path(new_file).read_bytes()
    with output.open("wb") as file:
        with zipfile.ZipFile(path) as wheel, zipfile.ZipFile(file, "w") as patched:
            record, rows = _read_record(wheel)
            _check_member(wheel, rows.pop(member))
            for row in rows.values():
                with patched.open(row[0], "w") as sink:
                    _check_member(wheel, row, sink)
            patched.writestr(member, contents)
            text = io.StringIO()
            new_row = [member, format_record_hash(hashlib.sha256(contents).digest()), str(len(contents))]
            csv.writer(text).writerows([*rows.values(), new_row, [record, "", ""]])
            patched.writestr(record, text.getvalue())
        file.flush()
        os.fsync(file.fileno())
    print(_hash_file(output))


def edit_libraries(path: str, *command: str) -> None:
    """Unpacks the wheel, runs `command` with its libraries as further arguments, and packs it."""
    subprocess.run(["wheel", "unpack", "--dest", "out/tree", path], check=True)
    tree = next(Path("out/tree").iterdir())
    subprocess.run([*command, *tree.rglob("*.so")], check=True)
    subprocess.run(["wheel", "pack", "--dest-dir", "out", tree], check=True)


def append_to_sdist(path: str, file: str) -> None:
    with tarfile.open(path) as old, tarfile.open(Path("out", Path(path).name), "w:gz", compresslevel=6) as new:
        for member in old:
            new.addfile(member, old.extractfile(member))
        new.add(file, f"{Path(path).name.removesuffix('.tar.gz')}/{file}")


if __name__ == "__main__":
    functions: list[Callable[..., None]] = [verify_wheel, replace_member, edit_libraries, append_to_sdist]
    {function.__name__: function for function in functions}[sys.argv[1]](*sys.argv[2:])
