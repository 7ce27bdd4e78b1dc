"""Generates the small upstream wheels that tests use instead of downloads."""

load("@bazel_skylib//rules:run_binary.bzl", "run_binary")

def fixture_wheel(name, description, filename):
    """Generates a wheel from a description in testdata/wheels.

    Args:
        name: The target's name.
        description: The label of the TOML file.
        filename: The wheel's file name, which determines its name, version and tags.
    """
    run_binary(
        name = name,
        srcs = [description],
        outs = [name + ".out/" + filename],
        args = ["$(execpath %s)" % description, "$(execpath %s.out/%s)" % (name, filename)],
        tool = "//tools/testutil/mkwheel",
    )
