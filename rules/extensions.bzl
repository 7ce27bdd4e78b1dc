"""The module extension that pins upstream wheels and source trees."""

load("//rules/private:pins.bzl", "PIN_TAGS", "pins_impl", _declare_wheel_pin = "declare_wheel_pin")

# An extension's identity is the file that defines it, so this one cannot be a re-export.
pins = module_extension(
    implementation = pins_impl,
    doc = """Pins upstream wheels, source trees and projects, each as a repository.

All modules share one set of names. Equal pins merge, the root module's pin wins over any other, and
two other modules that disagree are an error.
""",
    tag_classes = PIN_TAGS,
)

declare_wheel_pin = _declare_wheel_pin
