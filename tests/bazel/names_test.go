//go:build integration

package bazel_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"rules_rewheel/tests/harness"
)

// evaluateVectors reads testdata/NAME.json and evaluates a Starlark expression for each `vector` in it.
// The expression may call function, which bzlFile defines. It returns the vectors and the results, as JSON.
func (m *module) evaluateVectors(t *testing.T, name, bzlFile, function, expression string) (vectors, results string) {
	vectors = harness.ReadFile(t, filepath.Join(harness.FindRoot(t), "testdata", name+".json"))
	// Bazel 7 corrupts a string that comes from a \u escape, and Go's encoder needs none.
	unescaped, err := json.Marshal(decodeJSON[any](t, vectors))
	if err != nil {
		t.Fatal(err)
	}
	m.WriteFiles(t, map[string]string{
		name + "/results.bzl": fmt.Sprintf(`load("@rules_rewheel//rules/private:%s", %q)
RESULTS = json.encode([%s for vector in json.decode(%q)])
`, bzlFile, function, expression, unescaped),
		name + "/BUILD.bazel": `load("@bazel_skylib//rules:write_file.bzl", "write_file")
load(":results.bzl", "RESULTS")
write_file(name = "results", out = "results.json", content = [RESULTS])
`,
	})
	return vectors, harness.ReadFile(t, m.Build(t, "//"+name+":results", "--nocheck_bzl_visibility")[0])
}

func testOutputNames(t *testing.T, m *module) {
	vectors, results := m.evaluateVectors(t, "wheel_names", "wheel_name.bzl", "compute_wheel_name", `compute_wheel_name(vector["input"], vector["edits"])`)
	actual := decodeJSON[[][2]string](t, results)
	for i, vector := range decodeJSON[[]struct{ Input, Output, Error string }](t, vectors) {
		harness.ExpectEqual(t, vector.Input, actual[i][0], vector.Output)
		harness.ExpectText(t, actual[i][1], vector.Error)
	}
}

func testProfileVectors(t *testing.T, m *module) {
	vectors, results := m.evaluateVectors(t, "profiles", "profile.bzl", "expand_versions", "expand_versions(vector)")
	actual := decodeJSON[[]map[string]any](t, results)
	for i, vector := range decodeJSON[[]map[string]any](t, vectors) {
		for _, key := range []string{"version", "local_version"} {
			harness.ExpectEqual(t, fmt.Sprintf("%s of vector %d", key, i), actual[i][key], vector["expected_"+key])
		}
	}
}

func testFixLabelVectors(t *testing.T, m *module) {
	vectors, results := m.evaluateVectors(t, "fix_labels", "profile.bzl", "expand_versions", `expand_versions(vector["recipe"]).get("local_version", "")`)
	actual := decodeJSON[[]string](t, results)
	for i, vector := range decodeJSON[[]struct{ Label string }](t, vectors) {
		harness.ExpectEqual(t, fmt.Sprintf("label of vector %d", i), actual[i], vector.Label)
	}
}

func testFixLabels(t *testing.T, m *module) {
	m.declarePackage(t, "fixes", `patched_wheel(name = "fixes", src = "//:demo", repins = ["numpy>=2"], fixes = ["CVE-2025-1234"],
    when = [{"python": "py3", "patches": [{"file": "core.patch", "fixes": ["CVE-2025-50181"]}]}])`, map[string]string{"core.patch": makeCorePatch(42)})
	built := m.expectSameAsCommand(t, "//fixes:fixes", demoWheel, `repins = ["numpy>=2"]
fixes = ["CVE-2025-1234"]
when = [{python = "py3", patches = [{file = "core.patch", fixes = ["CVE-2025-50181"]}]}]`)
	harness.ExpectEqual(t, "file name", built.Filename, "demo-1.0+cve.2025.50181.cve.2025.1234-py3-none-any.whl")
}

func testConditionVectors(t *testing.T, m *module) {
	vectors, results := m.evaluateVectors(t, "conditions", "conditions.bzl", "match_conditions",
		`[[match_conditions(section["conditions"], filename) for filename in vector["filenames"]] for section in vector["sections"]]`)
	actual := decodeJSON[[][][][2]any](t, results)
	type section struct {
		Conditions     any
		Matches, Error string
	}
	for i, vector := range decodeJSON[[]struct{ Sections []section }](t, vectors) {
		for j, section := range vector.Sections {
			for k, result := range actual[i][j] {
				if section.Error != "" {
					harness.ExpectText(t, fmt.Sprint(result[1]), section.Error)
				} else {
					harness.ExpectEqual(t, fmt.Sprintf("%v on file name %d", section.Conditions, k), result, [2]any{section.Matches[k] == 'x', nil})
				}
			}
		}
	}
}
