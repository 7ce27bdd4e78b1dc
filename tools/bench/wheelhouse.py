"""Times `apply` and `build` on many small wheels, and a `build` that has nothing to do."""

import json
import os
import sysconfig
import tempfile
from pathlib import Path

from bench import generated
from bench.fixture import hash_file
from bench.measure import Command, Job, Result, measure_job

WHEEL_COUNT = 200
MODULES_PER_WHEEL = 10


def _write_small_wheels(directory: Path) -> list[Path]:
    """Writes wheels of about 70 kB from modules of the standard library."""
    directory.mkdir()
    modules, wheels = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")), []
    for index in range(WHEEL_COUNT):
        selected = (modules[(index + offset) % len(modules)] for offset in range(MODULES_PER_WHEEL))
        members = [(f"small{index}/{module.name}", [module.read_bytes()]) for module in selected]
        wheels.append(generated.write_wheel(directory, f"small{index}", members))
        os.utime(wheels[-1], (0, 0))  # `build` does not cache the hash of a file that was modified in the last 2 s
    return wheels


def _write_project(directory: Path, wheels: list[Path]) -> None:
    directory.mkdir()
    project, lock = 'lock = "pylock.toml"\n[defaults]\nlocal_version = "p1"\n', 'lock-version = "1.0"\n'
    for wheel in wheels:
        name, version = wheel.name.split("-")[:2]
        name = name.replace("_", "-")
        file = f'{{ path = {json.dumps(str(wheel))}, hashes = {{ sha256 = "{hash_file(wheel)}" }} }}'
        project += f'[packages."{name}"]\n'
        lock += f'[[packages]]\nname = "{name}"\nversion = "{version}"\nwheels = [{file}]\n'
    (directory / "rewheel.toml").write_text(project)
    (directory / "pylock.toml").write_text(lock)


def run_benchmark(largest_wheel: Path, work_directory: Path, run_count: int) -> dict[str, Result]:
    with tempfile.TemporaryDirectory(dir=work_directory) as directory:
        temp_directory = Path(directory)
        wheels = _write_small_wheels(temp_directory / "wheels")
        _write_project(temp_directory / "small", wheels)
        _write_project(temp_directory / "large", [*wheels, largest_wheel])
        copy: Command = ["cp", "-r", "wheels", "out"]
        build: Command = ["rewheel", "build", "--project", "out/rewheel.toml"]
        jobs = {
            "`apply DIR`": Job(["rewheel", "apply", "wheels", "--local-version", "p1", "--output-dir", "out"], copy),
            "`build`": Job(build, copy, prepare=["cp", "-r", "small/.", "out"]),
            f"`build` with nothing to do, and with {largest_wheel.name.partition('-')[0]}": Job(
                build, prepare=["sh", "-ec", 'cp -r large/. out; "$@"', "sh", *build]
            ),
        }
        return {name: measure_job(job, temp_directory, run_count) for name, job in jobs.items()}
