"""Reads [kind, arguments, result] cases from stdin, and prints those where Python's result differs."""

import csv
import email.parser
import io
import itertools
import json
import sys

from packaging.markers import Marker
from packaging.metadata import Metadata
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

ENVIRONMENTS = [
    {"os_name": os_name, "python_version": python, "extra": extra}
    for os_name, python, extra in itertools.product(["nt", "posix"], ["3.9", "3.12"], ["", "a-b"])
]


def evaluate_in_environments(marker):
    try:
        return [marker is None or marker.evaluate(environment) for environment in ENVIRONMENTS]
    except (ValueError, KeyError):
        return "cannot be evaluated"


def normalize_specifier(specifier):
    if specifier.operator == "===":
        return str(specifier)
    number, star, _ = specifier.version.partition(".*")
    return specifier.operator + str(Version(number)) + star


def summarize_requirement(name, extras, url, specifiers, marker):
    return name, sorted(extras), url, {normalize_specifier(s) for s in specifiers}, evaluate_in_environments(marker)


def parse_requirement(text):
    r = Requirement(text)
    return summarize_requirement(canonicalize_name(r.name), r.extras, r.url or "", r.specifier, r.marker)


def convert_go_requirement(name, extras, url, specifiers, marker):
    parsed_marker = Marker(marker) if marker else None
    return summarize_requirement(name, set(extras or []), url, SpecifierSet(specifiers), parsed_marker)


def evaluate_marker(text, os_name, python, extra):
    return Marker(text).evaluate({"os_name": os_name, "python_version": python, "extra": extra})


def get_header_values(text, key):
    values = email.parser.HeaderParser().parsestr(text).get_all(key, [])
    return [value.strip(" \t\r\n").replace("\r", "").replace("\n", "") for value in values]


def format_record(*paths):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows((path, "", "") for path in sorted(paths))
    return text.getvalue()


def is_valid_metadata(text):
    try:
        Metadata.from_email(text)
    except ExceptionGroup:
        return False
    return True


REFERENCE_FUNCTIONS = {
    "metadata": is_valid_metadata,
    "version": lambda text: str(Version(text)),
    "compare": lambda a, b: (Version(a) > Version(b)) - (Version(a) < Version(b)),
    "contains": lambda specifiers, v: SpecifierSet(specifiers).contains(Version(v), prereleases=True),
    "requirement": parse_requirement,
    "marker": evaluate_marker,
    "header": get_header_values,
    "record": format_record,
}

for kind, arguments, actual in json.load(sys.stdin):
    try:
        expected = REFERENCE_FUNCTIONS[kind](*arguments)
    except ValueError:
        expected = None
    if kind == "requirement" and actual:
        actual = convert_go_requirement(**actual)
    if actual != expected:
        print(f"{kind} {arguments!r}: Go returned {actual!r}, Python returned {expected!r}")
