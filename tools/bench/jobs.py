"""One job for each subcommand, and several for apply. A factory's docstring describes its baseline in the report."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from bench.corpus import GPU_PACKAGES
from bench.fixture import Fixture
from bench.measure import Command, Job

RUNPATH = "$ORIGIN:/opt/software/cuda/12.9/lib64"
JOBS: dict[str, Callable[[Fixture], Job | None]] = {}
JobFactory = TypeVar("JobFactory", bound="Callable[[Fixture], Job | None]")


def register_job(function: JobFactory) -> JobFactory:
    """Registers the function create_NAME_job as the job NAME."""
    JOBS[function.__name__.removeprefix("create_").removesuffix("_job")] = function
    return function


def _make_script_command(*arguments: str | Path) -> Command:
    return [sys.executable, Path(__file__).with_name("baselines.py"), *arguments]


def _make_shell_command(script: str, *arguments: str | Path) -> Command:
    return ["sh", "-ec", script, "sh", *arguments]


def _make_apply_command(fixture: Fixture, *flags: str) -> Command:
    return ["rewheel", "apply", fixture.wheel, "--sha256", fixture.sha256, "--output-dir", "out", *flags]


def _make_replace_command(fixture: Fixture, *flags: str) -> Command:
    return _make_apply_command(
        fixture, "--replace", f"{fixture.member}={fixture.member}", "--local-version", "p1", *flags
    )


@register_job
def create_patch_job(fixture: Fixture) -> Job:
    """a `zipfile` script with the same checks"""
    return Job(
        _make_replace_command(fixture),
        _make_script_command("replace_member", fixture.wheel, fixture.sha256, fixture.member, fixture.member),
        source=fixture.wheel,
    )


@register_job
def create_tuned_job(fixture: Fixture) -> Job:
    """a script with the same checks, threads, ISA-L and raw member copies"""
    script = Path(__file__).with_name("tuned.py")
    baseline: Command = [sys.executable, script, fixture.wheel, fixture.sha256, fixture.member, fixture.member]
    return replace(create_patch_job(fixture), baseline=baseline)


@register_job
def create_repeat_job(fixture: Fixture) -> Job:
    """the `zipfile` script"""
    other_recipe = _make_shell_command('"$@"; rm out/*', *_make_apply_command(fixture, "--local-version", "p0"))
    return replace(create_patch_job(fixture), prepare=other_recipe)


@register_job
def create_stored_job(fixture: Fixture) -> Job:
    """the `zipfile` script"""
    return Job(
        _make_replace_command(fixture, "--compression", "stored"),
        create_patch_job(fixture).baseline,
        source=fixture.wheel,
    )


@register_job
def create_rebuild_job(fixture: Fixture) -> Job:
    """`cp`, `zip` and `sync`, which hash nothing"""
    baseline = _make_shell_command(
        'cp "$1" out/w.whl; zip -q out/w.whl "$2"; sync out/w.whl', fixture.wheel, fixture.member
    )
    return Job(_make_replace_command(fixture, "--trust-record"), baseline, source=fixture.wheel)


@register_job
def create_retag_job(fixture: Fixture) -> Job:
    """`wheel tags`"""
    tag = "manylinux_2_34_x86_64"
    baseline = _make_shell_command(
        'ln -s "$1" out; wheel tags --remove --platform-tag "$2" out/*.whl', fixture.wheel, tag
    )
    return Job(_make_apply_command(fixture, "--platform-tag", tag), baseline, source=fixture.wheel)


@register_job
def create_runpath_job(fixture: Fixture) -> Job | None:
    """`wheel unpack`, patchelf and `wheel pack`"""
    rewheel = _make_apply_command(fixture, "--set-runpath", RUNPATH, "--allow-unresolved")
    baseline = _make_script_command("edit_libraries", fixture.wheel, "patchelf", "--set-rpath", RUNPATH)
    return Job(rewheel, baseline, source=fixture.wheel) if fixture.is_native else None


@register_job
def create_strip_job(fixture: Fixture) -> Job | None:
    """`wheel unpack`, GNU strip and `wheel pack`"""
    rewheel = _make_apply_command(fixture, "--strip", "all", "--local-version", "p1")
    baseline = _make_script_command("edit_libraries", fixture.wheel, "strip", "--strip-all")
    return Job(rewheel, baseline, source=fixture.wheel) if fixture.is_native else None


@register_job
def create_cuda_archs_job(fixture: Fixture) -> Job | None:
    """the patch job"""
    rewheel = _make_apply_command(fixture, "--cuda-arch", "90", "--local-version", "p1")
    return Job(rewheel, _make_replace_command(fixture), source=fixture.wheel) if fixture.name in GPU_PACKAGES else None


def _make_install_command(fixture: Fixture, target: str) -> Command:
    is_for_one_version = fixture.python_tag.startswith("cp3") and "-abi3-" not in fixture.wheel.name
    version = "3." + fixture.python_tag.removeprefix("cp3") if is_for_one_version else "3.12"
    options = ["--quiet", "--offline", "--no-index", "--no-deps", "--no-cache", "--python-version", version]
    return ["uv", "pip", "install", *options, "--python", sys.executable, "--target", target, fixture.wheel]


@register_job
def create_unpack_job(fixture: Fixture) -> Job:
    """`uv pip install`, which checks no hash"""
    return Job(["rewheel", "unpack", fixture.wheel, "--output-dir", "out"], _make_install_command(fixture, "out"))


@register_job
def create_layer_job(fixture: Fixture) -> Job:
    """`uv pip install`, `tar`, `pigz` and both hashes"""
    rewheel: Command = ["rewheel", "layer", fixture.wheel, "--output", "out/layer.tar.gz", "--prefix", "/opt/site"]
    script = """
        "$@"
        mkfifo out/diff_id
        openssl sha256 out/diff_id &
        tar -C out -c opt | tee out/diff_id | pigz --no-name | tee out/layer.tar.gz | openssl sha256
        wait $!
    """
    baseline = ["bash", "-eo", "pipefail", "-c", script, "bash", *_make_install_command(fixture, "out/opt/site")]
    return Job(rewheel, baseline, source=fixture.wheel, output_suffix=".gz")


@register_job
def create_verify_job(fixture: Fixture) -> Job:
    """a `zipfile` script"""
    return Job(["rewheel", "verify", fixture.wheel], _make_script_command("verify_wheel", fixture.wheel))


@register_job
def create_prove_job(fixture: Fixture) -> Job:
    return Job(["rewheel", "verify", fixture.patched, "--upstream", fixture.wheel])


@register_job
def create_inspect_job(fixture: Fixture) -> Job:
    return Job(["rewheel", "inspect", fixture.wheel])


@register_job
def create_diff_job(fixture: Fixture) -> Job:
    """`wheel unpack` twice and `diff -r`"""
    script = 'wheel unpack -d out/a "$1"; wheel unpack -d out/b "$2"; diff -ru out/a/* out/b/* || [ $? = 1 ]'
    return Job(
        ["rewheel", "diff", fixture.wheel, fixture.patched], _make_shell_command(script, fixture.wheel, fixture.patched)
    )


def _make_workspace_command(subcommand: str, fixture: Fixture) -> Command:
    return ["rewheel", subcommand, fixture.wheel, "--patch", "fix.patch", "--dir", "out/tree"]


@register_job
def create_edit_job(fixture: Fixture) -> Job:
    """`wheel unpack`"""
    return Job(_make_workspace_command("edit", fixture), ["wheel", "unpack", "--dest", "out", fixture.wheel])


@register_job
def create_commit_job(fixture: Fixture) -> Job:
    prepare = _make_shell_command(
        'member=$1; shift; "$@"; echo "# more" >>"out/tree/$member"',
        fixture.member,
        *_make_workspace_command("edit", fixture),
    )
    return Job([*_make_workspace_command("commit", fixture), "--output", "out/new.patch"], prepare=prepare)


@register_job
def create_sign_job(fixture: Fixture) -> Job:
    return Job(["rewheel", "sign", fixture.patched, "--key", fixture.key, "--output-dir", "out"])


@register_job
def create_index_job(fixture: Fixture) -> Job:
    return Job(["rewheel", "index", fixture.wheel, "--output-dir", "out"])


@register_job
def create_sdist_job(fixture: Fixture) -> Job:
    """`tarfile`, on the wheel's `.py` and `.h` files"""
    rewheel: Command = ["rewheel", "sdist", fixture.sdist, "--include", "fix.patch", "--output-dir", "out"]
    return Job(rewheel, _make_script_command("append_to_sdist", fixture.sdist, "fix.patch"), source=fixture.sdist)


@register_job
def create_editable_job(fixture: Fixture) -> Job:
    fixture.write_project()
    return Job(["rewheel", "editable", "project", "--output-dir", "out"])


@register_job
def create_backend_job(fixture: Fixture) -> Job:
    recipe = '[tool.rewheel]\nbackend = "inner"\npatches = ["fix.patch"]\nlocal_version = "p1"\n'
    fixture.write_file("pyproject.toml", f'[project]\nname = "{fixture.name}"\nversion = "{fixture.version}"\n{recipe}')
    return Job(["rewheel", "backend", "finish", "wheel", "--inner", fixture.wheel, "--output-dir", "out"])


@register_job
def create_completion_job(fixture: Fixture) -> Job:
    return Job(["rewheel", "completion", "bash"])


@register_job
def create_pin_job(fixture: Fixture) -> Job:
    file = f'{{ url = "https://example.com/{fixture.wheel.name}", hashes = {{ sha256 = "{fixture.sha256}" }} }}'
    package = f'[[packages]]\nname = "{fixture.name}"\nversion = "{fixture.version}"\nwheels = [{file}]\n'
    fixture.write_file("pylock.toml", f'lock-version = "1.0"\ncreated-by = "benchmark"\n{package}')
    return Job(["rewheel", "pin", f"{fixture.name}=={fixture.version}", "--lock", "pylock.toml"])
