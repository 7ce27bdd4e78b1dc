"""A PEP 517 and PEP 660 backend that wraps the one named in `[tool.rewheel]`.

It only calls that inner backend. The `rewheel` command reads the configuration and edits the results.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Optional, TypedDict

from rewheel import find_binary

_Settings = Optional[Mapping[str, Any]]
_Target = Literal["wheel", "editable", "sdist"]

# Directory next to the prepared metadata that caches a wheel built to obtain it, so the wheel is built only once.
_CACHED_WHEEL_DIRECTORY = "rewheel-early-{target}"


class _Plan(TypedDict):
    backend: str  # empty for a py-only editable wheel, which needs none
    backend_path: list[str]
    requires: list[str]
    environment: dict[str, str]
    config_settings: dict[str, Any] | None


def get_requires_for_build_wheel(config_settings: _Settings = None) -> list[str]:
    return _get_requires("wheel", config_settings)


def get_requires_for_build_editable(config_settings: _Settings = None) -> list[str]:
    return _get_requires("editable", config_settings)


def get_requires_for_build_sdist(config_settings: _Settings = None) -> list[str]:
    return _get_requires("sdist", config_settings)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: _Settings = None) -> str:
    return _prepare_metadata("wheel", metadata_directory, config_settings)


def prepare_metadata_for_build_editable(metadata_directory: str, config_settings: _Settings = None) -> str:
    return _prepare_metadata("editable", metadata_directory, config_settings)


def build_wheel(wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None) -> str:
    return _build_distribution("wheel", wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    return _build_distribution("editable", wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: _Settings = None) -> str:
    return _build_distribution("sdist", sdist_directory, config_settings, None)


def _get_requires(target: _Target, settings: _Settings) -> list[str]:
    plan: _Plan = _run_step("plan", target, settings)
    if not plan["backend"]:
        return []
    with _override_environment(plan):
        try:
            inner = _load_backend(plan)
        except ModuleNotFoundError:
            if not plan["requires"]:
                raise
            return plan["requires"]  # these requirements install the inner backend
        hook = getattr(inner, f"get_requires_for_build_{target}", None)
        return [*plan["requires"], *(hook(plan["config_settings"]) if hook else [])]


def _prepare_metadata(target: _Target, directory: str, settings: _Settings) -> str:
    plan: _Plan = _run_step("plan", target, settings)
    with tempfile.TemporaryDirectory() as temp_directory:
        inner_output = None
        if plan["backend"]:
            cache_directory = str(Path(directory, _CACHED_WHEEL_DIRECTORY.format(target=target)))
            inner_output = _call_hook(plan, f"prepare_metadata_for_build_{target}", temp_directory)
            inner_output = inner_output or _call_build_hook(plan, target, cache_directory)
        return str(_run_step("prepare", target, settings, inner=inner_output, output_dir=directory))


def _build_distribution(target: _Target, directory: str, settings: _Settings, prepared: str | None) -> str:
    plan: _Plan = _run_step("plan", target, settings, prepared=prepared)
    with tempfile.TemporaryDirectory() as temp_directory:
        inner_output = None
        if plan["backend"]:
            # Do not pass metadata_directory to the inner backend: it would copy the already edited metadata.
            inner_output = _find_cached_wheel(target, prepared) or _call_build_hook(plan, target, temp_directory)
        return str(_run_step("finish", target, settings, inner=inner_output, prepared=prepared, output_dir=directory))


def _find_cached_wheel(target: _Target, prepared: str | None) -> str | None:
    wheels = (
        list(Path(prepared).parent.glob(_CACHED_WHEEL_DIRECTORY.format(target=target) + "/*.whl")) if prepared else []
    )
    return str(wheels[0]) if len(wheels) == 1 else None


def _call_build_hook(plan: _Plan, target: _Target, directory: str) -> str:
    inner_output = _call_hook(plan, f"build_{target}", directory)
    if inner_output is None:
        hint = "; install with --config-settings py-only=true" if target == "editable" else ""
        raise SystemExit(f"rewheel: {plan['backend']} has no build_{target} hook{hint}")
    return inner_output


def _call_hook(plan: _Plan, name: str, directory: str) -> str | None:
    """Call the inner backend's hook `name` and return its output path, or None if the hook is not defined."""
    with _override_environment(plan):
        hook = getattr(_load_backend(plan), name, None)
        if hook is None:
            return None
        Path(directory).mkdir(parents=True, exist_ok=True)
        return str(Path(directory, hook(directory, plan["config_settings"])))


def _load_backend(plan: _Plan) -> Any:
    directories = [str(Path(directory).resolve()) for directory in plan["backend_path"]]
    sys.path[:0] = [directory for directory in directories if directory not in sys.path]
    module, _, attributes = plan["backend"].partition(":")
    return reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


@contextmanager
def _override_environment(plan: _Plan) -> Iterator[None]:
    original_values = {name: os.environ.get(name) for name in plan["environment"]}
    os.environ.update(plan["environment"])
    try:
        yield
    finally:
        for name, value in original_values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _run_step(step: str, target: _Target, settings: _Settings, **paths: str | None) -> Any:
    flags = [f"--{name.replace('_', '-')}={path}" for name, path in paths.items() if path]
    flags.append(f"--config-settings={json.dumps(None if settings is None else dict(settings))}")
    command = [find_binary(), "backend", step, target, *flags]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if result.returncode != 0:
        raise SystemExit(result.stderr.strip() or result.returncode)
    sys.stderr.write(result.stderr)
    return json.loads(result.stdout)
