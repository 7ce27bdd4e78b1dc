//go:build integration

// Package bazel_test runs the rules in a real Bazel. Starting one is slow, so all tests share a module.
package bazel_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

func TestRules(t *testing.T) {
	m := newModule(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *module)
	}{
		{"output names", testOutputNames},
		{"profile vectors", testProfileVectors},
		{"fix label vectors", testFixLabelVectors},
		{"fix labels", testFixLabels},
		{"same bytes as the command line", testSameAsCommandLine},
		{"condition vectors", testConditionVectors},
		{"patch tables", testPatchTables},
		{"when sections", testWhenSections},
		{"bundle", testBundle},
		{"index of all platforms", testIndexOfAllPlatforms},
		{"incremental rebuilds", testIncrementalRebuilds},
		{"action keys", testActionKeys},
		{"chaining", testChaining},
		{"build flags", testBuildFlags},
		{"unusual wheels", testUnusualWheels},
		{"errors", testErrors},
		{"diagnostics", testDiagnostics},
		{"sdist provenance", testSdistProvenance},
		{"sdists and editable wheels", testSdistRules},
		{"edit, commit and diff", testEditAndCommit},
		{"sign and wheel_test", testSignAndVerify},
		{"wheel pins", testWheelPins},
		{"project", testProject},
		{"bad pins", testBadPins},
		{"pins of other modules", testPinsOfOtherModules},
		{"fetched sources", testFetchedSources},
		{"local sources", testLocalSources},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, m) })
	}
}

const (
	core      = "demo/core.py"
	oldCore   = "ANSWER = 41\n"
	demoWheel = "demo-1.0-py3-none-any.whl"
)

// module is the scratch module, with a loopback server for its pins.
type module struct {
	*harness.Bazel
	baseModuleFile string

	url       string
	mutex     sync.Mutex
	served    map[string][]byte
	requested []string
}

func newModule(t *testing.T) *module {
	m := &module{Bazel: harness.NewModule(t, "", ""), served: map[string][]byte{}}
	m.Flags = []string{"--disk_cache=", "--repository_cache="}
	m.baseModuleFile = harness.ReadFile(t, filepath.Join(m.Dir, "MODULE.bazel"))
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	m.WriteFiles(t, map[string]string{
		demoWheel: string(newDemoWheel(demoWheel).Bytes()),
		"BUILD.bazel": `package(default_visibility = ["//visibility:public"])
filegroup(name = "demo", srcs = ["` + demoWheel + `"])
[
    platform(name = os + "_" + cpu, constraint_values = ["@platforms//os:" + os, "@platforms//cpu:" + cpu])
    for os in ["linux", "macos", "windows"]
    for cpu in ["x86_64", "arm64", "s390x"]
]
`,
	})
	return m
}

func newDemoWheel(filename string) wheeltest.Wheel {
	return wheeltest.Wheel{
		Filename: filename,
		Files:    map[string]string{core: oldCore, "demo/version.py": "__version__ = \"1.0\"\n", "demo/unused.py": ""},
		Requires: []string{"numpy<2", "six"},
	}
}

func makeCorePatch(answer int) string {
	return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s+ANSWER = %d\n", core, oldCore, answer)
}

func hashString(contents string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(contents))) }

func (m *module) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.requested = append(m.requested, r.URL.Path)
	if contents, found := m.served[r.URL.Path]; found {
		_, _ = w.Write(contents)
	} else {
		http.NotFound(w, r)
	}
}

// serveFile publishes a file, and returns its hash.
func (m *module) serveFile(path string, contents []byte) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.served[path] = contents
	return hashString(string(contents))
}

func (m *module) wasRequested(path string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Contains(m.requested, path)
}

const usePins = `pins = use_extension("@rules_rewheel//rules:extensions.bzl", "pins")` + "\n"

// setPins appends text to MODULE.bazel until t ends.
func (m *module) setPins(t *testing.T, text string) {
	m.WriteFiles(t, map[string]string{"MODULE.bazel": m.baseModuleFile + usePins + text})
	t.Cleanup(func() { m.WriteFiles(t, map[string]string{"MODULE.bazel": m.baseModuleFile}) })
}

// declarePackage writes a package's BUILD file, in which the rules are loaded, and its other files.
func (m *module) declarePackage(t *testing.T, pkg, targets string, files map[string]string) {
	const loads = `load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "string_flag")
load("@rules_rewheel//rules:defs.bzl", "patched_wheel", "wheel_test", "wheel_variants")
`
	harness.WriteFiles(t, filepath.Join(m.Dir, pkg), files)
	m.WriteFiles(t, map[string]string{pkg + "/BUILD.bazel": loads + targets})
}

// builtWheel is a patched_wheel's default outputs.
type builtWheel struct {
	wheeltest.Wheel
	path       string
	provenance string
}

func (m *module) buildWheel(t *testing.T, args ...string) builtWheel {
	t.Helper()
	outputs := m.Build(t, args...)
	if len(outputs) != 2 || outputs[1] != outputs[0]+".provenance.json" {
		t.Fatalf("expected a wheel and its provenance, got %q", outputs)
	}
	w, err := wheeltest.ReadValidated(outputs[0])
	if err != nil {
		t.Fatal(err)
	}
	return builtWheel{Wheel: w, path: outputs[0], provenance: harness.ReadFile(t, outputs[1])}
}

func decodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}
