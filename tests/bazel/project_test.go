//go:build integration

package bazel_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

func testProject(t *testing.T, m *module) {
	const otherWheel = "other_lib-2.0-py3-none-any.whl"
	hashes := map[string]string{}
	formatLockedWheel := func(filename string) string {
		hashes[filename] = m.serveFile("/locked/"+filename, newDemoWheel(filename).Bytes())
		return fmt.Sprintf("[[packages.wheels]]\nurl = %q\nhashes = {sha256 = %q}\n", m.url+"/locked/"+filename, hashes[filename])
	}
	other := string(newDemoWheel(otherWheel).Bytes())
	files := map[string]string{
		// The patch is outside the project's directory, in a package that does not export it.
		"project_patches/BUILD.bazel": "",
		"project_patches/core.patch":  makeCorePatch(42),
		"project/BUILD.bazel":         "load(\"@rules_rewheel//rules:defs.bzl\", \"wheel_test\")\nwheel_test(name = \"test\", wheel = \"@patched//other_lib\")",
		"project/NOTICE":              "Patched\n",
		"project/" + otherWheel:       other,
		"project/pylock.toml": "lock-version = \"1.0\"\ncreated-by = \"test\"\n[[packages]]\nname = \"demo\"\nversion = \"1.0\"\n" +
			formatLockedWheel(linuxWheel) + formatLockedWheel(macosWheel) +
			fmt.Sprintf("[[packages]]\nname = \"other-lib\"\nversion = \"2.0\"\n[[packages.wheels]]\npath = %q\nhashes = {sha256 = %q}\n", otherWheel, hashString(other)),
		"project/rewheel.toml": `lock = "pylock.toml"
output_dir = "patched"
[defaults]
local_version = "acme.1"
[packages.demo]
patches = [{file = "../project_patches/core.patch", fixes = ["CVE-2025-1234"]}]
[[packages.demo.when]]
platform = "*linux*"
add = {"demo/NOTICE" = "NOTICE"}
[packages.other-lib]
drop_requires = ["six"]
`,
		// Of a pip.parse hub, pins.project needs only these labels.
		"hub/MODULE.bazel":          `module(name = "hub")`,
		"hub/BUILD.bazel":           "",
		"hub/demo/BUILD.bazel":      `filegroup(name = "whl", srcs = ["` + macosWheel + `"], visibility = ["//visibility:public"])`,
		"hub/demo/" + macosWheel:    string(newDemoWheel(macosWheel).Bytes()),
		"hub/other_lib/BUILD.bazel": `filegroup(name = "whl", srcs = ["other_lib-3.0-py3-none-any.whl"], visibility = ["//visibility:public"])`,
	}
	m.WriteFiles(t, files)
	project := harness.Command{Dir: filepath.Join(m.Dir, "project"), Env: []string{"XDG_CACHE_HOME=" + t.TempDir()}}
	project.Run(t, harness.BuildRewheel(t), "build")
	m.setPins(t, `bazel_dep(name = "hub")
local_path_override(module_name = "hub", path = "hub")
pins.project(name = "patched", lock = "//project:rewheel.lock")
pins.project(name = "with_hub", lock = "//project:rewheel.lock", hub = "@hub//:requirements.bzl")
use_repo(pins, "patched", "with_hub")
`)

	outputs := m.Build(t, "@patched//:all-wheels", "--output_groups=wheel,provenance,vex")
	harness.ExpectEqual(t, "number of outputs", len(outputs), 8)
	for _, path := range outputs {
		harness.ExpectEqual(t, filepath.Base(path), harness.HashFile(t, path), harness.HashFile(t, filepath.Join(project.Dir, "patched", filepath.Base(path))))
	}
	harness.ExpectEqual(t, "for Linux", m.buildWheel(t, "@patched//demo", "--platforms=//:linux_x86_64").Files["demo/NOTICE"], "Patched\n")
	harness.ExpectText(t, m.Run(t, "cquery", "--output=files", "@patched//demo/upstream", "--platforms=//:macos_arm64"), macosWheel)
	fromHub := m.buildWheel(t, "@with_hub//demo")
	harness.ExpectText(t, fromHub.Filename, "1.0+acme.1-cp312-cp312-macosx")
	harness.ExpectEqual(t, "provenance with a hub", fromHub.provenance, harness.ReadFile(t, filepath.Join(project.Dir, "patched", fromHub.Filename+".provenance.json")))
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "@with_hub//other_lib"), "rewheel.lock has only "+otherWheel)
	m.Run(t, "test", "//project:test")

	files["project/rewheel.lock"] = harness.ReadFile(t, filepath.Join(project.Dir, "rewheel.lock"))
	lockedHash := harness.HashFile(t, filepath.Join(project.Dir, "patched", strings.Replace(otherWheel, "2.0", "2.0+acme.1", 1)))
	for _, edit := range []struct{ file, old, new, expectedError string }{
		{"project/rewheel.toml", "acme.1", "acme.2", "rewheel: rewheel.lock is stale"},
		{"project_patches/core.patch", "42", "43", "rewheel.lock is stale"},
		{"project/pylock.toml", hashes[macosWheel], hashString("a new release"), "rewheel.lock is stale"},
		{"project/rewheel.lock", lockedHash, hashString("another output"), "expect_output"},
		{"project/rewheel.lock", `"version": 1`, `"version": 2`, "has format version 2, expected 1"},
	} {
		m.WriteFiles(t, map[string]string{edit.file: strings.Replace(files[edit.file], edit.old, edit.new, 1)})
		harness.ExpectText(t, m.RunExpectingFailure(t, "build", "@patched//other_lib"), edit.expectedError)
		m.WriteFiles(t, map[string]string{edit.file: files[edit.file]})
	}
	m.WriteFiles(t, map[string]string{"project/pylock.toml": "# An unrelated change.\n" + files["project/pylock.toml"]})
	harness.ExpectEqual(t, "an unrelated change to the team's lock", m.listExecutedActions(t, "@patched//demo:"+linuxWheel), "WheelProjectCheck")
}
