//go:build integration

// Package native_test edits real compiler output, and verifies the result with the system's loader and binutils.
package native_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

const hostWheel = "pkg-1.0-py3-none-linux_x86_64.whl"

// tree is a directory that is packed into a wheel, or was unpacked from one.
type tree struct {
	t   *testing.T
	dir string
}

func newTree(t *testing.T) tree { return tree{t, t.TempDir()} }

func (r tree) path(name string) string { return filepath.Join(r.dir, name) }

func (r tree) run(program string, args ...string) string {
	r.t.Helper()
	return harness.Command{Dir: r.dir, Env: []string{"LC_ALL=C"}}.Run(r.t, program, args...)
}

// runWithoutWarnings runs program, and fails the test if it writes to stderr.
func (r tree) runWithoutWarnings(program string, args ...string) string {
	r.t.Helper()
	output, err := harness.Command{Dir: r.dir, Env: []string{"LC_ALL=C"}}.TryRun(r.t.Context(), program, args...)
	if err != nil || output.Stderr != "" {
		r.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output.Stderr)
	}
	return output.Stdout
}

func sourcePath(t *testing.T, name string) string {
	return filepath.Join(harness.FindRoot(t), "tests", "native", "testdata", name)
}

func (r tree) compile(compiler, output string, args ...string) {
	r.t.Helper()
	if err := os.MkdirAll(filepath.Dir(r.path(output)), 0o777); err != nil {
		r.t.Fatal(err)
	}
	r.run(compiler, slices.Concat([]string{"-fPIC", "-o", output, "-Wl,--allow-shlib-undefined"}, args)...)
}

func (r tree) compileLibrary(compiler, output string, args ...string) {
	r.t.Helper()
	r.compile(compiler, output, append([]string{"-shared", "-Wl,-soname," + filepath.Base(output)}, args...)...)
}

func (r tree) compileVersionedDependency(compiler, output string) {
	r.t.Helper()
	r.compileLibrary(compiler, output, sourcePath(r.t, "dep.c"), "-Wl,--version-script,"+sourcePath(r.t, "dep.map"))
}

// packWheel builds a wheel from the files under directories.
func (r tree) packWheel(filename string, directories ...string) string {
	r.t.Helper()
	w := wheeltest.Wheel{Filename: filename, Files: map[string]string{}}
	for _, directory := range directories {
		err := filepath.WalkDir(r.path(directory), func(path string, entry os.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				w.Files[strings.TrimPrefix(path, r.dir+"/")] = harness.ReadFile(r.t, path)
			}
			return err
		})
		if err != nil {
			r.t.Fatal(err)
		}
	}
	path, err := w.Write(r.t.TempDir())
	if err != nil {
		r.t.Fatal(err)
	}
	return path
}

// unpackWheels extracts the wheels into one new directory, and checks their RECORDs.
func unpackWheels(t *testing.T, wheels ...string) tree {
	t.Helper()
	r := newTree(t)
	for _, wheel := range wheels {
		w, err := wheeltest.ReadValidated(wheel)
		if err != nil {
			t.Fatal(err)
		}
		harness.WriteFiles(t, r.dir, w.Files)
	}
	r.run("chmod", "-R", "+x", ".")
	return r
}

// applyEdit packs the pkg directory, runs rewheel apply with flags, and unpacks the result.
func (r tree) applyEdit(flags ...string) tree {
	r.t.Helper()
	return unpackWheels(r.t, harness.Apply(r.t, r.packWheel(hostWheel, "pkg"), flags...))
}

func (r tree) assertEditFails(expected string, flags ...string) {
	r.t.Helper()
	harness.Command{}.RunExpectingFailure(r.t, expected, harness.BuildRewheel(r.t), append([]string{"apply", r.packWheel(hostWheel, "pkg"), "--output-dir", r.t.TempDir()}, flags...)...)
}

func (r tree) assertOutput(expected string, command ...string) {
	r.t.Helper()
	if got := strings.TrimSpace(r.run(command[0], command[1:]...)); got != expected {
		r.t.Fatalf("%s printed %q, expected %q", strings.Join(command, " "), got, expected)
	}
}

func (r tree) assertLoadFails(library string, command ...string) {
	r.t.Helper()
	harness.Command{Dir: r.dir}.RunExpectingFailure(r.t, library+": cannot open shared object file", command[0], command[1:]...)
}

// readelfOutput is the output of readelf for one file.
type readelfOutput struct {
	text      string
	loadCount int
}

func (r tree) runReadelf(file string) readelfOutput {
	r.t.Helper()
	text := r.runWithoutWarnings("readelf", "--all", "--wide", file)
	return readelfOutput{text, strings.Count(text, "\n  LOAD ")}
}

// findAll returns the first capture group of each match, joined by spaces.
func (f readelfOutput) findAll(pattern string) string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(f.text, -1) {
		found = append(found, match[1])
	}
	return strings.Join(found, " ")
}

// assertSearchPath checks that readelf and patchelf both report the expected search path, and no other.
func (r tree) assertSearchPath(file, tag, expected string) {
	r.t.Helper()
	if got := r.runReadelf(file).findAll(`Library (r\w*path: .*)`); got != tag+": ["+expected+"]" {
		r.t.Fatalf("readelf finds %q in %s, expected %s %s", got, file, tag, expected)
	}
	r.assertOutput(expected, "patchelf", "--print-rpath", file)
}
