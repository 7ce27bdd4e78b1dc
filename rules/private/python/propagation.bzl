"""Limits an aspect's propagation, where Bazel supports that."""

visibility("//...")

# A .bzl file cannot read Bazel's version. Bazel 9 has `propagation_predicate`, and differs from 7 and 8 in these two
# symbols. Either alone is unreliable: an addition may be backported, and flags can remove a native rule.
_HAS_PREDICATE = hasattr(attr, "label_list_dict") and not hasattr(native, "xcode_version")

def make_predicate_arguments(predicate):
    """Returns keyword arguments for `aspect`: `predicate` as its `propagation_predicate`, or none before Bazel 9."""
    return {"propagation_predicate": predicate} if _HAS_PREDICATE else {}
