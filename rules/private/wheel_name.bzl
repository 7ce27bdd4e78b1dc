"""Wheels' file names. tools/internal/python/wheelname is the reference implementation; both are tested on testdata/wheel_names.json."""

load(":version.bzl", "DIGITS", "LETTERS", "contains_only", "normalize_local", "normalize_version")

visibility("//...")

_ALPHANUMERIC = DIGITS + LETTERS
_PRINTABLE = " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~"
_TAG_SETS = {"abi": "ABI", "platform": "platform", "python": "Python"}

def unescape_url(text):
    """Decodes the `%XX` escapes of printable ASCII, which is all that a wheel's name can contain.

    Args:
        text: A part of a URL.

    Returns:
        A string.
    """
    pieces = text.split("%")
    for i in range(1, len(pieces)):
        escape = pieces[i][:2]
        code = int(escape, 16) if len(escape) == 2 and contains_only(escape, DIGITS + "abcdefABCDEF") else 0
        pieces[i] = _PRINTABLE[code - 32] + pieces[i][2:] if 32 <= code and code < 127 else "%" + pieces[i]
    return "".join(pieces)

def normalize_distribution(name):
    """Returns a distribution's name in file name form, such as `my_name`, or None if it is not valid.

    Args:
        name: The name in any valid form.

    Returns:
        A string or None.
    """
    if not contains_only(name, _ALPHANUMERIC + "._-") or name.strip("._-") != name:
        return None
    return "_".join([word for word in name.lower().replace("-", "_").replace(".", "_").split("_") if word])

def get_linux_architecture(platform):
    """Returns the architecture in a Linux platform tag, "" if it names none, or None for another system.

    Args:
        platform: One platform tag.

    Returns:
        A string or None.
    """
    fields = platform.split("_")
    if fields[0] in ("linux", "manylinux1", "manylinux2010", "manylinux2014"):
        return "_".join(fields[1:])
    if fields[0] in ("manylinux", "musllinux") and len(fields) >= 3 and _starts_with_digit(fields[1]) and _starts_with_digit(fields[2]):
        return "_".join(fields[3:])
    return None

def _starts_with_digit(text):
    return contains_only(text[:1], DIGITS)

def _sort_unique(tags):
    return sorted({tag: None for tag in tags})

def _set_parts(name, parts):
    """Puts the normal form of each part into `name`, and returns an error message or None."""
    for part, text in parts.items():
        if part == "distribution":
            name[part] = normalize_distribution(text)
            if not name[part]:
                return "%r is not a name: expected ASCII letters and digits, with . _ or - between them" % text
        elif part == "version":
            name[part] = normalize_version(text)
            if not name[part]:
                return "%r is not a version: expected one such as 1.2.3, 2.0rc1 or 1.2.3+acme.1 (PEP 440)" % text
        elif part == "local":
            label = normalize_local(text)
            if not label:
                return "%r is not a local version label: expected ASCII letters and digits, with dots between them, such as acme.1" % text
            name["version"] += ("." if "+" in name["version"] else "+") + label
        elif part == "build":
            name[part] = text
            if not _starts_with_digit(text) or not contains_only(text, _ALPHANUMERIC + "._"):
                return "build tag %r is not valid: expected a digit, then ASCII letters, digits, underscores or dots, such as 1acme" % text
        else:
            name[part] = _sort_unique(text.lower().split("."))
            if "" in name[part] or not contains_only(text, _ALPHANUMERIC + "._"):
                return "%s tag %r is not valid: expected ASCII letters, digits and underscores, with a dot between tags" % (_TAG_SETS[part], text)
            if part == "python" and _starts_with_digit(name[part][0]):
                return "Python tag %r is not valid: expected the interpreter first, as in cp312 or py3" % text
    return None

def _parse_filename(name, filename):
    filename = unescape_url(filename)
    fields = filename.removesuffix(".whl").split("-")
    if not filename.endswith(".whl") or len(fields) not in (5, 6, 7):
        error = "expected NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl"
    elif len(fields) == 7 or len(fields) == 6 and not _starts_with_digit(fields[2]):
        error = "it has a variant label (PEP 825), which is not supported, or a build tag that starts with no digit"
    else:
        name["build"] = ""
        parts = ["distribution", "version"] + (["build"] if len(fields) == 6 else []) + ["python", "abi", "platform"]
        error = _set_parts(name, dict(zip(parts, fields)))
    return error and "%r is not a wheel's file name: %s" % (filename, error)

def parse_wheel_name(filename):
    """Splits a wheel's file name into its normalized parts, or fails.

    Args:
        filename: The base name, which may be URL-escaped.

    Returns:
        A struct of the strings `distribution`, `version` and `build`, and the sorted lists `python`, `abi` and `platform`.
    """
    name = {}
    error = _parse_filename(name, filename)
    if error:
        fail(error)
    return struct(**name)

def _keep_architectures(name, old_platforms):
    platforms = []
    for tag in name["platform"]:
        if get_linux_architecture(tag) != "":
            platforms.append(tag)
            continue
        for old in old_platforms:
            if not get_linux_architecture(old):
                return "platform tag %r keeps the wheel's Linux architecture, but its tag %r names none; give the whole tag, such as %s_x86_64" % (tag, old, tag)
            platforms.append(tag + "_" + get_linux_architecture(old))
    name["platform"] = _sort_unique(platforms)
    return None

_PART_BY_KEY = [
    ("rename", "distribution"),
    ("version", "version"),
    ("local_version", "local"),
    ("build_tag", "build"),
    ("python_tag", "python"),
    ("abi_tag", "abi"),
    ("platform_tag", "platform"),
]

def compute_wheel_name(filename, recipe):
    """Computes the file name of a recipe's output wheel.

    Args:
        filename: The upstream wheel's base name.
        recipe: A dict of the recipe's keys, with its variables expanded.

    Returns:
        The new file name and None, or None and an error message.
    """
    name = {}
    error = _parse_filename(name, filename)
    old_platforms = name.get("platform")
    error = error or _set_parts(name, {part: recipe[key] for key, part in _PART_BY_KEY if recipe.get(key)})
    if recipe.get("platform_tag"):
        error = error or _keep_architectures(name, old_platforms)
    if error:
        return None, error
    fields = [name["distribution"], name["version"], name["build"]] + [".".join(name[part]) for part in ("python", "abi", "platform")]
    return "-".join([field for field in fields if field]) + ".whl", None
