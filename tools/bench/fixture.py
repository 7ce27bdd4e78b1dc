"""A wheel of the corpus, and the other inputs that jobs derive from it."""

import difflib
import io
import subprocess
import tarfile
import zipfile
from functools import cached_property
from pathlib import Path

from bench.measure import measure_wall_time


def hash_file(path: Path) -> str:
    return subprocess.check_output(["openssl", "sha256", "-r", path], text=True).split()[0]


class Fixture:
    def __init__(self, wheel: Path, temp_directory: Path) -> None:
        self.wheel, self.temp_directory = wheel, temp_directory
        self.name, self.version, self.python_tag = wheel.name.split("-")[:3]
        self.is_native = not wheel.name.endswith("-any.whl")
        self.sha256 = hash_file(wheel)
        with zipfile.ZipFile(wheel) as archive:
            sources = [member for member in archive.infolist() if member.filename.endswith(".py")]
            self.member = max(sources, key=lambda member: member.file_size).filename
            self.member_count = len(archive.infolist())
            self.text = archive.read(self.member).decode()
        self.write_file(self.member, self.text + "# patched\n")
        self.write_patch("# patched")

    def write_file(self, name: str, text: str) -> Path:
        path = self.temp_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def write_patch(self, new_line: str) -> None:
        lines = self.text.splitlines(keepends=True)
        diff = difflib.unified_diff(lines, [new_line + "\n", *lines], "a/" + self.member, "b/" + self.member)
        self.write_file("fix.patch", "".join(diff))

    @cached_property
    def patched(self) -> Path:
        flags = ["--patch", "fix.patch", "--local-version", "p1", "--output-dir", "patched"]
        measure_wall_time(["rewheel", "apply", self.wheel, *flags], self.temp_directory, self.temp_directory / "cache")
        return next(self.temp_directory.glob("patched/*.whl"))

    @cached_property
    def key(self) -> Path:
        measure_wall_time(["openssl", "genpkey", "-algorithm", "ed25519", "-out", "key.pem"], self.temp_directory)
        return self.temp_directory / "key.pem"

    @cached_property
    def sdist(self) -> Path:
        """The wheel's Python files and headers, as an sdist."""
        root = f"{self.name}-{self.version}"
        files = {"PKG-INFO": f"Metadata-Version: 2.2\nName: {self.name}\nVersion: {self.version}\n".encode()}
        with zipfile.ZipFile(self.wheel) as archive:
            files |= {name: archive.read(name) for name in archive.namelist() if name.endswith((".py", ".h"))}
        path = self.temp_directory / f"{root}.tar.gz"
        with tarfile.open(path, "w:gz", compresslevel=6) as tar:
            for name, contents in files.items():
                header = tarfile.TarInfo(f"{root}/{name}")
                header.size = len(contents)
                tar.addfile(header, io.BytesIO(contents))
        return path

    def write_project(self) -> None:
        self.write_file("project/src/demo.py", "")
        self.write_file(
            "project/pyproject.toml", '[project]\nname = "demo"\nversion = "1.0"\ndependencies = ["numpy"]\n'
        )
