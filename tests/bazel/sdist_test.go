//go:build integration

package bazel_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/sdisttest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func testSdistRules(t *testing.T, m *module) {
	upstream := string(sdisttest.Pack(sdisttest.NewMembers("My-Demo-1.0", map[string]string{core: oldCore})))
	m.declarePackage(t, "sdist", `load("@rules_rewheel//rules:defs.bzl", "editable_wheel", "patched_sdist")
MANIFESTS = [{"glob": "models/*.json", "fields": ["cases[].file"]}]
patched_sdist(
    name = "patched",
    src = "My-Demo-1.0.tar.gz",
    patches = ["fix.patch"],
    local_version = "P1",
    project_dir = "project",
    project_files = glob(["project/**"]),
    manifests = MANIFESTS,
)
patched_sdist(name = "all_files", src = ":patched", project_files = ["fix.patch"])
patched_sdist(name = "undeclared", src = ":patched", project_dir = "project", project_files = ["project/models/a.json"], manifests = MANIFESTS)
patched_sdist(name = "misnamed", src = "other-1.0.tar.gz")
patched_sdist(name = "profiled", src = ":patched", variables = {"trt": {}}, profile = {"trt": "11"})
string_flag(name = "trt", build_setting_default = "")
editable_wheel(
    name = "editable",
    pyproject = "project/pyproject.toml",
    source_roots = ["models"],
    local_version = "trt{trt}",
    variables = {"trt": {}},
    profile_flags = {"trt": ":trt"},
)
`, map[string]string{
		"My-Demo-1.0.tar.gz":         upstream,
		"other-1.0.tar.gz":           upstream,
		"fix.patch":                  makeCorePatch(42),
		"project/pyproject.toml":     "[project]\nname = 'demo'\nversion = '1.0'\n",
		"project/models/a.json":      `{"cases": [{"file": "E=8,N=1.txt"}]}`,
		"project/models/E=8,N=1.txt": "named",
		"project/models/unnamed.txt": "",
	})
	dir := filepath.Join(m.Dir, "sdist")

	outputs := m.Build(t, "//sdist:all_files", "//sdist:patched")
	expectedPath := harness.Command{Dir: dir}.Run(t, harness.BuildRewheel(t), "sdist", "My-Demo-1.0.tar.gz", "--output-dir", t.TempDir(),
		"--patch", "fix.patch", "--local-version", "P1", "--project-dir", "project", "--manifest", `glob = "models/*.json", fields = ["cases[].file"]`)
	for _, output := range outputs {
		harness.ExpectEqual(t, "file name", filepath.Base(output), "my_demo-1.0+p1.tar.gz")
		if filepath.Base(filepath.Dir(output)) == "patched" {
			harness.ExpectEqual(t, "hash", hashString(harness.ReadFile(t, output)), hashString(harness.ReadFile(t, strings.TrimSpace(expectedPath))))
			continue
		}
		files, err := sdisttest.ReadFiles([]byte(harness.ReadFile(t, output)))
		if err != nil || len(files) != 5 || files["fix.patch"] == "" || files["models/E=8,N=1.txt"] != "named" || files[core] != "ANSWER = 42\n" {
			t.Errorf("got %q and %v", files, err)
		}
	}
	harness.ExpectEqual(t, "outputs", len(outputs), 2)
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "--keep_going", "//sdist:undeclared", "//sdist:misnamed", "//sdist:profiled"),
		"among the project_files", "give the input its real name", "a profile applies to wheels")

	w, err := wheeltest.ReadValidated(strings.TrimSpace(m.Run(t, "run", "//sdist:editable", "--//sdist:trt=11")))
	if err != nil {
		t.Fatal(err)
	}
	harness.ExpectEqual(t, "file name", w.Filename, "demo-1.0+trt11-py3-none-any.whl")
	harness.ExpectEqual(t, ".pth file", w.Files["__editable__.demo.pth"], filepath.Join(dir, "project", "models")+"\n")
	if _, err := os.Stat(filepath.Join(dir, "project", "dist", w.Filename)); err != nil {
		t.Error(err)
	}
	if actions := m.Run(t, "aquery", "//sdist:editable", "--//sdist:trt=11", "--include_file_write_contents"); strings.Contains(actions, m.Dir) || strings.Contains(actions, ".whl") {
		t.Errorf("an action contains the source tree's path, or writes the wheel:\n%s", actions)
	}
}

func testSdistProvenance(t *testing.T, m *module) {
	upstream := string(sdisttest.Pack(sdisttest.NewMembers("demo-1.0", map[string]string{core: oldCore})))
	declareTargets := func(fixCommit string) {
		m.declarePackage(t, "sdist_provenance", `load("@rules_rewheel//rules:defs.bzl", "patched_sdist")
patched_sdist(name = "first", src = "demo-1.0.tar.gz", patches = ["fix.patch"], local_version = "a", fix_commit = "`+fixCommit+`")
patched_sdist(name = "second", src = ":first", local_version = "b")`, map[string]string{"demo-1.0.tar.gz": upstream, "fix.patch": makeCorePatch(42)})
	}
	declareTargets("abc111")
	outputs := m.Build(t, "//sdist_provenance:first")
	if len(outputs) != 1 {
		t.Fatalf("expected the sdist as the only default output, got %q", outputs)
	}
	sdist := outputs[0]
	for group, suffix := range map[string]string{"provenance": ".provenance.json", "statement": ".intoto.json", "sbom": ".cdx.json"} {
		harness.ExpectEqual(t, group, strings.Join(m.Build(t, "//sdist_provenance:first", "--output_groups="+group), " "), sdist+suffix)
		harness.ExpectText(t, harness.ReadFile(t, sdist+suffix), harness.HashFile(t, sdist), hashString(upstream))
	}
	harness.ExpectText(t, harness.ReadFile(t, sdist+".provenance.json"), "fix.patch", core, "abc111")

	declareTargets("abc222")
	harness.ExpectEqual(t, "a new commit id", m.listExecutedActions(t, "//sdist_provenance:first", "--output_groups=+provenance"), "SdistProvenance")

	chained := m.Build(t, "//sdist_provenance:second", "--output_groups=provenance")[0]
	harness.ExpectText(t, harness.ReadFile(t, chained), "demo-1.0+a.b.tar.gz", "fix.patch", hashString(upstream))
}
