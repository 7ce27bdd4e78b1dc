"""Providers."""

load(":recipe_keys.bzl", "DOCUMENT_SUFFIXES", "FIX_DOCUMENTS")

visibility("//...")

_PATCHED_WHEEL_FIELDS = {
    "metadata": "File: the wheel's METADATA, for steps that need its requirements but not the wheel.",
    "provenance": "File: the JSON record of the inputs and the changes.",
    "requirement_edits": "list of struct: `drop_requires` and `requires` of each recipe that led to the wheel, first to last.",
    "sbom": "File: a CycloneDX SBOM with the wheel's pedigree.",
    "statement": "File: an in-toto statement with SLSA provenance.",
    "upstream": "File: the wheel that was patched.",
    "wheel": "File: the patched wheel, under its real file name.",
}

PatchedWheelInfo = provider(
    doc = "The outputs of a `patched_wheel`. Each File but `upstream` is also an output group of that name.",
    fields = _PATCHED_WHEEL_FIELDS | {
        name: ("File or None: the `%s` document, if the recipe or an earlier one has `fixes`." if name in FIX_DOCUMENTS else "File: the `%s` document.") % suffix
        for name, suffix in DOCUMENT_SUFFIXES.items()
        if name not in _PATCHED_WHEEL_FIELDS
    },
)

WheelPinInfo = provider(
    doc = "The origin of a `pins.wheel` file.",
    fields = {"url": "string: its first URL, without credentials."},
)

SourcePinInfo = provider(
    doc = "A `pins.source`, and the recorded state of its checkout.",
    fields = {
        "copies": "list of File: the files that `state` references.",
        "pin": "dict: the recipe's `source` table.",
        "state": "File: the git and file system state, which `rewheel` verifies against the pin.",
    },
)

RecipeInfo = provider(
    doc = "A `patched_wheel`'s recipe, for the targets that run `rewheel` with it.",
    fields = {
        "has_fixes": "bool: whether a recipe in the lineage declares fixes.",
        "recipe": "dict: the result of `read_recipe`, without the Origin keys.",
        "upstream_provenance": "File or None: the provenance of an already patched `src`.",
    },
)

UnreplacedWheelInfo = provider(
    doc = "A `patched_hub`'s locked wheel that must not be a recipe's `src`, because the hub would ignore the recipe.",
    fields = {"error": "string: the cause and the remedy."},
)
