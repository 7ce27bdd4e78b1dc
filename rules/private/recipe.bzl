"""Reads a target's recipe from its attributes, and writes it as the JSON file that `rewheel` reads."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":arguments.bzl", "make_file_argument")
load(":conditions.bzl", "CONDITION_KEYS", "match_conditions")
load(":providers.bzl", "SourcePinInfo")
load(":recipe_attributes.bzl", "NESTED_KINDS", "UNSET_NUMBER", "check_nested")
load(":recipe_keys.bzl", "KEY_SETS", "RECIPE_KEYS")
load(":recipe_values.bzl", "map_labels", "merge_recipes")
load(":upstream.bzl", "get_wheel_file")

visibility("//...")

def _resolve_target(key, target):
    """Returns a `SourcePinInfo`, a File or, for a key that is a list, a list of Files."""
    if type(target) != "Target":
        fail("%s has the label %r inside json.encode, where Bazel cannot see it; pass `when` as a list, and use select in place of the label" % (key, target))
    kind, files = RECIPE_KEYS[key].kind, target[DefaultInfo].files.to_list()
    if kind == "table":
        return target[SourcePinInfo] if SourcePinInfo in target else fail("%s: %s is not a pins.source" % (key, target.label))
    if kind == "named_files":
        return files[0] if len(files) == 1 else fail("%s: %s has %d files, expected one" % (key, target.label, len(files)))
    if key == "link_wheels":
        return [get_wheel_file(target)]
    if key == "bundle" and len(files) > 1:
        libraries = [file for file in files if file.basename.rstrip(".0123456789").endswith(".so")]
        return libraries or fail("bundle: none of the files of %s is named *.so or *.so.VERSION" % target.label)
    return files

def _resolve_targets(recipe):
    resolved = map_labels(recipe, _resolve_target)
    for key, entries in resolved.items():
        if RECIPE_KEYS[key].kind == "files":
            resolved[key] = [
                entry | {"file": file} if type(entry) == "dict" else file
                for entry in entries
                for file in (entry["file"] if type(entry) == "dict" else entry)
            ]
    return merge_recipes({}, resolved)

def resolve_json_recipe(ctx, recipe):
    """Returns a decoded JSON recipe in the form of `read_recipe`. Its labels are keys of the attribute `recipe_labels`."""
    return _resolve_targets(map_labels(recipe, lambda _key, label: ctx.attr.recipe_labels.get(label, label)))

def _apply_flags(ctx, values):
    for key, flag in ctx.attr.from_flags.items():
        if key not in values or RECIPE_KEYS[key].kind not in ("bool", "int", "string", "strings"):
            fail("from_flags: %r is not an attribute that holds a string, a list of strings, a number or a bool" % key)
        value = flag[BuildSettingInfo].value
        if type(value) != type(values[key]):
            fail("from_flags: %s holds a %s, but %s is a %s" % (flag.label, type(value), key, type(values[key])))
        if value not in ("", [], UNSET_NUMBER):
            values[key] = value

    if "profile" in values:
        flag_values = {name: str(flag[BuildSettingInfo].value) for name, flag in ctx.attr.profile_flags.items()}
        for name in flag_values:
            if name not in json.decode(values["variables"] or "{}"):
                fail("profile_flags: %r is not one of the variables" % name)
        choices = values["profile"].items() + flag_values.items()
        values["profile"] = {name: value for name, value in choices if value.strip()}

def _select_sections(sections, filename):
    selected = []
    for index, section in enumerate(sections):
        keys = map_labels({key: value for key, value in section.items() if key not in CONDITION_KEYS}, lambda _key, label: label)
        for key, value in keys.items():
            if key not in KEY_SETS["wheel"]:
                fail("when section %d: unknown key %r; expected a recipe key or one of %s" % (index + 1, key, ", ".join(CONDITION_KEYS)))
            if RECIPE_KEYS[key].kind in NESTED_KINDS:
                check_nested(key, value)
        matches, error = match_conditions(section, filename)
        if error:
            fail("when section %d: %s" % (index + 1, error))
        if matches:
            selected.append(keys)
        else:
            # `rewheel` refuses a glob that can match no wheel.
            selected.append({"when": [{key: section[key] for key in CONDITION_KEYS if key in section}]})
    return selected

def read_recipe(ctx, upstream_filename = None):
    """Returns the recipe keys that the target sets, with build flags applied and nested values decoded.

    The matching `when` sections are merged here, because they can change the output's name. So the
    files of the other sections are inputs of no action; `when` keeps only their conditions.

    Args:
        ctx: The context of a rule with `make_recipe_attributes`.
        upstream_filename: The upstream wheel's base name, if the rule has `when`.

    Returns:
        A dict. It has Files instead of labels, and a `SourcePinInfo` for `source`.
    """
    values = {key: getattr(ctx.attr, key) for key in RECIPE_KEYS if hasattr(ctx.attr, key)}
    _apply_flags(ctx, values)
    values = {key: value for key, value in values.items() if value not in ("", UNSET_NUMBER)}
    for key, value in values.items():
        if RECIPE_KEYS[key].kind in NESTED_KINDS:
            values[key] = json.decode(value)
            check_nested(key, values[key])

    json_recipe = json.decode(ctx.attr.recipe_json or "{}")
    sections = _select_sections(values.pop("when", []) + json_recipe.pop("when", []), upstream_filename)
    recipe = _resolve_targets(values)
    for overlay in [json_recipe] + sections:
        recipe = merge_recipes(recipe, resolve_json_recipe(ctx, overlay))
    return recipe

def split_origin(recipe):
    """Returns two recipes: the keys that affect the output, and the Origin keys, which affect only its provenance."""
    origin = {key: value for key, value in recipe.items() if RECIPE_KEYS[key].group == "Origin"}
    return {key: value for key, value in recipe.items() if key not in origin}, origin

def write_recipe(ctx, recipe, suffix = ".recipe.json"):
    """Writes a recipe as JSON.

    A path in the JSON would defeat path mapping. So each File becomes "$N", and the Nth
    `--recipe-input` argument, counting from 0, has its path.

    Args:
        ctx: The rule's context.
        recipe: The result of `read_recipe`, or a subset of it.
        suffix: The JSON file is named after the target, with this suffix.

    Returns:
        A struct: `arguments`, as in arguments.bzl, and `inputs`, the Files that they reference indirectly.
    """
    output = ctx.actions.declare_file(ctx.label.name + suffix)
    arguments, inputs, files = [make_file_argument("--recipe-json=", output)], [], []

    def add_input(key, value):
        if RECIPE_KEYS[key].kind == "table":
            arguments.append(make_file_argument("--checkout-state=", value.state))
            inputs.extend(value.copies)
            return value.pin
        files.append(value)
        return "$%d" % (len(files) - 1)

    ctx.actions.write(output, json.encode(map_labels(recipe, add_input)))
    return struct(arguments = arguments + [make_file_argument("--recipe-input=", file) for file in files], inputs = inputs)
