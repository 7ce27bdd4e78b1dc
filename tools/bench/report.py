"""Formats results as Markdown tables and an SVG chart."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from bench.jobs import JOBS
from bench.measure import Measurement, Result, list_member_sizes

Results = dict[str, dict[str, Result]]

CHART_JOBS = {
    "patch": "Replace a file, against a zipfile script with the same checks",
    "tuned": "The same, against a tuned script with threads and ISA-L",
    "runpath": "Set RUNPATH, against wheel and patchelf",
    "layer": "Write an image layer, against uv, tar and pigz",
}
SHRINK_JOBS = ["strip", "cuda_archs"]
CHART_WHEELS = ["vllm", "torch", "jaxlib"]


def _format_table(header: list[str], rows: Iterable[list[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def _format_seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2}f}"


def _compute_speedup(result: Result) -> float:
    return result.baseline.seconds / result.rewheel.seconds if result.baseline else 0


def format_corpus_table(wheels: dict[str, Path]) -> str:
    rows = []
    for name, path in wheels.items():
        sizes = list_member_sizes(path)
        megabytes = [
            f"{size / 1e6:,.{2 if size < 1e6 else 0}f}" for size in (path.stat().st_size, sum(sizes), max(sizes))
        ]
        rows.append([name, *megabytes, f"{len(sizes):,}"])
    return _format_table(["Wheel", "MB", "Expanded", "Largest member", "Members"], rows)


def format_job_tables(results: Results, wheels: list[str]) -> str:
    def format_rows(format_cell: Callable[[Result], str]) -> dict[str, list[str]]:
        cells = {
            job: [format_cell(measurements[name]) if name in measurements else "" for name in wheels]
            for job, measurements in results.items()
        }
        return {job: row for job, row in cells.items() if any(row)}

    def format_job_table(title: str, format_cell: Callable[[Result], str]) -> str:
        return _format_table([title, *wheels], ([job, *row] for job, row in format_rows(format_cell).items()))

    ratios = format_rows(
        lambda r: f"{_compute_speedup(r):.{1 if _compute_speedup(r) < 10 else 0}f}" if r.baseline else ""
    )
    return "\n".join(
        [
            _format_table(
                ["Times faster", "Than", *wheels],
                ([job, JOBS[job].__doc__ or "", *row] for job, row in ratios.items()),
                2,
            ),
            format_job_table(
                "Seconds (cores busy)", lambda r: f"{_format_seconds(r.rewheel.seconds)} ({r.rewheel.cores:.1f})"
            ),
            format_job_table(
                "Peak MiB (peer's)",
                lambda r: f"{r.rewheel.peak_mib:.0f}" + (f" ({r.baseline.peak_mib:.0f})" if r.baseline else ""),
            ),
            format_job_table(
                "Size change (peer's)",
                lambda r: (
                    f"{r.rewheel.size_change:+.2%} ({r.baseline.size_change:+.0%})"
                    if r.baseline and r.baseline.size_change is not None
                    else ""
                ),
            ),
        ]
    )


def format_shrink_table(results: Results) -> str:
    rows = [
        [
            job,
            wheel,
            _format_seconds(result.rewheel.seconds),
            f"{1 / _compute_speedup(result):.2f} times {JOBS[job].__doc__}",
            f"{result.rewheel.peak_mib:.0f}",
            f"{result.rewheel.size_change:+.1%}",
            f"{result.rewheel.installed_size_change:+.1%}",
        ]
        for job in SHRINK_JOBS
        for wheel, result in results.get(job, {}).items()
    ]
    header = ["Job", "Wheel", "Seconds", "Relative time", "Peak MiB", "Download size", "Installed size"]
    return _format_table(header, rows, 2) if rows else ""


def format_wheelhouse_table(title: str, results: dict[str, Result]) -> str:
    rows = (
        [
            job,
            _format_seconds(result.rewheel.seconds),
            _format_seconds(result.baseline.seconds) if result.baseline else "",
            f"{result.rewheel.peak_mib:.0f}",
        ]
        for job, result in results.items()
    )
    return _format_table([title, "Seconds", "Seconds for `cp -r`", "Peak MiB"], rows)


def format_bazel_table(title: str, times: dict[str, dict[str, float]]) -> str:
    steps = max(times.values(), key=len)
    rows = (
        [
            step,
            *(_format_seconds(measurements[step]) if step in measurements else "" for measurements in times.values()),
        ]
        for step in steps
    )
    return _format_table([title, *times], rows)


def format_extremes_table(results: dict[str, dict[str, Measurement]]) -> str:
    rows = (
        [wheel, *(f"{run.seconds:.1f} s, {run.peak_mib:.0f} MiB" for run in runs.values())]
        for wheel, runs in results.items()
    )
    return _format_table(["Wheel", *next(iter(results.values()))], rows)


def render_chart(results: Results) -> str:
    """Returns an SVG bar chart of speedups, in colors that are legible on light and dark backgrounds."""
    ratios = {
        job: {wheel: _compute_speedup(results[job][wheel]) for wheel in CHART_WHEELS if wheel in results.get(job, {})}
        for job in CHART_JOBS
    }
    if not all(ratios.values()):
        raise SystemExit(f"the chart needs each of the jobs {list(CHART_JOBS)} on any of the wheels {CHART_WHEELS}")
    scale = 480 / max(max(by_wheel.values()) for by_wheel in ratios.values())
    shapes, y = [], 0
    for job, title in CHART_JOBS.items():
        shapes.append(f'<text x="0" y="{y + 18}" font-weight="bold">{title}</text>')
        y += 28
        for wheel, ratio in ratios[job].items():
            shapes.append(
                f'<text x="0" y="{y + 12}">{wheel}</text>'
                f'<rect x="56" y="{y}" width="{ratio * scale:.0f}" height="15" fill="#2f81f7"/>'
                f'<text x="{62 + ratio * scale:.0f}" y="{y + 12}">{ratio:.1f}x</text>'
            )
            y += 20
    attributes = f'width="600" height="{y}" font-family="sans-serif" font-size="13" fill="#768390"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>', *shapes, "</svg>\n"])
