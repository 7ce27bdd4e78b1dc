"""The conditions of `when` sections. tools/internal/recipe is the reference implementation; both are tested on testdata/conditions.json."""

load(":specifier.bzl", "match_specifiers")
load(":version.bzl", "DIGITS", "LETTERS", "contains_only")
load(":wheel_name.bzl", "parse_wheel_name")

visibility("//...")

CONDITION_KEYS = ["platform", "python", "upstream_version"]

def match_glob(pattern, text):
    """Matches a glob.

    Args:
        pattern: A string in which `*` and `?` are wildcards.
        text: The string to match.

    Returns:
        A bool.
    """
    offsets = [0]  # The ascending lengths of the text's prefixes that the pattern has matched so far.
    for character in pattern.elems():
        if character == "*":
            offsets = range(offsets[0], len(text) + 1) if offsets else []
        else:
            offsets = [offset + 1 for offset in offsets if offset < len(text) and character in ("?", text[offset])]
    return len(text) in offsets

def _match_tags(key, pattern, tags):
    if pattern and not contains_only(pattern, LETTERS.lower() + DIGITS + "_*?"):
        return False, "%s is %r; expected one tag in lower case, in which * and ? are wildcards" % (key, pattern)
    return not pattern or any([match_glob(pattern, tag) for tag in tags]), None

def match_conditions(section, filename):
    """Evaluates a section's conditions.

    Args:
        section: A dict, in which each of `CONDITION_KEYS` is optional.
        filename: The upstream wheel's base name.

    Returns:
        Whether all conditions hold, and an error message or None.
    """
    for key in CONDITION_KEYS:
        if type(section.get(key, "")) != "string":
            return False, "%s is %r, expected a string" % (key, section[key])
    platform, python, specifiers = [section.get(key, "") for key in CONDITION_KEYS]
    if not platform + python + specifiers:
        return False, "it has no condition; set platform, python or upstream_version"
    if section.get("when"):
        return False, "sections cannot be nested; repeat the conditions in another section"
    name = parse_wheel_name(filename)
    version_matches, error = match_specifiers(specifiers, name.version)
    if error:
        return False, "upstream_version: %s; expected a specifier such as \">=2.1\"" % error
    major, _, minor = python.partition(".")
    if len(major) == 1 and contains_only(major, DIGITS) and contains_only(minor, DIGITS):
        python = "??" + major + minor
    platform_matches, platform_error = _match_tags("platform", platform, name.platform)
    python_matches, python_error = _match_tags("python", python, name.python)
    return version_matches and platform_matches and python_matches, platform_error or python_error
