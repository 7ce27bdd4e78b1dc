"""The Go SDK that builds `rewheel` in Bazel."""

visibility("private")

# MODULE.bazel registers the toolchain of this version.
GO_VERSION = "1.27.5"
