package main

import (
	"strings"
	"testing"
)

func TestFormatReleaseModuleMarksDevDependencies(t *testing.T) {
	const head = "module(\n" + moduleNameLine + ")\nbazel_dep(name = \"platforms\")\n" + sourceMarker + "\n"
	got, err := formatReleaseModule(head+`bazel_dep(name = "rules_go")
register_toolchains(
    "//:source",
)
go_sdk = use_extension("@rules_go//go:extensions.bzl", "go_sdk")
go_sdk.download(version = "1")
pins = use_extension("//:pins.bzl", "pins", dev_dependency = True)
`, "1.2.3")
	expected := strings.Replace(head, ",\n", ",\n    version = \"1.2.3\",\n", 1) + `bazel_dep(name = "rules_go", dev_dependency = True)
register_toolchains(
    "//:source", dev_dependency = True)
go_sdk = use_extension("@rules_go//go:extensions.bzl", "go_sdk", dev_dependency = True)
go_sdk.download(version = "1")
pins = use_extension("//:pins.bzl", "pins", dev_dependency = True)
`
	if err != nil || got != expected {
		t.Errorf("got %v\n%s\nexpected\n%s", err, got, expected)
	}
	for _, line := range []string{moduleNameLine, sourceMarker} {
		if _, err := formatReleaseModule(strings.Replace(head, line, "", 1), "1.2.3"); err == nil {
			t.Errorf("expected an error for a module without %q", line)
		}
	}
}
