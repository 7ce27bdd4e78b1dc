"""A Bazel module that uses the rules with a prebuilt binary, and runs its own Bazel server."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.fixture import Fixture
from bench.measure import measure_wall_time

CHECKOUT = Path(__file__).resolve().parents[2]
# The first package absorbs the cost of starting the server and loading the rules. Its times are discarded.
WARM_UP = "warm_up"
# Seconds by step.
Times = dict[str, float]

MODULE = """
bazel_dep(name = "rules_rewheel")
local_path_override(module_name = "rules_rewheel", path = {checkout})
register_toolchains("//tool:toolchain")
"""
TOOL = """
load("@rules_rewheel//rules:defs.bzl", "rewheel_toolchain")
rewheel_toolchain(name = "built", rewheel = "rewheel")
toolchain(name = "toolchain", toolchain = ":built", toolchain_type = "@rules_rewheel//rules:toolchain_type")
"""


class Module:
    def __init__(self, directory: Path, version: str) -> None:
        self.root, self.disk_cache = directory / "module", directory / "cache"
        self.startup = [
            "env",
            f"USE_BAZEL_VERSION={version}",
            str(CHECKOUT / "tools/bazelw"),
            f"--output_base={directory}/out",
        ]
        self.append_file("MODULE.bazel", MODULE.format(checkout=json.dumps(str(CHECKOUT))))
        self.append_file("BUILD.bazel", "")
        self.append_file(".bazelrc", "common --repository_cache=\n")
        self.append_file("tool/BUILD.bazel", TOOL)
        shutil.copy(CHECKOUT / ".build/bin/rewheel", self.root / "tool")

    def append_file(self, name: str, text: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)

    def add_packages(self, wheels: dict[str, Path]) -> dict[str, Fixture]:
        """Creates a package with the wheel and a patch for WARM_UP, then for each of `wheels`."""
        smallest = min(wheels.values(), key=lambda wheel: wheel.stat().st_size)
        fixtures = {name: Fixture(wheel, self.root / name) for name, wheel in ({WARM_UP: smallest} | wheels).items()}
        for fixture in fixtures.values():
            os.link(fixture.wheel, fixture.temp_directory / fixture.wheel.name)
        return fixtures

    def time_command(self, command: str, *arguments: str, cached: bool = False) -> float:
        os.sync()
        return measure_wall_time(
            [*self.startup, command, f"--disk_cache={self.disk_cache if cached else ''}", *arguments], self.root
        )


@contextmanager
def create_module(work_directory: Path, version: str) -> Iterator[Module]:
    with tempfile.TemporaryDirectory(dir=work_directory) as directory:
        module = Module(Path(directory), version)
        try:
            yield module
        finally:
            measure_wall_time([*module.startup, "clean", "--expunge"], module.root)
