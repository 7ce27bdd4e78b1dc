"""The default local version label of a recipe with `fixes`.

tools/internal/recipe is the reference implementation; both are tested on testdata/fix_labels.json.
"""

load(":recipe_values.bzl", "list_fixes")
load(":version.bzl", "DIGITS", "contains_only", "normalize_local")

visibility("//...")

_MAX_LABEL_LENGTH = 110

def _format_label_segments(id):
    segments = [segment for segment in id.replace(":", ".").replace("_", ".").replace("-", ".").split(".") if segment]
    if id.partition("-")[0].upper() not in ("CVE", "GHSA", "PYSEC"):
        segments.append("%x" % (hash(id) % (1 << 32)))
    return normalize_local(".".join(segments))

def _get_sort_key(label):
    # In PEP 440, a numeric segment follows every alphanumeric one.
    return [(1, len(segment), segment) if contains_only(segment, DIGITS) else (0, 0, segment) for segment in label.split(".")]

def derive_fix_label(recipe):
    """Returns the label for a recipe's `fixes`, or "" if it has none or sets a name or version.

    `rewheel` reports a malformed ID, and a label that is too long.

    Args:
        recipe: A dict of recipe keys, with its variables expanded.

    Returns:
        A string.
    """
    if any([recipe.get(key) for key in ("rename", "version", "local_version")]):
        return ""
    labels = {_format_label_segments(id.strip()): None for entry in list_fixes(recipe) for id in entry.split(",")}
    label = ".".join(sorted([label for label in labels if label], key = _get_sort_key, reverse = True))
    return label if len(label) <= _MAX_LABEL_LENGTH else ""
