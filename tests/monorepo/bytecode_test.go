//go:build integration

package monorepo

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

func TestBytecodeIsReproducible(t *testing.T) {
	const moduleCount = 250 // More than one process compiles.
	files := map[string]string{"demo/python2.py": "print 'text'\n", "demo-1.0.data/scripts/tool.py": ""}
	for i := range moduleCount {
		files[fmt.Sprintf("demo/módulo%d.py", i)] = "def is_known(name):\n    assert name\n    return name in {'one', 'two', 'three', 'four'}\n"
	}
	wheel, err := wheeltest.Wheel{Filename: "demo-1.0-py3-none-any.whl", Files: files}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	install := func(environment ...string) string {
		directory := t.TempDir()
		harness.Command{Env: environment}.Run(t, harness.BuildRewheel(t), "library", wheel, "--output-dir", directory, "--python", "python")
		return directory
	}
	first := install()
	second := install("GOMAXPROCS=1", "LC_ALL=C", "PYTHONHASHSEED=7", "PYTHONOPTIMIZE=1", "PYTHONPYCACHEPREFIX="+t.TempDir())
	harness.Run(t, "diff", "--recursive", first, second)
	compiled, err := filepath.Glob(filepath.Join(first, "*", "__pycache__", "*.pyc"))
	if err != nil || len(compiled) != moduleCount {
		t.Fatalf("%d modules have bytecode, expected %d (%v)", len(compiled), moduleCount, err)
	}

	// The bytecode stays valid when the directory moves, as it does into runfiles.
	moved := filepath.Join(t.TempDir(), "moved")
	if err := os.CopyFS(moved, os.DirFS(first)); err != nil {
		t.Fatal(err)
	}
	output := harness.Command{Dir: moved}.RunExpectingFailure(t, "AssertionError", "python", "-v", "-c", "import demo.módulo0 as m; m.is_known('')")
	harness.ExpectText(t, output, "code object from '"+moved+"/demo/__pycache__/", moved+`/demo/módulo0.py", line 2`)

	harness.Command{}.RunExpectingFailure(t, "but the target's toolchain declares 2.7", harness.BuildRewheel(t),
		"library", wheel, "--output-dir", t.TempDir(), "--python", "python", "--marker", "python_version=2.7")
}
