"""Times the rules of python.bzl over a `pip.parse` lock, which holds the corpus and generated packages."""

import json
import re
import statistics
import sys
import zipfile
from pathlib import Path

from bench import generated
from bench.fixture import Fixture
from bench.module import WARM_UP, Module, Times, create_module

# The only Bazel version for which the offline setup provides rules_python.
BAZEL_VERSION = "7.7.1"
PACKAGE_COUNT, REPLACEMENT_COUNT, TEST_COUNT = 300, 10, 21
WARM_UP_RUN_COUNT = 5

LOCK = """
bazel_dep(name = "rules_python", version = "0.22.1")
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(
    name = "raw",
    requirements_lock = "//:requirements.txt",
    python_interpreter = {python},
    incompatible_generate_aliases = True,
)
use_repo(pip, "raw")
patched_hub = use_repo_rule("@rules_rewheel//rules:python.bzl", "patched_hub")
"""
HUB = """
patched_hub(name = "{hub}", hub = "@raw//:requirements.bzl", lock = "//:requirements.txt", replacements = {labels})
"""
GENERATED_RECIPES = """
load("@rules_rewheel//rules:defs.bzl", "patched_wheel")
package(default_visibility = ["//visibility:public"])
[patched_wheel(name = name, src = "@patched//%s:upstream_whl" % name, local_version = "p1") for name in {names}]
"""
RECIPE = """
load("@rules_rewheel//rules:defs.bzl", "patched_wheel")
load("@rules_rewheel//rules:python.bzl", "wheel_library")
package(default_visibility = ["//visibility:public"])
patched_wheel(name = "{name}", src = "@{package}_hub//{name}:upstream_whl", patches = ["fix.patch"])
wheel_library(name = "library", wheel = ":{name}")
"""
REPLACEMENT = """
load("@rules_rewheel//rules:python.bzl", "replacement")
replacement(name = "{name}", wheel = "//{package}:{name}", deps = ["@raw//added"], visibility = ["//visibility:public"])
"""
TEST_TARGETS = """
load("@rules_python//python:defs.bzl", "py_test")
[
    py_test(name = str(n), main = "test.py", srcs = ["test.py"], deps = ["@{hub}//" + name for name in names])
    for n, names in enumerate({dependencies})
]
"""

# rules_python would download these. The interpreter provides the ones it uses, except those in STUB_FILES.
TOOLS = "build click colorama importlib_metadata installer more_itertools packaging pep517 pip pip_tools setuptools"
TOOLS += " tomli wheel zipp"
STUB_FILES = {
    "WORKSPACE": "",
    "BUILD.bazel": "",
    "pkg_resources.py": "from packaging.requirements import Requirement",
    # The real pip would reject wheels for other versions of Python, and take minutes to start 300 times.
    "pip/__init__.py": "",
    "pip/__main__.py": "import shutil, sys; shutil.copy(open(sys.argv[-1]).read().partition('file://')[2], '.')",
    "pip/_vendor/packaging/utils.py": "from packaging.utils import *",
}


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _read_requirements(wheel: Path) -> set[str]:
    with zipfile.ZipFile(wheel) as archive:
        metadata = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        found = re.findall(r"(?m)^Requires-Dist: ([\w.-]+)(?!.*\bextra\b)", archive.read(metadata).decode())
    return set(map(_normalize_name, found))


def _write_lock(module: Module, fixtures: list[Fixture], base: Fixture) -> list[str]:
    """Writes the lock, and returns the generated packages that depend on base, each through up to three others."""
    wheels = {_normalize_name(fixture.name): fixture.wheel for fixture in fixtures}
    dependencies: dict[str, set[str]] = {
        name: set() for fixture in fixtures for name in _read_requirements(fixture.wheel) - set(wheels)
    }
    dependencies["added"] = set()
    dependents = [f"user{n}" for n in range(PACKAGE_COUNT - len(wheels) - len(dependencies))]
    dependencies |= {
        name: {dependents[n // d] for d in (2, 3, 5)} if n else {base.name} for n, name in enumerate(dependents)
    }
    for name, requires in dependencies.items():
        wheels[name] = generated.write_wheel(
            module.root / "tool", name, generated.generate_modules(name, 20), sorted(requires)
        )

    requirements = {name: _read_requirements(wheel) for name, wheel in wheels.items()}
    for name, wheel in wheels.items():
        via = "".join(f"    # via {dependent}\n" for dependent in wheels if name in requirements[dependent])
        module.append_file("requirements.txt", f"{name} @ file://{wheel}\n{via}")
    module.append_file("MODULE.bazel", LOCK.format(python=json.dumps(sys.executable)))
    for name, text in STUB_FILES.items():
        module.append_file("tool/pip/" + name, text)
    for tool in TOOLS.split():
        override = f"rules_python~~internal_deps~pypi__{tool}=%workspace%/tool/pip"
        module.append_file(".bazelrc", f"common --override_repository={override}\n")
    return dependents


def _measure_rules(module: Module, package: str, name: str) -> Times:
    module.time_command("build", f"//{package}:{name}", f"@raw//{name}")
    times = {
        "`wheel_library`": module.time_command("build", f"//{package}:library"),
        "`patched_hub`": module.time_command("build", f"@{package}_hub//{name}"),
        "`patched_hub` with a `replacement`": module.time_command("build", f"@{package}_more//{name}"),
    }
    print(package, times, file=sys.stderr)
    return times


def _measure_analysis(module: Module, dependents: list[str], cases: dict[str, list[str]], run_count: int) -> Times:
    """Times each case's arguments in turn, so that the server's warm-up favours none."""
    for hub in ("raw", "patched"):
        dependencies = [dependents[n::TEST_COUNT] for n in range(TEST_COUNT)]
        module.append_file(f"{hub}/BUILD.bazel", TEST_TARGETS.format(hub=hub, dependencies=dependencies))
        module.append_file(f"{hub}/test.py", "")
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for run in range(WARM_UP_RUN_COUNT + run_count):
        for index, (name, arguments) in enumerate(cases.items()):
            # Changing --define discards only the analysis cache.
            samples[name].append(module.time_command("build", "--nobuild", f"--define=run={run}.{index}", *arguments))
    return {name: statistics.median(times[WARM_UP_RUN_COUNT:]) for name, times in samples.items()}


def run_benchmark(wheels: dict[str, Path], work_directory: Path, run_count: int) -> tuple[dict[str, Times], Times]:
    """Returns the rules' times by wheel, and the analysis times of tests that all depend on a replaced package."""
    with create_module(work_directory, BAZEL_VERSION) as module:
        fixtures = module.add_packages(wheels)
        base = max(wheels, key=lambda name: fixtures[name].member_count)
        dependents = _write_lock(module, list(fixtures.values()), fixtures[base])
        names = {package: _normalize_name(fixture.name) for package, fixture in fixtures.items()}
        for package, name in names.items():
            module.append_file("MODULE.bazel", HUB.format(hub=f"{package}_hub", labels=[f"//{package}:{name}"]))
            module.append_file("MODULE.bazel", HUB.format(hub=f"{package}_more", labels=[f"//{package}/more:{name}"]))
            module.append_file(f"{package}/BUILD.bazel", RECIPE.format(package=package, name=name))
            module.append_file(f"{package}/more/BUILD.bazel", REPLACEMENT.format(package=package, name=name))
        replaced = dependents[: REPLACEMENT_COUNT - 1]
        labels = [f"//{base}:{names[base]}", *(f"//generated:{name}" for name in replaced)]
        module.append_file("MODULE.bazel", HUB.format(hub="patched", labels=labels))
        module.append_file("generated/BUILD.bazel", GENERATED_RECIPES.format(names=replaced))

        times = {package: _measure_rules(module, package, name) for package, name in names.items()}
        del times[WARM_UP]
        cases = {
            "`pip.parse` alone": ["//raw:all"],
            "`patched_hub`": ["//patched:all"],
            "`patched_hub` with its aspect": ["//patched:all", "--aspects=@patched//:check.bzl%check"],
        }
        return times, _measure_analysis(module, dependents, cases, run_count)
