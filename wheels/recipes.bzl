"""The recipes that several targets share, such as a real wheel and its `_twin` fixture, which needs no download."""

load("//rules:defs.bzl", "patched_wheel", "wheel_variants")

_BACKEND = "vllm/v1/attention/backends/flashinfer.py"

def vllm_specmeta(name, src, patch, source, backend_before, backend_after, local_version = "mayhem.specmeta1", compression = "stored", **kwargs):
    """vLLM 0.24.0 with one fix to its FlashInfer attention backend.

    Args:
        name: The target's name.
        src: The upstream wheel.
        patch: The fix as a patch.
        source: The fix as a `pins.source`, which is used instead of `patch` when it has a checkout.
        backend_before: The SHA-256 of the backend's file in the upstream wheel.
        backend_after: Its SHA-256 with the fix.
        local_version: The version's local label.
        compression: How the wheel's members are written.
        **kwargs: The commits, other recipe keys, and the attributes that all rules have.
    """

    def select_by_origin(from_source, from_patch):
        return select({source + "//:is_available": from_source, "//conditions:default": from_patch})

    patched_wheel(
        name = name,
        src = src,
        source = select_by_origin(source, None),
        patches = select_by_origin([], [patch]),
        patch_include = select_by_origin([], ["vllm/**"]),  # The patch also adds a test.
        expect_before = {_BACKEND: backend_before},
        expect_after = {_BACKEND: backend_after},
        local_version = local_version,
        version_files = ["vllm/_version.py"],
        commit_id = "g" + kwargs["fix_commit"][:9],
        compression = compression,
        provenance_keys = {"backend": {"original_sha256": backend_before, "path": _BACKEND, "sha256": backend_after}},
        **kwargs
    )

def vllm_specmeta_variant(name, recipe):
    """Declares a `vllm_specmeta` from a dict of its arguments, which a BUILD file cannot unpack."""
    vllm_specmeta(name = name, **recipe)

def jaxlib_runpath(name, src, **kwargs):
    """jaxlib for a cluster that has its own CUDA, and whose pip rejects manylinux wheels.

    Args:
        name: The target's name.
        src: The upstream wheel.
        **kwargs: The attributes that all rules have.
    """
    patched_wheel(
        name = name,
        src = src,
        from_flags = {
            "add_origin": ":jaxlib_add_origin",
            "platform_tag": ":jaxlib_tag",
            "set_runpath": ":jaxlib_set_runpath",
        },
        **kwargs
    )

# One wheel for each TensorRT release, with an exact pin. With no profile, the version stays 0.1.0.
_TENSORRT = dict(
    elf_rules = [
        {
            "elf": ["trt_demo/*.so"],
            "set_runpath": "$ORIGIN/lib",
        },
        {
            "elf": ["trt_demo/lib/*.so"],
            "set_runpath": "$ORIGIN/../../tensorrt_libs",
        },
        {
            "elf": ["trt_demo/lib/models/*.so"],
            "set_runpath": "$ORIGIN/..:$ORIGIN/../../../tensorrt_libs",
        },
    ],
    local_version = "trt{tensorrt.0}{tensorrt.1}",
    requires = [
        'tensorrt=={tensorrt}; platform_machine == "aarch64"',
        'tensorrt=={tensorrt}; platform_machine == "x86_64"',
    ],
    variables = {
        "tensorrt": {
            "default": "11.1.0.106",
            "pattern": r"[0-9]+(\.[0-9]+){3}",
        },
    },
)

def tensorrt_variants(name, **kwargs):
    """Builds a project's wheel for several TensorRT releases at once."""
    wheel_variants(name = name, **(_TENSORRT | kwargs))

def tensorrt_wheel(name, **kwargs):
    """Builds a project's wheel for the TensorRT release that a flag selects."""
    patched_wheel(name = name, **(_TENSORRT | kwargs))
