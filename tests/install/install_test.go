//go:build integration

// Package install_test installs rewheel's output with pip and uv.
package install_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

func writeUpstreamWheel(t *testing.T) string {
	t.Helper()
	path, err := wheeltest.Wheel{
		Filename: "Demo.Kit-1.0-py3-none-any.whl",
		Modes:    map[string]fs.FileMode{"Demo.Kit-1.0.data/scripts/demo-tool": 0o500},
		Files: map[string]string{
			"demo/":                               "",
			"demo/__init__.py":                    "__version__ = \"1.0\"\n",
			"demo/core.py":                        "ANSWER = 41\n",
			"demo/größe, 1.txt":                   "kept\n",
			"Demo.Kit-1.0.data/scripts/demo-tool": "#!/bin/sh\necho tool\n",
		},
	}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

const probeScript = `
import demo, demo.core, importlib.metadata, importlib.resources
print(demo.core.ANSWER, demo.__version__, importlib.metadata.version("demo-kit"))
print((importlib.resources.files(demo) / "größe, 1.txt").read_text(), end="")
`

func TestInstallersAcceptBothCompressionModes(t *testing.T) {
	dir := t.TempDir()
	harness.WriteFiles(t, dir, map[string]string{"core.py": "ANSWER = 42\n"})
	for _, compression := range []string{"keep", "stored"} {
		wheel := harness.Apply(t, writeUpstreamWheel(t), "--compression", compression, "--local-version", "p1",
			"--version-file", "demo/__init__.py", "--replace", "demo/core.py="+filepath.Join(dir, "core.py"))
		harness.WriteFiles(t, dir, map[string]string{
			"requirements.txt": fmt.Sprintf("demo-kit==1.0+p1 --hash=sha256:%x\n", sha256.Sum256([]byte(harness.ReadFile(t, wheel)))),
		})
		// Only with hashes does uv use its strict, streaming reader.
		for name, installer := range map[string][]string{
			"pip": {"python", "-m", "pip", "install", "--isolated", "--disable-pip-version-check", "--no-cache-dir"},
			"uv":  {"uv", "pip", "install", "--offline", "--no-cache", "--python", "python"},
		} {
			t.Run(compression+"/"+name, func(t *testing.T) {
				target := t.TempDir()
				command := harness.Command{Dir: dir, Env: []string{"PYTHONPATH=" + target, "PYTHONUTF8=1"}}
				command.Run(t, installer[0], append(installer[1:], "--no-index", "--find-links", filepath.Dir(wheel), "--require-hashes", "-r", "requirements.txt", "--target", target)...)
				got := command.Run(t, "python", "-c", probeScript) + command.Run(t, filepath.Join(target, "bin", "demo-tool"))
				if expected := "42 1.0+p1 1.0+p1\nkept\ntool\n"; got != expected {
					t.Errorf("got %q, expected %q", got, expected)
				}
			})
		}
	}
}

// repackScript writes the members again with CPython's zipfile, following the definition of "stored" in docs/concepts/recipes.md.
const repackScript = `
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as source, zipfile.ZipFile(sys.argv[2], "w") as target:
    for old in sorted(source.infolist(), key=lambda m: (m.filename.endswith(".dist-info/RECORD"), m.filename)):
        new = zipfile.ZipInfo(old.filename)
        new.create_system, new.external_attr = 3, old.external_attr
        target.writestr(new, source.read(old))
`

func TestStoredOutputMatchesCPython(t *testing.T) {
	largeWheel := wheeltest.Wheel{Filename: "many-1.0-py3-none-any.whl", Files: map[string]string{}, Stored: true}
	for i := range 66_000 {
		largeWheel.Files[fmt.Sprintf("many/%d", i)] = strings.Repeat("x", i%3)
	}
	zip64, err := largeWheel.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{writeUpstreamWheel(t), zip64} {
		actual, expected := harness.Apply(t, input, "--compression", "stored"), filepath.Join(t.TempDir(), "expected.zip")
		harness.Run(t, "python", "-c", repackScript, actual, expected)
		if harness.ReadFile(t, actual) != harness.ReadFile(t, expected) {
			t.Errorf("%s differs from the output of CPython's zipfile", filepath.Base(actual))
		}
	}
}
