"""Versions in their normal form (PEP 440). Bazel needs them to name outputs during analysis."""

visibility("//...")

DIGITS = "0123456789"
LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

# For each suffix in turn, its spellings and their normal form. A spelling precedes any that is its prefix.
_SUFFIXES = [
    {"alpha": "a", "a": "a", "beta": "b", "b": "b", "preview": "rc", "pre": "rc", "c": "rc", "rc": "rc"},  # buildifier: disable=unsorted-dict-items
    {"post": ".post", "rev": ".post", "r": ".post"},  # buildifier: disable=unsorted-dict-items
    {"dev": ".dev"},
]

def contains_only(text, characters):
    """Returns whether `text` has at least one character, and only `characters`."""
    return text != "" and text.lstrip(characters) == ""

def _trim_zeros(digits):
    return digits.lstrip("0") or "0"

def _parse_number(text):
    rest = text.lstrip(DIGITS)
    return _trim_zeros(text[:len(text) - len(rest)]), rest

def _skip_separator(text):
    return text[1:] if text.startswith((".", "_", "-")) else text

def _parse_suffix(text, spellings):
    if "post" in spellings and text.startswith("-") and contains_only(text[1:2], DIGITS):
        text = "post" + text
    word = _skip_separator(text)
    for spelling, normal in spellings.items():
        if word.startswith(spelling):
            number, rest = _parse_number(_skip_separator(word.removeprefix(spelling)))
            return normal + number, rest
    return "", text

def _normalize_public(text):
    epoch, bang, text = text.lower().removeprefix("v").rpartition("!")
    if bang and not contains_only(epoch, DIGITS):
        return None
    release = text[:len(text) - len(text.lstrip(DIGITS + "."))].removesuffix(".")
    numbers = release.split(".")
    if "" in numbers:
        return None
    normal = (epoch.lstrip("0") + "!").removeprefix("!") + ".".join([_trim_zeros(number) for number in numbers])
    rest = text[len(release):]
    for spellings in _SUFFIXES:
        suffix, rest = _parse_suffix(rest, spellings)
        normal += suffix
    return None if rest else normal

def normalize_local(label):
    """Returns the normal form of what follows a version's `+`, or None if it is not valid.

    Args:
        label: The text after the `+`.

    Returns:
        A string or None.
    """
    segments = label.replace("-", ".").replace("_", ".").split(".")
    if not all([contains_only(segment, DIGITS + LETTERS) for segment in segments]):
        return None
    return ".".join([_trim_zeros(segment) if contains_only(segment, DIGITS) else segment.lower() for segment in segments])

def normalize_version(text):
    """Returns a version's normal form, or None if it is not valid.

    Args:
        text: A version in any valid form.

    Returns:
        A string or None.
    """
    public, plus, label = text.strip().partition("+")
    public = _normalize_public(public)
    label = normalize_local(label) if plus else ""
    return None if public == None or label == None else public + plus + label
