"""Benchmarks rewheel against other tools, and prints the tables of docs/performance.md. Leave the machine idle.

The job bazel times the pins and the rules of defs.bzl, hub those of python.bzl, and wheelhouse and extremes the command
on generated wheels. All jobs and wheels need 35 GB of free disk, most of it for the 50 variants of a large wheel.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from bench import bazel, corpus, extremes, hub, jobs, report, wheelhouse
from bench.fixture import Fixture
from bench.measure import Measurement, Result, measure_job


def _parse_options() -> argparse.Namespace:
    all_jobs = [*jobs.JOBS, "wheelhouse", "bazel", "hub", "extremes"]
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="directory for the corpus and temporary files")
    parser.add_argument(
        "--wheels",
        nargs="+",
        default=list(corpus.PACKAGES),
        help=f"wheel files, or any of {', '.join(corpus.PACKAGES)}",
    )
    parser.add_argument("--jobs", nargs="*", choices=all_jobs, default=all_jobs)
    parser.add_argument("--skip", nargs="+", choices=all_jobs, default=[], metavar="JOB", help="jobs to omit")
    parser.add_argument(
        "--results", type=Path, help="JSON file that accumulates the per-wheel jobs of several runs into one report"
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="runs of each command; a baseline that takes over 5 s runs once"
    )
    parser.add_argument("--chart", type=Path, help="write the README's chart to this SVG file")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error(f"--runs is {options.runs}; expected at least 1")
    options.jobs = [job for job in options.jobs if job not in options.skip]
    options.work = options.work.resolve()
    return options


def _load_results(path: Path) -> report.Results:
    return {
        job: {
            wheel: Result(Measurement(**result["rewheel"]), result["baseline"] and Measurement(**result["baseline"]))
            for wheel, result in by_wheel.items()
        }
        for job, by_wheel in json.loads(path.read_text()).items()
    }


def _measure_wheel_jobs(options: argparse.Namespace, wheels: dict[str, Path]) -> report.Results:
    results = _load_results(options.results) if options.results and options.results.exists() else {}
    selected_jobs = [job for job in options.jobs if job in jobs.JOBS]
    for name, wheel in wheels.items() if selected_jobs else ():
        with tempfile.TemporaryDirectory(dir=options.work) as temp_directory:
            fixture = Fixture(wheel, Path(temp_directory))
            for job in selected_jobs:
                if commands := jobs.JOBS[job](fixture):
                    result = measure_job(commands, fixture.temp_directory, options.runs)
                    results.setdefault(job, {})[name] = result
                    print(name, job, result, file=sys.stderr)
                    if options.results:
                        options.results.write_text(json.dumps(results, default=asdict))
    return {job: results[job] for job in jobs.JOBS if job in results}


def main() -> None:
    options = _parse_options()
    options.work.mkdir(parents=True, exist_ok=True)
    wheels = corpus.get_wheels(options.wheels, options.work)
    results = _measure_wheel_jobs(options, wheels)
    print(report.format_corpus_table(wheels))
    if results:
        print(report.format_job_tables(results, list(wheels)))
        print(report.format_shrink_table(results))
    if options.chart:
        options.chart.write_text(report.render_chart(results))
    if "wheelhouse" in options.jobs:
        largest_wheel = max(wheels.values(), key=lambda wheel: wheel.stat().st_size)
        wheelhouse_results = wheelhouse.run_benchmark(largest_wheel, options.work, options.runs)
        print(report.format_wheelhouse_table(f"{wheelhouse.WHEEL_COUNT} small wheels", wheelhouse_results))
    if "bazel" in options.jobs:
        print(report.format_bazel_table("Seconds", bazel.run_benchmark(wheels, options.work, options.runs)))
    if "hub" in options.jobs:
        rules, analysis = hub.run_benchmark(wheels, options.work, options.runs)
        print(report.format_bazel_table(f"Seconds, on Bazel {hub.BAZEL_VERSION}", rules))
        print(
            report.format_bazel_table(
                f"Analysing {hub.TEST_COUNT} tests over {hub.PACKAGE_COUNT} packages", {"Seconds": analysis}
            )
        )
    if "extremes" in options.jobs:
        print(report.format_extremes_table(extremes.run_benchmark(options.work)))


main()
