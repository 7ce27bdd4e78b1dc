//go:build integration

package bazel_test

import (
	"fmt"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

// publishWheel serves a demo wheel, and returns its entry for a pin's urls.
func (m *module) publishWheel(filename string) string {
	path := "/files/" + filename
	return fmt.Sprintf("%q: %q,\n", m.url+strings.ReplaceAll(path, "+", "%2B"), m.serveFile(path, newDemoWheel(filename).Bytes()))
}

func testWheelPins(t *testing.T, m *module) {
	const (
		x86          = "native-1.0+cpu-cp38-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
		arm          = "native-1.0+cpu-cp38-abi3-manylinux_2_28_aarch64.whl"
		mac          = "native-1.0+cpu-cp38-abi3-macosx_11_0_universal2.whl"
		win          = "native-1.0+cpu-cp38-abi3-win_amd64.whl"
		cp312        = "many-1.0-cp312-cp312-linux_x86_64.whl"
		cp313        = "many-1.0-cp313-cp313-linux_x86_64.whl"
		freeThreaded = "many-1.0-cp313-cp313t-linux_x86_64.whl"
		pure         = "many-1.0-py3-none-any.whl"
	)
	missingMirror := strings.Replace(m.publishWheel(x86), "/files/", "/gone/", 1)
	withToken := fmt.Sprintf("%q: %q,", m.url+"/secret/"+arm+"?token=secret#sha256=0", m.serveFile("/secret/"+arm, newDemoWheel(arm).Bytes()))
	m.setPins(t, `pins.wheel(name = "native", urls = {`+missingMirror+m.publishWheel(x86)+withToken+m.publishWheel(mac)+m.publishWheel(win)+`})
pins.wheel(name = "many", urls = {`+m.publishWheel(cp312)+m.publishWheel(cp313)+m.publishWheel(freeThreaded)+m.publishWheel(pure)+`})
use_repo(pins, "many", "native")
`)
	m.declarePackage(t, "pinned", `patched_wheel(name = "native", src = "@native")`, nil)
	m.declarePackage(t, "many", `patched_wheel(name = "any", src = "@many")
[patched_wheel(name = python, src = "@many//:" + python) for python in ["cp313", "cp313t"]]
patched_wheel(name = "file", src = "@many//:`+cp312+`")`, nil)

	harness.ExpectEqual(t, "linux x86-64", m.buildWheel(t, "//pinned:native", "--platforms=//:linux_x86_64").Filename, x86)
	harness.ExpectEqual(t, "the first mirror was tried", m.wasRequested("/gone/"+x86), true)
	harness.ExpectEqual(t, "another platform's wheel was downloaded", m.wasRequested("/secret/"+arm), false)

	forArm := m.buildWheel(t, "//pinned:native", "--platforms=//:linux_arm64")
	harness.ExpectEqual(t, "linux arm64", forArm.Filename, arm)
	harness.ExpectText(t, forArm.provenance, m.url)
	harness.ExpectEqual(t, "the token is in the provenance", strings.Contains(forArm.provenance, "secret"), false)

	harness.ExpectEqual(t, "macOS", m.buildWheel(t, "//pinned:native", "--platforms=//:macos_arm64").Filename, mac)
	harness.ExpectEqual(t, "Windows", m.buildWheel(t, "//pinned:native", "--platforms=//:windows_x86_64").Filename, win)
	harness.ExpectEqual(t, "outputs with no wheel", len(m.Build(t, "//pinned/...", "--platforms=//:linux_s390x")), 0)
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//pinned:native", "--platforms=//:linux_s390x"), "no_wheel_for_this_platform")
	harness.ExpectEqual(t, "pure fallback", m.buildWheel(t, "//many:any", "--platforms=//:linux_s390x").Filename, pure)
	harness.ExpectEqual(t, "by file", m.buildWheel(t, "//many:file", "--platforms=//:linux_s390x").Filename, cp312)

	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//many:any", "--platforms=//:linux_x86_64"), "several wheels for this platform", "@many//:"+freeThreaded)
	harness.ExpectEqual(t, "by Python", m.buildWheel(t, "//many:cp313", "--platforms=//:linux_x86_64").Filename, cp313)
	harness.ExpectEqual(t, "free-threaded", m.buildWheel(t, "//many:cp313t", "--platforms=//:linux_x86_64").Filename, freeThreaded)
}

func testBadPins(t *testing.T, m *module) {
	good := m.publishWheel(demoWheel)
	zeros := strings.Repeat("0", 64)
	wrong := fmt.Sprintf("%q: %q,", m.url+"/files/"+demoWheel, zeros)
	for pin, expectedError := range map[string]string{
		`wheel(name = "bad", urls = {` + wrong + `})`:                                             hashString(string(newDemoWheel(demoWheel).Bytes())),
		`wheel(name = "bad", urls = {` + strings.Replace(wrong, zeros, "abc", 1) + `})`:           "expected 64 hex digits",
		`wheel(name = "bad", urls = {` + strings.Replace(wrong, "/files", "/b", 1) + good + `})`:  "two hashes",
		`wheel(name = "bad", urls = {` + strings.Replace(good, ".whl", ".tar.gz", 1) + `})`:       "is not a wheel's file name",
		`source(name = "bad", files = {"../a": "` + zeros + `"})`:                                 "is not a path inside the checkout",
		`source(name = "bad", files = {"a": "` + zeros + `"}, remote = "r", commit = "--mirror")`: "expected a full commit id",
	} {
		m.setPins(t, "pins."+pin+"\nuse_repo(pins, \"bad\")\n")
		harness.ExpectText(t, m.RunExpectingFailure(t, "build", "@bad"), expectedError)
	}
}

func testPinsOfOtherModules(t *testing.T, m *module) {
	pin := func(version string) string {
		return `pins.wheel(name = "shared", urls = {` + m.publishWheel("demo-"+version+"-py3-none-any.whl") + "})\nuse_repo(pins, \"shared\")\n"
	}
	dependency := func(name, version string) string {
		m.declarePackage(t, name, `patched_wheel(name = "`+name+`", src = "@shared", local_version = "p1")`, map[string]string{
			"MODULE.bazel": fmt.Sprintf("module(name = %q)\nbazel_dep(name = \"bazel_skylib\")\nbazel_dep(name = \"rules_rewheel\")\n", name) + usePins + pin(version),
		})
		return fmt.Sprintf("bazel_dep(name = %q)\nlocal_path_override(module_name = %[1]q, path = %[1]q)\n", name)
	}
	m.setPins(t, dependency("one", "1.0")+dependency("equal", "1.0"))
	harness.ExpectEqual(t, "equal pins", m.buildWheel(t, "@one").Filename, "demo-1.0+p1-py3-none-any.whl")
	m.setPins(t, dependency("one", "1.0")+dependency("two", "2.0"))
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "@one"), `pin "shared" is declared differently by module "one" and by module "two"`)
	m.setPins(t, dependency("one", "1.0")+dependency("two", "2.0")+pin("3.0"))
	harness.ExpectEqual(t, "the root's pin", m.buildWheel(t, "@one").Filename, "demo-3.0+p1-py3-none-any.whl")
}
