"""Wheels with real compiled contents, packed from conda-forge builds. They are not the wheels on PyPI."""

import json
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

# rewheel was not tuned on the last three.
PACKAGES = {
    "requests": ["requests=2.34.2=pyhcf101f3_0"],
    "scipy": ["scipy=1.18.1=py312h106c528_1"],
    "jaxlib": ["jaxlib=0.10.2=cpu_py312h02fec33_1"],
    "torch": ["pytorch=2.14.1=cpu_mkl_py313_h7b4a8e5_100", "libtorch=2.14.1=cpu_mkl_hc3c961d_100"],
    "vllm": ["vllm=0.10.2=cuda129_py311h8746ef1_1"],
    "xformers": ["xformers=0.0.34=cuda_130py310hf55b5f2_0"],
    "flash_attn": ["flash-attn=2.8.3=py311ha762dbf_3"],
    "ray": ["ray-core=2.54.0=py312h53ad4da_0"],
}
GPU_PACKAGES = {"vllm", "xformers", "flash_attn"}


def get_wheels(arguments: list[str], work_directory: Path) -> dict[str, Path]:
    """Returns wheels by name. Each argument is a key of PACKAGES or the path of a wheel."""
    wheels = {}
    for argument in arguments:
        if argument not in PACKAGES and not (argument.endswith(".whl") and Path(argument).is_file()):
            raise SystemExit(f"{argument} is neither a .whl file nor one of {', '.join(PACKAGES)}")
        name = Path(argument).name.partition("-")[0]
        if name in wheels:
            raise SystemExit(f"two wheels have the name {name}; measure them in separate runs")
        wheels[name] = _get_corpus_wheel(name, work_directory) if argument in PACKAGES else Path(argument).resolve()
    return wheels


def _get_corpus_wheel(name: str, work_directory: Path) -> Path:
    """Returns the path of the corpus wheel `name`, building it on first use."""
    directory = work_directory / "corpus" / name
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=work_directory) as temporary:
            tree, packed = Path(temporary, "tree"), Path(temporary, "packed")
            for spec in PACKAGES[name]:
                _move_into_tree(_download_package(spec, Path(temporary)), tree)
            for installer_file in ("INSTALLER", "REQUESTED", "direct_url.json"):
                next(tree.glob("*.dist-info")).joinpath(installer_file).unlink(missing_ok=True)
            packed.mkdir()
            subprocess.run(["wheel", "pack", "--dest-dir", packed, tree], check=True, stdout=subprocess.DEVNULL)
            packed.rename(directory)
    return next(directory.glob("*.whl"))


def _download_package(spec: str, directory: Path) -> Path:
    search_result = subprocess.check_output(
        ["micromamba", "search", "-c", "conda-forge", "--platform", "linux-64", "--json", spec]
    )
    url = json.loads(search_result)["result"]["pkgs"][0]["url"]
    archive, package = directory / url.rpartition("/")[2], directory / spec.partition("=")[0]
    urllib.request.urlretrieve(url, archive)
    subprocess.run(["micromamba", "package", "extract", archive, package], check=True, stdout=subprocess.DEVNULL)
    return package


def _move_into_tree(package: Path, tree: Path) -> None:
    destinations = dict.fromkeys([*package.glob("site-packages"), *package.glob("lib/python*/site-packages")], tree)
    if package.name in ("pytorch", "libtorch"):  # conda packages these separately; torch's wheel bundles them
        destinations |= {package / "include": tree / "torch/include"}
        destinations |= {library: tree / "torch/lib" / library.name for library in package.glob("lib/*.so")}
    for source, destination in destinations.items():
        for file in [source, *source.rglob("*")]:
            if file.is_file() and not file.is_symlink() and file.suffix != ".pyc":
                target = destination / file.relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
