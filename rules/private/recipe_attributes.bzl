"""Turns the recipe's keys into a rule's attributes, and a macro's arguments into their values."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":providers.bzl", "SourcePinInfo")
load(":recipe_keys.bzl", "RECIPE_KEYS")
load(":recipe_values.bzl", "map_labels")

visibility("//...")

# No attribute type holds nested values, so a macro passes these kinds to its rule as JSON.
NESTED_KINDS = ("tables", "named_tables", "named_json")

# An int attribute has no None.
UNSET_NUMBER = -1

_ATTRIBUTE_BY_KIND = {
    "bool": attr.bool,
    "files": lambda doc: attr.label_list(doc = doc, allow_files = True),
    "int": lambda doc: attr.int(doc = doc, default = UNSET_NUMBER),
    "named_files": lambda doc: attr.string_keyed_label_dict(doc = doc, allow_files = True),
    "named_json": attr.string,
    "named_strings": attr.string_dict,
    "named_tables": attr.string,
    "string": attr.string,
    "strings": attr.string_list,
    "table": lambda doc: attr.label(doc = doc, providers = [SourcePinInfo]),
    "tables": attr.string,
}

_NOTES = {
    "add": "Maps each member to a label.",
    "bundle": "Of a target with several files, such as a `cc_library`, only the shared libraries are taken.",
    "compression": "Either `keep` or `stored`.",
    "elf_rules": "A list of dicts with the ELF keys, such as `[{\"elf\": [\"a/*.so\"], \"set_runpath\": \"$ORIGIN\"}]`.",
    "manifests": "A list of dicts such as `[{\"glob\": \"models/*/*.json\", \"root\": \".\", \"fields\": [\"testcases[].prompt_file\"]}]`.",
    "patch_strip": "-1 means that it is not set.",
    "patches": "An entry may also be a `select` of label lists, or a dict with the label `file` and its own `strip`, `include`, `exclude` and `fixes`.",
    "provenance_keys": "A dict of any values.",
    "replace": "Maps each member to a label.",
    "source": "A `pins.source`.",
    "trust_record": "It saves no time here, since the shared check always runs.",
    "variables": "A dict such as `{\"cuda\": {\"pattern\": \"[0-9.]+\", \"default\": \"12.4\"}}`.",
    "when": "A list of dicts such as `[{\"platform\": \"*linux*\", \"patches\": [\"linux.patch\"]}]`.",
}

# The macros set these, and the reference omits them.
JSON_RECIPE_ATTRIBUTES = {
    "recipe_json": attr.string(doc = "Internal: recipe keys whose nested values contain labels."),
    "recipe_labels": attr.string_keyed_label_dict(doc = "Internal: the target of each label in `recipe_json`.", allow_files = True),
}

def _format_doc(key):
    text = RECIPE_KEYS[key].help
    return (text[0].upper() + text[1:] + ". " + _NOTES.get(key, "")).strip()

def make_recipe_attributes(keys):
    """Returns a rule's attributes for these recipe keys, and the two that read build flags.

    Args:
        keys: One of `KEY_SETS`.

    Returns:
        A dict for `rule`'s `attrs`.
    """
    return {key: _ATTRIBUTE_BY_KIND[RECIPE_KEYS[key].kind](doc = _format_doc(key)) for key in keys} | JSON_RECIPE_ATTRIBUTES | {
        "from_flags": attr.string_keyed_label_dict(
            doc = "Maps attributes to the build flags that override them, such as a `string_flag` for `set_runpath`. An empty value is ignored.",
            providers = [BuildSettingInfo],
        ),
        "profile_flags": attr.string_keyed_label_dict(
            doc = "Maps variables to the `string_flag`s that set their values. An empty value is ignored.",
            providers = [BuildSettingInfo],
        ),
    }

def check_nested(key, value):
    """Fails unless `value` has the structure of its key, whose kind is one of `NESTED_KINDS`.

    Args:
        key: A recipe key.
        value: Its decoded value.
    """
    kind = RECIPE_KEYS[key].kind
    tables = value.values() if kind == "named_tables" and type(value) == "dict" else value
    if type(value) != ("list" if kind == "tables" else "dict") or kind != "named_json" and any([type(table) != "dict" for table in tables]):
        fail("%s is %r. Expected: %s" % (key, value, _NOTES[key]))

def get_shared_attributes(kwargs):
    """Returns the arguments of a macro that apply to all of its targets."""
    return {key: kwargs[key] for key in ("compatible_with", "tags", "target_compatible_with", "testonly", "visibility") if key in kwargs}

def get_manual_attributes(kwargs):
    """Returns `get_shared_attributes`, for a target that wildcards must skip."""
    return get_shared_attributes(kwargs) | {"tags": [tag for tag in kwargs.get("tags") or [] if tag != "manual"] + ["manual"]}

def encode_recipe(name, kwargs):
    """Returns a macro's arguments as attributes of a rule with `make_recipe_attributes`.

    Args:
        name: The target's name.
        kwargs: The arguments. A `select` is passed through, so the branches of a nested value must use `json.encode`.

    Returns:
        A dict.
    """
    attributes, labels, recipe = dict(kwargs), {}, {}

    def encode_label(_key, label):
        if type(label) == "select":  # A macro cannot read its branches.
            filegroup = "%s.select_%d" % (name, len(labels))
            native.filegroup(name = filegroup, srcs = label, **(get_manual_attributes(kwargs) | {"visibility": ["//visibility:private"]}))
            label = ":" + filegroup
        labels[str(label)] = label
        return str(label)

    patches = kwargs.get("patches")
    if type(patches) == "list" and any([type(entry) in ("dict", "select") for entry in patches]):
        recipe = map_labels({"patches": attributes.pop("patches")}, encode_label)
    if type(kwargs.get("when")) == "list":
        check_nested("when", kwargs["when"])
        recipe["when"] = [map_labels(section, encode_label) for section in attributes.pop("when")]
    if recipe:
        attributes |= {"recipe_json": json.encode(recipe), "recipe_labels": labels}
    return {
        key: json.encode(value) if key in RECIPE_KEYS and RECIPE_KEYS[key].kind in NESTED_KINDS and type(value) in ("dict", "list") else value
        for key, value in attributes.items()
    }
