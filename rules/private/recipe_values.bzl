"""Operations on a recipe as a dict from keys to values."""

load(":recipe_keys.bzl", "RECIPE_KEYS")

visibility("//...")

_TYPE_BY_KIND = {
    "bool": "bool",
    "files": "list",
    "int": "int",
    "named_files": "dict",
    "named_json": "dict",
    "named_strings": "dict",
    "named_tables": "dict",
    "string": "string",
    "strings": "list",
    "tables": "list",
}

def _map_entry(key, entry, convert):
    if type(entry) != "dict":
        return convert(key, entry)
    if key != "patches" or not entry.get("file"):
        fail("%s has the entry %r; expected a label or, in patches, a dict with the label \"file\"" % (key, entry))
    return entry | {"file": convert(key, entry["file"])}

def map_labels(recipe, convert):
    """Returns a copy of a recipe with other values in place of its labels. It fails if a value has the wrong type.

    Args:
        recipe: A dict. Items that are not recipe keys are copied.
        convert: A function from a recipe key and one of its labels to the new value.

    Returns:
        A dict without the keys whose value is None.
    """
    converted = {}
    for key, value in recipe.items():
        if value == None:
            continue
        kind = RECIPE_KEYS[key].kind if key in RECIPE_KEYS else None
        if kind == "files" and type(value) == "select":
            value = [value]
        if _TYPE_BY_KIND.get(kind, type(value)) != type(value):
            fail("%s is %r, expected a value of type %s" % (key, value, _TYPE_BY_KIND[kind]))
        if kind == "files":
            value = [_map_entry(key, entry, convert) for entry in value]
        elif kind == "named_files":
            value = {member: convert(key, label) for member, label in value.items()}
        elif kind == "table":
            value = convert(key, value)
        converted[key] = value
    return converted

def merge_recipes(recipe, overlay):
    """Returns `recipe` with `overlay` on top: lists are appended, dicts are merged, and other keys that are set override.

    Args:
        recipe: A dict of the keys that are set.
        overlay: A dict of recipe keys.

    Returns:
        A dict.
    """
    merged = dict(recipe)
    for key, value in overlay.items():
        if not value and type(value) != "int":
            continue
        if type(value) == "list":
            value = recipe.get(key, []) + value
        elif type(value) == "dict":
            value = recipe.get(key, {}) | value
        merged[key] = value
    return merged

def get_patch_files(recipe):
    """Returns the file of each entry in a recipe's `patches`."""
    return [entry["file"] if type(entry) == "dict" else entry for entry in recipe.get("patches", [])]

def list_fixes(recipe):
    """Returns the `fixes` entries of a recipe and of its patches, as strings."""
    tables = [table for table in [recipe] + recipe.get("patches", []) if type(table) == "dict"]

    # `rewheel` reports a value of the wrong type.
    return [str(entry) for table in tables if type(table.get("fixes")) in ("list", "tuple") for entry in table["fixes"]]
