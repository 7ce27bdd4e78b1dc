"""Expands a profile's variables in the keys that analysis reads. `rewheel` expands the other keys.

tools/internal/recipe is the reference implementation; both are tested on testdata/profiles.json.
"""

load(":fix_label.bzl", "derive_fix_label")
load(":version.bzl", "DIGITS", "LETTERS", "contains_only")

visibility("//...")

def _expand_template(key, template, variables, profile):
    """Returns the expanded template, and the names of the variables that it references."""
    pieces = template.split("{")
    expanded, referenced = pieces[0], []
    for previous, piece in zip(pieces, pieces[1:]):
        reference, closing_brace, rest = piece.partition("}")
        name, dot, index = reference.partition(".")
        is_identifier = contains_only(name, LETTERS + DIGITS + "_") and name[0] not in DIGITS

        # ${NAME} is literal text, as in ${ORIGIN}.
        if previous.endswith("$") or not closing_brace or not is_identifier or dot and not contains_only(index, DIGITS):
            expanded += "{" + piece
            continue
        if name not in variables:
            fail("%s uses {%s}, but the variables are %s" % (key, reference, ", ".join(variables)))
        value = profile.get(name) or variables[name].get("default", "")
        if dot and value:
            parts = value.split(".")
            if int(index) >= len(parts):
                fail("%s uses {%s}, but %s is %r, which has no part %s; parts count from 0" % (key, reference, name, value, index))
            value = parts[int(index)]
        expanded += value + rest
        referenced.append(name)
    return expanded, referenced

def _get_profile(recipe):
    return {name: value.strip() for name, value in recipe.get("profile", {}).items() if value.strip()}

def expand_strings(recipe, key):
    """Returns the list of strings that a recipe has under `key`, with its variables expanded."""
    templates, variables = recipe.get(key, []), recipe.get("variables")
    return [_expand_template(key, template, variables, _get_profile(recipe))[0] for template in templates] if variables else templates

def expand_versions(recipe):
    """Returns a copy of the recipe in which `version` and `local_version` are no longer templates, and `local_version` has its default.

    Args:
        recipe: A dict of recipe keys.

    Returns:
        A dict.
    """
    expanded = dict(recipe)
    variables = recipe.get("variables")
    profile = _get_profile(recipe)
    for key in ("version", "local_version") if variables else []:
        expanded[key], referenced = _expand_template(key, recipe.get(key, ""), variables, profile)
        if key == "local_version" and referenced and not any([name in profile for name in referenced]):
            expanded[key] = ""  # With no profile, the wheel keeps its base version.
    label = derive_fix_label(expanded)
    if label:
        expanded["local_version"] = label
    return expanded
