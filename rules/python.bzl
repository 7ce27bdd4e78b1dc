"""Patched wheels as dependencies of rules_python's rules. No other public file loads rules_python."""

load("//rules/private/python:checks.bzl", _check_venv = "check_venv")
load("//rules/private/python:patched_hub.bzl", _patched_hub = "patched_hub")
load("//rules/private/python:replacement.bzl", _replacement = "replacement")
load("//rules/private/python:wheel_library.bzl", _wheel_library = "wheel_library")

check_venv = _check_venv
patched_hub = _patched_hub
replacement = _replacement
wheel_library = _wheel_library
