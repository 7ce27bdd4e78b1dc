"""Times the command on wheels that need ZIP64, by their size or by their number of members."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from bench import generated, jobs
from bench.fixture import Fixture
from bench.measure import Measurement, measure_job

# Module count, library size in MiB, data file size in MiB.
WHEELS = {
    "5 GB, with an incompressible library of 4.1 GiB": (1, 4200, 570),
    "120,000 members": (120_000, 0, 0),
    "500,000 members": (500_000, 0, 0),
}


def _measure_wheel(temp_directory: Path, module_count: int, library_mib: int, data_mib: int) -> dict[str, Measurement]:
    binaries = [
        ("extreme/library.so", generated.generate_library(library_mib)),
        ("extreme/data.bin", generated.generate_random_data(data_mib)),
    ]
    members = [*generated.generate_modules("extreme", module_count), *binaries]
    fixture = Fixture(generated.write_wheel(temp_directory, "extreme", members, tag="linux_x86_64"), temp_directory)
    runs = {}
    for name in ("runpath", "stored", "patch"):
        if job := jobs.JOBS[name](fixture):
            runs[name] = measure_job(replace(job, baseline=None), temp_directory, 1).rewheel

    # rewheel and uv both install the patch job's output, which also validates it.
    fixture.wheel.unlink()
    fixture.wheel = next(temp_directory.glob("out/*.whl")).rename(
        temp_directory / fixture.wheel.name.replace("-1.0-", "-1.0+p1-")
    )
    installed = measure_job(jobs.create_unpack_job(fixture), temp_directory, 1)
    return (
        runs | {"unpack": installed.rewheel} | ({"`uv pip install`": installed.baseline} if installed.baseline else {})
    )


def run_benchmark(work_directory: Path) -> dict[str, dict[str, Measurement]]:
    """Returns one measurement per wheel and job."""
    results = {}
    for name, sizes in WHEELS.items():
        with tempfile.TemporaryDirectory(dir=work_directory) as temp_directory:
            results[name] = _measure_wheel(Path(temp_directory), *sizes)
        print(name, results[name], file=sys.stderr)
    return results
