"""Calls the hooks as a frontend would, in a project whose inner backend is minimal_backend.py."""

import os
import zipfile
from pathlib import Path

from rewheel import backend


def capture_error(hook, *args):
    try:
        hook(*args)
    except SystemExit as error:
        return str(error)
    raise AssertionError(f"{hook.__name__} succeeded")


profile = {"profile.cuda": "12.4", "jobs": "2"}
assert backend.get_requires_for_build_wheel() == ["listed", "compiler"]
assert backend.get_requires_for_build_sdist() == ["listed"]
assert backend.get_requires_for_build_editable({"py-only": "true"}) == []

prepared = Path("meta", backend.prepare_metadata_for_build_wheel("meta", profile))
assert prepared.name == "demo-1.0+cu12.dist-info"
assert "another profile" in capture_error(backend.build_wheel, "dist", {"profile.cuda": "13.0"}, str(prepared))
assert "another profile" in capture_error(backend.build_wheel, "dist", {"profile.cuda": "12.8"}, str(prepared))
assert "another profile" in capture_error(backend.build_editable, "dist", {"py-only": "true"}, str(prepared))
assert not Path("dist").exists()

wheel = backend.build_wheel("dist", profile, str(prepared))
assert os.listdir("dist") == [wheel] == ["demo-1.0+cu12-py3-none-any.whl"]
assert zipfile.ZipFile(Path("dist", wheel)).read(f"{prepared.name}/METADATA") == (prepared / "METADATA").read_bytes()
assert Path("builds.log").read_text() == "1.0+cu12 {'jobs': '2'}\n", "expected one build for both hooks"
assert "DEMO_VERSION" not in os.environ

assert "py-only=true" in capture_error(backend.build_editable, "dist")
assert "not to an sdist" in capture_error(backend.build_sdist, "dist", profile)
assert "does not match the pattern" in capture_error(backend.build_wheel, "dist", {"profile.cuda": "12"})
