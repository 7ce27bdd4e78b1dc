"""Times the pins and the rules of defs.bzl, with a warm server."""

import statistics
import sys
from pathlib import Path

from bench import pins
from bench.fixture import Fixture
from bench.measure import measure_wall_time
from bench.module import CHECKOUT, WARM_UP, Module, Times, create_module

VARIANT_COUNT = 50

TARGETS = """
load("@rules_rewheel//rules:defs.bzl", "editable_wheel", "patched_sdist", "patched_wheel")
load("@rules_rewheel//rules:defs.bzl", "wheel_index", "wheel_test", "wheel_variants")
filegroup(name = "upstream", srcs = glob(["*.whl"]))
patched_wheel(name = "patched", src = ":upstream", patches = ["fix.patch"], local_version = "p1")
patched_wheel(name = "runpath", src = ":upstream", append_search_path = "/opt/lib")
patched_wheel(name = "sourced", src = ":upstream", source = "@{package}_source")
wheel_variants(
    name = "variants",
    src = ":upstream",
    local_version = "v{{n}}",
    variables = {{"n": {{"default": "0", "pattern": "[0-9]+"}}}},
    profiles = {{str(n): {{"n": str(n)}} for n in range({variants})}},
)
wheel_index(name = "index", wheels = [":patched"])
wheel_test(name = "test", wheel = ":patched")
patched_sdist(name = "sdist", src = glob(["*.tar.gz"])[0], patches = ["fix.patch"])
editable_wheel(name = "editable", pyproject = "project/pyproject.toml")
"""


def _measure_rules(module: Module, package: str, fixture: Fixture, run_count: int) -> Times:
    module.append_file(f"{package}/BUILD.bazel", TARGETS.format(package=package, variants=VARIANT_COUNT))
    fixture.write_project()
    patched = f"//{package}:patched"

    def measure_rebuild(run: int) -> float:
        fixture.write_patch(f"# edit {run}")
        return module.time_command("build", patched)

    # Reload the rules that the previous wheel's `clean` discarded, so that loading is not measured.
    module.time_command("build", "--nobuild", f"//{WARM_UP}:patched", f"@{WARM_UP}_wheel", f"@{WARM_UP}_file//file")
    times = {
        "`openssl sha256`, for scale": measure_wall_time(["openssl", "sha256", fixture.wheel], module.root),
        "`http_file` from loopback, for scale": module.time_command("build", f"@{package}_file//file"),
        "`pins.wheel` from loopback": module.time_command("build", f"@{package}_wheel"),
        "`pins.source` from local git": module.time_command("build", f"@{package}_source"),
        "First build": module.time_command("build", patched),
        "No-op build": statistics.median(module.time_command("build", patched) for _ in range(run_count)),
        "Rebuild after a patch edit": statistics.median(map(measure_rebuild, range(run_count))),
        "A second recipe, with `source`": module.time_command("build", f"//{package}:sourced"),
    }
    if fixture.is_native:
        times["A third, with a RUNPATH"] = module.time_command("build", f"//{package}:runpath")
    times["`NAME.diff`"] = module.time_command("run", patched + ".diff")
    times["`NAME.sign`"] = module.time_command(
        "run", patched + ".sign", "--", f"--key={fixture.key}", f"--output-dir={package}"
    )
    times["`NAME.edit`"] = module.time_command("run", patched + ".edit")
    module.append_file(f"{package}/patched.edit/{fixture.member}", "# more\n")
    times["`NAME.commit`"] = module.time_command("run", patched + ".commit")
    module.time_command("build", patched)
    times["`wheel_index`"] = module.time_command("build", f"//{package}:index")
    times["`wheel_test`"] = module.time_command("test", f"//{package}:test")
    times["`patched_sdist`"] = module.time_command("build", f"//{package}:sdist")
    times["`editable_wheel`"] = module.time_command("run", f"//{package}:editable")
    times[f"`wheel_variants`, {VARIANT_COUNT} of them"] = module.time_command("build", f"//{package}:variants")
    module.time_command("clean")  # immediately, because the variants may fill much of the disk

    module.time_command("build", patched, cached=True)
    module.time_command("clean")
    times["Disk cache hit after `clean`"] = module.time_command("build", patched, cached=True)
    print(package, times, file=sys.stderr)
    return times


def run_benchmark(wheels: dict[str, Path], work_directory: Path, run_count: int) -> dict[str, Times]:
    version = (CHECKOUT / ".bazelversion").read_text().strip()
    with create_module(work_directory, version) as module, pins.serve_directory(module.root) as url:
        fixtures = module.add_packages(wheels)
        module.append_file("MODULE.bazel", pins.EXTENSIONS)
        for package, fixture in fixtures.items():
            module.append_file("MODULE.bazel", pins.declare_pins(package, fixture, url))
        times = {package: _measure_rules(module, package, fixture, run_count) for package, fixture in fixtures.items()}
    return {name: times[name] for name in wheels}
