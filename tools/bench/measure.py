"""Runs commands alternately, and measures their time and peak memory."""

from __future__ import annotations

import os
import resource
import shutil
import statistics
import subprocess
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence["str | Path"]

SLOW_BASELINE_SECONDS = 5


@dataclass
class Job:
    """A rewheel command and an equivalent baseline. Both run in a temporary directory and write to `out` in it."""

    rewheel: Command
    baseline: Command | None = None
    # Runs before each run of rewheel, untimed. The cache is empty unless this fills it.
    prepare: Command | None = None
    # The input archive, against which size changes are computed.
    source: Path | None = None
    # The output's suffix, if it is not that of `source`.
    output_suffix: str = ""


@dataclass
class Measurement:
    seconds: float
    cores: float
    peak_mib: float
    size_change: float | None
    # The change in the sum of a wheel's expanded member sizes.
    installed_size_change: float | None


@dataclass
class Result:
    rewheel: Measurement
    baseline: Measurement | None


def measure_wall_time(command: Command, directory: Path, cache_directory: Path | None = None) -> float:
    cache_variables = {"XDG_CACHE_HOME": str(cache_directory), "REWHEEL_NO_CACHE": "0"} if cache_directory else {}
    start_time = time.perf_counter()
    process = subprocess.run(command, cwd=directory, env=os.environ | cache_variables, capture_output=True, check=False)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{process.stderr.decode()}")
    return time.perf_counter() - start_time


def measure_job(job: Job, temp_directory: Path, run_count: int) -> Result:
    rewheel_runs: list[Measurement] = []
    baseline_runs: list[Measurement] = []
    for _ in range(run_count):
        if job.baseline and not (baseline_runs and baseline_runs[0].seconds > SLOW_BASELINE_SECONDS):
            baseline_runs.append(_measure_run(job.baseline, None, job, temp_directory))
        rewheel_runs.append(_measure_run(job.rewheel, job.prepare, job, temp_directory))
    return Result(_summarize_runs(rewheel_runs), _summarize_runs(baseline_runs) if baseline_runs else None)


def _measure_run(command: Command, prepare: Command | None, job: Job, temp_directory: Path) -> Measurement:
    for name in ("out", "cache"):
        shutil.rmtree(temp_directory / name, ignore_errors=True)
        (temp_directory / name).mkdir()
    if prepare:
        measure_wall_time(prepare, temp_directory, temp_directory / "cache")
    os.sync()
    start_cpu_seconds = _get_cpu_seconds()
    timed_command = ["time", "--format=%M", "--output=peak", *command]
    seconds = measure_wall_time(timed_command, temp_directory, temp_directory / "cache")
    cores, size_change, installed_size_change = (_get_cpu_seconds() - start_cpu_seconds) / seconds, None, None
    if job.source:
        output = next((temp_directory / "out").glob("*" + (job.output_suffix or job.source.suffix)))
        size_change = output.stat().st_size / job.source.stat().st_size - 1
        if output.suffix == ".whl":
            installed_size_change = sum(list_member_sizes(output)) / sum(list_member_sizes(job.source)) - 1
    peak_mib = int((temp_directory / "peak").read_text()) / 1024
    return Measurement(seconds, cores, peak_mib, size_change, installed_size_change)


def list_member_sizes(wheel: Path) -> list[int]:
    with zipfile.ZipFile(wheel) as archive:
        return [member.file_size for member in archive.infolist()]


def _get_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _summarize_runs(runs: list[Measurement]) -> Measurement:
    seconds, cores = statistics.median(run.seconds for run in runs), statistics.median(run.cores for run in runs)
    return Measurement(
        seconds, cores, max(run.peak_mib for run in runs), runs[0].size_change, runs[0].installed_size_change
    )
