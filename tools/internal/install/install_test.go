package install

import (
	"encoding/csv"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/wheel"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	filename    = "My_Demo-1.0-py3-none-any.whl"
	distInfo    = "My_Demo-1.0.dist-info/"
	data        = "My_Demo-1.0.data/"
	entryPoints = distInfo + "entry_points.txt"
)

func openWheel(t *testing.T, fixture wheeltest.Wheel) *wheel.Wheel {
	t.Helper()
	fixture.Filename = filename
	path, err := fixture.Write(t.TempDir())
	errortest.Must(t, err)
	w, err := wheel.Open(t.Context(), path, wheel.Options{})
	errortest.Must(t, err)
	t.Cleanup(w.Close)
	return w
}

func installWheel(t *testing.T, fixture wheeltest.Wheel, adjust AdjustFunc) (string, error) {
	t.Helper()
	dir := t.TempDir()
	plan, err := NewPlan(openWheel(t, fixture), ShebangFromPath)
	if err != nil {
		return dir, err
	}
	return dir, plan.Install(t.Context(), dir, adjust)
}

func readTree(t *testing.T, dir string) (files map[string]string, executable []string) {
	t.Helper()
	files = map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err != nil {
			return err
		} else if info.Mode() == 0o755 {
			executable = append(executable, name)
		} else if info.Mode() != 0o644 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
		contents, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(contents)
		return err
	})
	errortest.Must(t, err)
	return files, executable
}

func checkRecord(t *testing.T, files map[string]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(files[distInfo+"RECORD"])).ReadAll()
	if err != nil || len(rows) != len(files) {
		t.Fatalf("RECORD has %d rows for %d files: %v", len(rows), len(files), err)
	}
	for _, row := range rows {
		expected := []string{row[0], wheeltest.RecordHash(files[row[0]]), strconv.Itoa(len(files[row[0]]))}
		if row[0] == distInfo+"RECORD" {
			expected = []string{row[0], "", ""}
		}
		if _, exists := files[row[0]]; !exists || !slices.Equal(row, expected) {
			t.Errorf("RECORD has %q, expected %q", row, expected)
		}
	}
}

func TestInstall(t *testing.T) {
	dir, err := installWheel(t, wheeltest.Wheel{
		Files: map[string]string{
			"demo/E=8,N=1 é.json":          "{}",
			"demo/large":                   strings.Repeat("0123456789", 1<<20),
			"demo/tool":                    "#!python\nnot a script",
			"demo/locked":                  "",
			"demo/x-1.dist-info/RECORD":    "vendored",
			"demo/x.data/scripts/vendored": "",
			data + "purelib/pure.py":       "",
			data + "platlib/demo/fast.so":  "",
			data + "headers/sub/demo.h":    "",
			data + "data/share/demo.1":     "",
			data + "scripts/windowed":      "#!pythonw -u\r\nprint(1)\r\n",
			data + "scripts/shell":         "#!/bin/sh\n",
			data + "scripts/demo":          "prebuilt",
			distInfo + "INSTALLER":         "another",
			distInfo + "RECORD.jws":        "stale",
			entryPoints:                    "\ufeff[console_scripts]\r\ndemo = demo.cli : App.run [fast]\r\n[other]\r\nx = ?\r\n[gui_scripts]\r\nwin=demo:main",
		},
		Modes: map[string]fs.FileMode{"demo/tool": 0o500, "demo/locked": 0},
	}, nil)
	errortest.Must(t, err)
	files, executable := readTree(t, dir)
	checkRecord(t, files)
	expected := []string{
		distInfo + "INSTALLER", distInfo + "METADATA", distInfo + "RECORD", distInfo + "WHEEL", entryPoints,
		"bin/demo", "bin/shell", "bin/win", "bin/windowed",
		"demo/E=8,N=1 é.json", "demo/fast.so", "demo/large", "demo/locked", "demo/tool", "demo/x-1.dist-info/RECORD", "demo/x.data/scripts/vendored",
		"include/my-demo/sub/demo.h", "pure.py", "share/demo.1",
	}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, expected) {
		t.Errorf("installed %q", got)
	}
	if !slices.Equal(executable, []string{"bin/demo", "bin/shell", "bin/win", "bin/windowed", "demo/tool"}) {
		t.Errorf("executable files: %q", executable)
	}
	for name, contents := range map[string]string{
		"bin/windowed":         ShebangFromPath + "print(1)\r\n",
		"bin/shell":            "#!/bin/sh\n",
		"bin/demo":             ShebangFromPath + "import sys\nfrom demo.cli import App\nif __name__ == \"__main__\":\n    sys.exit(App.run())\n",
		"demo/tool":            "#!python\nnot a script",
		distInfo + "INSTALLER": "rewheel\n",
	} {
		if files[name] != contents {
			t.Errorf("%s is %q", name, files[name])
		}
	}
}

func TestRecordMatchesAdjustedFiles(t *testing.T) {
	dir, err := installWheel(t, wheeltest.Wheel{Files: map[string]string{"a": "1", "b": "2"}}, func(file File, _ *wheel.Member, contents *os.File) (bool, error) {
		if file.Path != "a" {
			return false, nil
		}
		_, err := contents.WriteString(" and more")
		return true, err
	})
	files, _ := readTree(t, dir)
	if checkRecord(t, files); err != nil || files["a"] != "1 and more" {
		t.Fatal(files["a"], err)
	}
}

func TestInstallErrors(t *testing.T) {
	for expected, files := range map[string]map[string]string{
		"installed at a.py":         {"a.py": "", data + "purelib/a.py": ""},
		"installed at bin,":         {"bin": "", data + "scripts/x": ""},
		"installed at bin/x":        {"bin/x": "", entryPoints: "[console_scripts]\nx = a:b"},
		"installed at " + distInfo:  {data + "data/" + distInfo + "RECORD": ""},
		"has no install scheme":     {data + "lib/a.py": ""},
		"belongs to another":        {"other-1.0.data/scripts/x": ""},
		`line 2 is "../x = a:b"`:    {entryPoints: "[console_scripts]\n../x = a:b"},
		`line 2 is "/x = a:b"`:      {entryPoints: "[console_scripts]\n/x = a:b"},
		`line 2 is "x = a"`:         {entryPoints: "[console_scripts]\nx = a"},
		`line 2 is "x = a:b;exit("`: {entryPoints: "[console_scripts]\nx = a:b;exit("},
		"redefines the script":      {entryPoints: "[console_scripts]\nx = a:b\n[gui_scripts]\nx = a:c"},
		"RECORD gives the sha256": {"a": "1", distInfo + "METADATA": "Name: my-demo\nVersion: 1.0\n", distInfo + "WHEEL": "Wheel-Version: 1.0\n",
			distInfo + "RECORD": "a," + wheeltest.RecordHash("2") + ",1\n" +
				distInfo + "METADATA," + wheeltest.RecordHash("Name: my-demo\nVersion: 1.0\n") + ",\n" +
				distInfo + "WHEEL," + wheeltest.RecordHash("Wheel-Version: 1.0\n") + ",\n"},
	} {
		_, err := installWheel(t, wheeltest.Wheel{Files: files}, nil)
		errortest.Expect(t, err, expected)
	}
}

func TestExtractPreservesMemberNames(t *testing.T) {
	dir := t.TempDir()
	if err := Extract(t.Context(), openWheel(t, wheeltest.Wheel{Files: map[string]string{data + "scripts/x": "#!python\n"}}), dir); err != nil {
		t.Fatal(err)
	}
	if files, executable := readTree(t, dir); len(files) != 3 || files[data+"scripts/x"] != "#!python\n" || executable != nil {
		t.Error(files, executable)
	}
}

func FuzzParseScripts(f *testing.F) {
	f.Add("[console_scripts]\nx = a.b:c.d [e]\n# y\n[gui_scripts]\né=é:é")
	f.Add("[console_scripts]\n.. = a:b\rimport os")
	f.Fuzz(func(t *testing.T, text string) {
		scripts, _ := parseScripts(text)
		for name, s := range scripts {
			if !filepath.IsLocal(name) || filepath.Base(name) != name {
				t.Errorf("the script %q is outside its directory", name)
			}
			if strings.ContainsAny(s.module+s.function, " \t\r\n\f;()'\"#\\") || strings.Count(s.source(), "\n") != 4 {
				t.Errorf("%q injects code", s)
			}
		}
	})
}
