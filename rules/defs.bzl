"""Rules that patch Python wheels."""

load("//rules/private:editable_wheel.bzl", _editable_wheel = "editable_wheel")
load("//rules/private:patched_sdist.bzl", _patched_sdist = "patched_sdist")
load("//rules/private:providers.bzl", _PatchedWheelInfo = "PatchedWheelInfo")
load("//rules/private:toolchain.bzl", _rewheel_toolchain = "rewheel_toolchain")
load("//rules/private:wheel_index.bzl", _wheel_index = "wheel_index")
load("//rules/private:wheel_layer.bzl", _wheel_layer = "wheel_layer")
load("//rules/private:wheel_macros.bzl", _patched_wheel = "patched_wheel", _patched_wheels = "patched_wheels", _wheel_variants = "wheel_variants")
load("//rules/private:wheel_test.bzl", _wheel_test = "wheel_test")

PatchedWheelInfo = _PatchedWheelInfo
editable_wheel = _editable_wheel
patched_sdist = _patched_sdist
patched_wheel = _patched_wheel
patched_wheels = _patched_wheels
rewheel_toolchain = _rewheel_toolchain
wheel_index = _wheel_index
wheel_layer = _wheel_layer
wheel_test = _wheel_test
wheel_variants = _wheel_variants
