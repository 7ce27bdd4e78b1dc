"""Version specifiers (PEP 440). tools/internal/python/pep440 is the reference implementation."""

load(":version.bzl", "DIGITS", "normalize_version")

visibility("//...")

def _parse_version(normalized):
    """Returns the parts of a normalized version. A suffix that it lacks is None."""
    public, _, local = normalized.partition("+")
    epoch, _, public = public.rpartition("!")
    public, _, dev = public.partition(".dev")
    public, _, post = public.partition(".post")
    pre = public.lstrip(DIGITS + ".")
    return {
        "dev": int(dev) if dev else None,
        "epoch": int(epoch or "0"),
        "local": local,
        "post": int(post) if post else None,
        "pre": (pre.rstrip(DIGITS), int(pre.lstrip("abcr"))) if pre else None,
        "release": [int(number) for number in public.removesuffix(pre).split(".")],
    }

def _get_sort_key(version):
    """The key ignores the local label."""
    release, post, dev = version["release"], version["post"], version["dev"]
    significant_length = max([0] + [i + 1 for i, number in enumerate(release) if number])

    # 1.0.dev1 precedes every pre-release of 1.0, and 1.0 follows them.
    pre = version["pre"] or ("" if post == None and dev != None else "z", 0)
    return (version["epoch"], release[:significant_length], pre, -1 if post == None else post, (1, 0) if dev == None else (0, dev))

def _has_release_prefix(version, epoch, prefix):
    return version["epoch"] == epoch and (version["release"] + [0] * len(prefix))[:len(prefix)] == prefix

def _compare(version, operator, bound, has_wildcard):
    key, bound_key = _get_sort_key(version), _get_sort_key(bound)
    if operator in ("==", "!="):
        if has_wildcard:
            return _has_release_prefix(version, bound["epoch"], bound["release"]) == (operator == "==")
        return (key == bound_key and bound["local"] in ("", version["local"])) == (operator == "==")
    if operator == "~=":
        return key >= bound_key and _has_release_prefix(version, bound["epoch"], bound["release"][:-1])
    if operator == "<" and bound["pre"] == None and bound["dev"] == None:
        return key < _get_sort_key(bound | {"dev": 0})  # <2.0 excludes the pre-releases of 2.0.
    if operator == ">" and bound["post"] == None and bound["dev"] == None and version["post"] != None:
        return _get_sort_key(version | {"dev": None, "post": None}) > bound_key  # >2.0 excludes its post-releases.
    return {"<": key < bound_key, "<=": key <= bound_key, ">": key > bound_key, ">=": key >= bound_key}[operator]

def _match_specifier(specifier, version):
    operand = specifier.lstrip("=!<>~")
    operator, operand = specifier.removesuffix(operand), operand.strip()
    if operator == "===":
        if not operand or any([character in operand for character in " \t\r\n;)".elems()]):
            return False, "expected one word after ==="
        return operand.lower() == version, None
    if operator not in ("==", "!=", "~=", "<", "<=", ">", ">="):
        return False, "expected it to start with one of == != >= <= > < ~= ==="
    has_wildcard, is_equality = operand.endswith(".*"), operator in ("==", "!=")
    normalized = normalize_version(operand.removesuffix(".*"))
    if not normalized:
        return False, "expected one version after the operator, and a comma before the next"
    bound = _parse_version(normalized)
    if has_wildcard and (not is_equality or normalized.strip(DIGITS + ".!")):
        return False, ".* can only follow == or != and a release without suffixes"
    if bound["local"] and not is_equality:
        return False, "a local label can only follow == or !="
    if operator == "~=" and len(bound["release"]) < 2:
        return False, "~= needs at least two numbers, as in ~=1.4"
    return _compare(_parse_version(version), operator, bound, has_wildcard), None

def match_specifiers(specifiers, version):
    """Tests a version against comma-separated specifiers. Pre-releases are not excluded by default.

    Args:
        specifiers: Text such as `>=1.2,!=1.5.*`. Empty text matches every version.
        version: A normalized version.

    Returns:
        Whether the version satisfies all of them, and an error message or None.
    """
    items = [item.strip() for item in specifiers.split(",")]
    matches_all = True
    for item in items if items[-1] else items[:-1]:
        matches, error = _match_specifier(item, version)
        if error:
            return False, "%r is not a version specifier: %s" % (item, error)
        matches_all = matches_all and matches
    return matches_all, None
