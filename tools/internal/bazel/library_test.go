package bazel

import (
	"cmp"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func writeTestWheel(t *testing.T, w wheeltest.Wheel) string {
	t.Helper()
	w.Filename = cmp.Or(w.Filename, "Demo-1.0-py3-none-any.whl")
	path, err := w.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLibraryRequirementCheck(t *testing.T) {
	upstream := writeTestWheel(t, wheeltest.Wheel{Requires: []string{"omitted>=1", "base<1", "pytz>dev", "optional; extra == 'fast'"}})
	for requirement, expected := range map[string]string{
		"omitted>=1":                         "",
		"omitted>=2":                         "",
		"base<1":                             "",
		"pytz>dev":                           "",
		"Base[more]>=2":                      "",
		"demo[fast]":                         "",
		"Vendored_Thing":                     "",
		"absent; extra == 'fast'":            "",
		"absent; sys_platform == 'win32'":    "",
		"base>=3":                            "its dependencies have base 2.0+p1",
		"absent":                             `add it to deps or, if it is provided another way, "absent" to ignore_requires`,
		"optional":                           "no dependency provides it",
		"absent; sys_platform == 'linux'":    "no dependency provides it",
		"absent; platform_release == 'some'": "no dependency provides it",
	} {
		t.Run(requirement, func(t *testing.T) {
			errortest.Expect(t, LibraryJob{Wheel: writeTestWheel(t, wheeltest.Wheel{Requires: []string{requirement}}), Dir: t.TempDir(), Requirements: RequirementCheck{
				Upstream: upstream, Provided: map[string]string{"base": "2.0+p1"}, Ignored: []string{"vendored.thing"},
				Environment: map[string]string{"sys_platform": "linux"},
			}}.Run(t.Context()), expected)
		})
	}
}

func TestVenvLinkCheck(t *testing.T) {
	for name, test := range map[string]struct{ files, declared, inherited, expected string }{
		"a package is found on sys.path":      {files: "demo/__init__.py demo/a/b.py demo.libs/x.so one.py docs/a.txt Demo-1.0.data/scripts/x"},
		"a namespace package can be shadowed": {files: "acme/cloud/a/__init__.py acme/cloud/a/b.py acme/c.py", expected: `["acme/c.py", "acme/cloud/a"]`},
		"nvidia can be shadowed":              {files: "nvidia/__init__.py nvidia/a/__init__.py", expected: `["nvidia/__init__.py", "nvidia/a"]`},
		"a .pth file is not read on sys.path": {files: "demo.pth", expected: `["demo.pth"]`},
		"a partly linked package is shadowed": {files: "demo/__init__.py demo/a.py", declared: "demo/a.py", expected: `["demo/__init__.py"]`},
		"declared links suffice":              {files: "acme/a/__init__.py demo.pth", declared: "acme/a demo.pth"},
		"a declared path must exist":          {files: "acme/alpha/__init__.py", declared: "acme/alhpa", expected: `did you mean "acme/alpha"`},
		"inherited links suffice":             {files: "demo/a.py demo/sub/new.py demo/__pycache__/a.pyc", inherited: "demo/a.py demo/sub .data/scripts/x.bat"},
		"a dangling link is rejected":         {files: "demo/a.py", inherited: "demo/a.py demo/old.py", expected: `removed = ["demo/old.py"]`},
		"files without inherited links fail": {
			files: "demo/a.py demo/new.py new/__init__.py Demo-1.0.data/scripts/x", inherited: "demo/a.py", expected: `[".data/scripts/x", "demo/new.py", "new"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{}
			for file := range strings.FieldsSeq(test.files) {
				files[file] = ""
			}
			job := LibraryJob{Wheel: writeTestWheel(t, wheeltest.Wheel{Files: files}), Dir: t.TempDir()}
			job.Venv = VenvLinks{Target: "//:demo", Declared: strings.Fields(test.declared), Inherited: strings.Fields(test.inherited)}
			errortest.Expect(t, job.Run(t.Context()), test.expected)
		})
	}
}

func TestOnlyDependencyRunpathsAreRelocated(t *testing.T) {
	standalone := string(elftest.Library{Runpath: "$ORIGIN/../demo.libs"}.Bytes())
	const trailer = "a payload that the program locates by itself"
	withTrailer := string(elftest.Library{Runpath: "$ORIGIN/../base/lib"}.Bytes()) + trailer
	job := LibraryJob{Dir: t.TempDir(), Wheel: writeTestWheel(t, wheeltest.Wheel{Files: map[string]string{
		"demo/trailer.so":                 withTrailer,
		"demo/a.so":                       string(elftest.Library{Runpath: "$ORIGIN:$ORIGIN/../base/lib:/opt/lib:${ORIGIN}/../other"}.Bytes()),
		"Demo-1.0.data/platlib/demo/b.so": string(elftest.Library{Rpath: "$ORIGIN/../base/lib/"}.Bytes()),
		"demo/standalone.so":              standalone,
		"demo/broken.so":                  standalone[:70],
	}})}
	other := writeTestWheel(t, wheeltest.Wheel{Filename: "other-1-py3-none-any.whl", Files: map[string]string{"other/libother.so.1": "", "demo.libs/a.txt": ""}})
	job.Dependencies = DependencyLibraries{Directories: []string{"../linked=base/lib"}, Wheels: []string{"../../other/site=" + other}}
	if err := job.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectPath := func(name string, tag elf.DynTag, expected string) {
		file, err := elf.Open(filepath.Join(job.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if got, err := file.DynString(tag); err != nil || strings.Join(got, " ") != expected {
			t.Errorf("%s has %q, expected %q (%v)", name, got, expected, err)
		}
	}
	expectPath("demo/a.so", elf.DT_RUNPATH, "$ORIGIN:$ORIGIN/../base/lib:$ORIGIN/../../linked/base/lib:/opt/lib:${ORIGIN}/../other:$ORIGIN/../../../other/site/other")
	expectPath("demo/b.so", elf.DT_RPATH, "$ORIGIN/../base/lib/:$ORIGIN/../../linked/base/lib")
	expectPath("demo/trailer.so", elf.DT_RUNPATH, "$ORIGIN/../base/lib:$ORIGIN/../../linked/base/lib")
	installed, err := os.ReadFile(filepath.Join(job.Dir, "demo/trailer.so"))
	errortest.Must(t, err)
	if text := string(installed); len(text) == len(withTrailer) || !strings.HasSuffix(text, trailer) || !strings.HasSuffix(text[:len(withTrailer)], trailer) {
		t.Error("a library that grew does not have its trailing data at both its old offset and its end")
	}
	if installed, err := os.ReadFile(filepath.Join(job.Dir, "demo/standalone.so")); err != nil || string(installed) != standalone {
		t.Errorf("a library that uses no other wheel's directory was modified (%v)", err)
	}
	if _, err := os.Stat(filepath.Join(job.Dir, "demo-1.0.dist-info/RECORD")); err != nil {
		t.Errorf("the .dist-info directory is not normalized: %v", err)
	}
}
