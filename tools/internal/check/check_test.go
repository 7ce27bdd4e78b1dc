package check_test

import (
	"cmp"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/wheeltest"
)

type files = map[string]string

// testCase edits a wheel with the given tags. expected is "CHECK: TEXT" of the first finding, or "" for none.
type testCase struct {
	name, tags    string
	upstream, put files
	remove        []string
	requires      []string
	identity      recipe.Identity
	metadata      recipe.Metadata
	expected      string
}

const (
	linuxTags      = "cp312-cp312-linux_x86_64"
	coreExtension  = "demo/core.cpython-312-x86_64-linux-gnu.so"
	metadataMember = "demo-1.0.dist-info/METADATA"
)

var x86Library = string(elftest.Library{}.Bytes())

func buildGlibcLibrary(version string) string {
	return string(elftest.Library{Needed: []string{"libc.so.6"}, Versioned: []string{"libc.so.6"}, SymbolVersion: version}.Bytes())
}

func encodeValues(order binary.ByteOrder, values ...any) string {
	var encoded []byte
	for _, value := range values {
		encoded, _ = binary.Append(encoded, order, value)
	}
	return string(encoded)
}

func buildMachO(cpu macho.Cpu) string {
	return encodeValues(binary.LittleEndian, macho.FileHeader{Magic: macho.Magic64, Cpu: cpu, Type: macho.TypeBundle})
}

func buildPE(machine, characteristics uint16, optional pe.OptionalHeader32) string {
	return "MZ" + strings.Repeat("\x00", 58) + "\x40\x00\x00\x00PE\x00\x00" +
		encodeValues(binary.LittleEndian, pe.FileHeader{Machine: machine, Characteristics: characteristics}, optional)
}

func openWheel(t *testing.T, c testCase) *wheel.Wheel {
	t.Helper()
	path, err := wheeltest.Wheel{Filename: "demo-1.0-" + cmp.Or(c.tags, "py3-none-any") + ".whl", Files: c.upstream, Requires: c.requires}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w, err := wheel.Open(t.Context(), path, wheel.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w
}

func runCases(t *testing.T, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			w := openWheel(t, c)
			upstream := w.Name()
			var errs []error
			for _, name := range c.remove {
				errs = append(errs, w.Remove(name))
			}
			for name, contents := range c.put {
				errs = append(errs, w.Put(name, []byte(contents)))
			}
			if err := errors.Join(append(errs, edit.ApplyMetadata(w, c.metadata), edit.ApplyIdentity(w, c.identity))...); err != nil {
				t.Fatal(err)
			}
			r := recipe.Resolved{Identity: c.identity, Metadata: c.metadata}
			err := check.ValidateWheel(t.Context(), w, upstream, r)
			name, text, _ := strings.Cut(c.expected, ": ")
			if finding, _ := errors.AsType[check.Finding](err); (err == nil) != (name == "") || finding.Check != name || !strings.Contains(finding.Message, text) {
				t.Fatalf("got %v, expected %q", err, c.expected)
			}
			if r.IgnoreChecks = []string{name}; name != "" {
				if finding, _ := errors.AsType[check.Finding](check.ValidateWheel(t.Context(), w, upstream, r)); finding.Check == name {
					t.Errorf("ignore_checks did not suppress %v", finding)
				}
			}
		})
	}
}

func setPlatform(tag string) recipe.Identity { return recipe.Identity{PlatformTag: tag} }

func TestPlatformTags(t *testing.T) {
	fat := encodeValues(binary.BigEndian, macho.MagicFat, uint32(2), macho.FatArchHeader{Cpu: macho.CpuAmd64}, macho.FatArchHeader{Cpu: macho.CpuArm64})
	var managed pe.OptionalHeader32
	managed.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].Size = 72
	amd64DLL, x86Program := buildPE(pe.IMAGE_FILE_MACHINE_AMD64, pe.IMAGE_FILE_DLL, pe.OptionalHeader32{}), buildPE(pe.IMAGE_FILE_MACHINE_I386, 0, pe.OptionalHeader32{})
	armLibrary, muslLibrary := string(elftest.Library{Machine: elf.EM_AARCH64}.Bytes()), string(elftest.Library{Needed: []string{"libc.musl-x86_64.so.1"}}.Bytes())
	const manylinux, intelMac, windows = "py3-none-manylinux_2_28_x86_64", "py3-none-macosx_11_0_x86_64", "py3-none-win_amd64"
	glibc228 := files{"a.so": buildGlibcLibrary("GLIBC_2.28"), "b.so": buildGlibcLibrary("GLIBC_2.2.5")}
	runCases(t, []testCase{
		{name: "ELF added under any", put: files{"a.so": x86Library}, expected: "architecture: any contradicts member a.so"},
		{name: "ELF replaced", tags: manylinux, upstream: files{"a.so": x86Library}, put: files{"a.so": armLibrary}, expected: "architecture: ELF file for aarch64"},
		{name: "helper replaced in kind", tags: manylinux, upstream: files{"a.so": armLibrary}, put: files{"a.so": armLibrary + "new"}},
		{name: "thin to universal2", tags: intelMac, upstream: files{"a.so": buildMachO(macho.CpuAmd64)}, identity: setPlatform("macosx_11_0_universal2"), expected: "architecture: Mach-O file for x86_64"},
		{name: "fat to arm64", tags: intelMac, upstream: files{"a.so": fat}, identity: setPlatform("macosx_11_0_arm64")},
		{name: "fat to Linux", tags: intelMac, upstream: files{"a.so": fat}, identity: setPlatform("linux_x86_64"), expected: "architecture: x86_64 and arm64"},
		{name: "Java class", put: files{"A.class": "\xca\xfe\xba\xbe\x00\x00\x00\x34" + fat[8:]}},
		{name: "DLL to arm64", tags: windows, upstream: files{"a.dll": amd64DLL}, identity: setPlatform("win_arm64"), expected: "architecture: PE file for amd64"},
		{name: "x86 program on amd64", tags: windows, put: files{"a.exe": x86Program}},
		{name: "launchers of a pure wheel", upstream: files{"t32.exe": x86Program}, identity: setPlatform("linux_x86_64")},
		{name: ".NET assembly", put: files{"a.dll": buildPE(pe.IMAGE_FILE_MACHINE_I386, pe.IMAGE_FILE_DLL, managed)}},

		{name: "glibc to musl", tags: manylinux, upstream: glibc228, identity: setPlatform("musllinux_1_2"), expected: "libc: linked against glibc"},
		{name: "musl added", tags: manylinux, put: files{"a.so": muslLibrary}, expected: "libc: linked against musl"},
		{name: "no libc", tags: manylinux, upstream: files{"a.so": x86Library}, identity: setPlatform("musllinux_1_2")},

		{name: "tag lowered", tags: manylinux, upstream: glibc228, identity: setPlatform("manylinux2014"), expected: "glibc-version: a.so, which needs GLIBC_2.28"},
		{name: "tag at the floor", tags: "py3-none-linux_x86_64", upstream: glibc228, identity: setPlatform("manylinux_2_28")},
		{name: "wrong tag raised", tags: "py3-none-manylinux2014_x86_64", upstream: glibc228, identity: setPlatform("manylinux_2_24")},
		{name: "newer library added", tags: manylinux, put: files{"a.so": buildGlibcLibrary("GLIBC_2.34")}, expected: "glibc-version: GLIBC_2.34"},
		{name: "RELR", tags: manylinux, put: files{"a.so": buildGlibcLibrary("GLIBC_ABI_DT_RELR")}, expected: "glibc-version: GLIBC_2.36"},
	})
}

func TestExtensionSuffixes(t *testing.T) {
	core, stable := files{coreExtension: x86Library}, files{"demo/core.abi3.so": x86Library}
	const core313 = "demo/core.cpython-313-x86_64-linux-gnu.so"
	both := recipe.Identity{PythonTag: "cp312.cp313", ABITag: "cp312.cp313"}
	runCases(t, []testCase{
		{name: "to abi3", tags: linuxTags, upstream: core, identity: recipe.Identity{ABITag: "abi3"}, expected: "extension-suffix: " + coreExtension},
		{name: "to py3", tags: linuxTags, upstream: core, identity: recipe.Identity{PythonTag: "py3", ABITag: "none"}, expected: "extension-suffix: py3-none"},
		{name: "to musl", tags: linuxTags, upstream: core, identity: setPlatform("musllinux_1_2"), expected: "extension-suffix: musllinux"},
		{name: "second version missing", tags: linuxTags, upstream: core, identity: both, expected: "extension-suffix: cp313-cp313"},
		{name: "second version added", tags: linuxTags, upstream: core, put: files{core313: x86Library}, identity: both},
		{name: "other version added", tags: linuxTags, put: files{core313: x86Library}, expected: "extension-suffix: " + core313},
		{name: "inherited", tags: "py3-none-linux_x86_64", upstream: core, identity: setPlatform("manylinux_2_28")},
		{name: "corrected", tags: "py3-none-linux_x86_64", upstream: core, identity: recipe.Identity{PythonTag: "cp312", ABITag: "cp312"}},
		{name: "miscorrected", tags: "py3-none-linux_x86_64", upstream: core, identity: recipe.Identity{PythonTag: "cp311", ABITag: "cp311"}, expected: "extension-suffix: cp311"},
		{name: "plain suffix", tags: linuxTags, upstream: files{"core.so": x86Library + "PyInit_core\x00"}, identity: both, expected: "extension-suffix: extension module for cp312"},
		{name: "ctypes library", tags: linuxTags, upstream: files{"core.so": x86Library}, identity: recipe.Identity{PythonTag: "py3", ABITag: "none"}},
		{name: "stable ABI", tags: linuxTags, upstream: stable, identity: recipe.Identity{ABITag: "abi3"}},
		{name: "free-threaded", tags: linuxTags, upstream: stable, identity: recipe.Identity{PythonTag: "cp313", ABITag: "cp313t"}, expected: "extension-suffix: abi3.so"},
	})
}

func TestTagCombinations(t *testing.T) {
	var cases []testCase
	for expected, tagSets := range map[string]string{
		"": "py2.py3-none-any cp312-none-any py3-none-win32 cp38-abi3-macosx_10_9_universal2 cp37-cp37m-manylinux1_i686 cp311.cp312-cp311.cp312-win_arm64 " +
			"pp310-pypy310_pp73-linux_x86_64 cp314-cp314t-android_24_arm64_v8a py3-none-freebsd_14_0_release_amd64",
		"tag-combination: no installer accepts": "py3-abi3-linux_x86_64 cp312-cp312-any cp312-cp311-win_amd64 cp312-cp312m-win32 cp312-cp312t-win32 cp3-none-any " +
			"python3-none-any cp311.cp312-cp312-win32 py3-none-win_x86_64 py3-none-macosx_14_2_arm64 py3-none-macosx_10_9_arm64 py3-none-macosx_11_0_aarch64 " +
			"py3-none-macosx_arm64 py3-none-linux_arm64 py3-none-manylinux2010_aarch64 py3-none-windows",
	} {
		for tags := range strings.FieldsSeq(tagSets) {
			parts := strings.Split(tags, "-")
			cases = append(cases, testCase{name: tags, identity: recipe.Identity{PythonTag: parts[0], ABITag: parts[1], PlatformTag: parts[2]}, expected: expected})
		}
	}
	runCases(t, append(cases, testCase{name: "inherited", tags: "py3-abi3-any", identity: recipe.Identity{LocalVersion: "p1"}}))
}

func TestChangesReachTheProgram(t *testing.T) {
	compiled := files{"demo/core.py": "old", "demo/core.pyx": "old", "demo/core.h": "old", "demo/other.py": "old", coreExtension: x86Library}
	const otherExtension = "demo/other.cpython-312-x86_64-linux-gnu.so"
	mypyc := files{"demo/core.py": "old", "demo/other.py": "old", coreExtension: x86Library, otherExtension: x86Library, "1f__mypyc.cpython-312-x86_64-linux-gnu.so": x86Library}
	sources := files{
		"demo/_C.so": x86Library + "/build/src/parser.pxi\x00csrc/private.h\x00include/api.h\x00", "demo/jit.py": `load("kernel.cu"); load("parser.pxi"); load("ops.cpp")`,
		"demo/src/parser.pxi": "old", "demo/src/lib.rs": "old", "demo/src/ops.c": "old", "demo/csrc/kernel.cu": "old", "demo/csrc/private.h": "old", "demo/include/api.h": "old", "demo/tests/sample.c": "old",
	}
	var cases []testCase
	for name, expected := range (files{
		"demo/src/parser.pxi": "compiled-source: is compiled into demo/_C.so", "demo/csrc/private.h": "compiled-source: is compiled into",
		"demo/src/lib.rs": "compiled-source: probably", "demo/src/ops.c": "compiled-source: probably",
		"demo/csrc/kernel.cu": "", "demo/include/api.h": "", "demo/tests/sample.c": "", "demo/src/added.c": "",
	}) {
		cases = append(cases, testCase{name: name, tags: linuxTags, upstream: sources, put: files{name: "new"}, expected: expected})
	}
	runCases(t, append(cases, []testCase{
		{name: "no binary", upstream: files{"demo/a.cu": "old"}, put: files{"demo/a.cu": "new"}},
		{name: "Cython", tags: linuxTags, upstream: compiled, put: files{"demo/core.pyx": "new"}, expected: "compiled-source: " + coreExtension},
		{name: "API header", tags: linuxTags, upstream: compiled, put: files{"demo/core.h": "new"}},
		{name: "shadowed", tags: linuxTags, upstream: compiled, put: files{"demo/core.py": "new"}, expected: "shadowed-module: " + coreExtension},
		{name: "shadowed from platlib", tags: linuxTags, upstream: files{"demo-1.0.data/platlib/a.so": x86Library}, put: files{"a.py": "new"}, expected: "shadowed-module: platlib/a.so"},
		{name: "same contents", tags: linuxTags, upstream: compiled, put: files{"demo/core.py": "old", "demo/other.py": "new"}},
		{name: "rebuilt", tags: linuxTags, upstream: compiled, put: files{"demo/core.py": "new", "demo/core.pyx": "new", coreExtension: x86Library + "new"}},
		{name: "removed", tags: linuxTags, upstream: compiled, put: files{"demo/core.py": "new"}, remove: []string{coreExtension}},
		{name: "mypyc partly removed", tags: linuxTags, upstream: mypyc, put: files{"demo/core.py": "new"}, remove: []string{coreExtension}, expected: "shadowed-module: 1f__mypyc"},
		{name: "mypyc removed", tags: linuxTags, upstream: mypyc, put: files{"demo/core.py": "new"}, remove: []string{coreExtension, otherExtension}},
	}...))
}

func TestNameLookups(t *testing.T) {
	var cases []testCase
	for source, isBroken := range map[string]bool{
		"from importlib.metadata import version\nv = version('Demo')":                          true,
		"from importlib import metadata\nv = metadata.version(__name__)":                       true,
		"import importlib_metadata as m\nNAME = 'demo'\nv = m.distribution(\n  NAME\n)":        true,
		"import pkg_resources\npkg_resources.require('demo>=1')":                               true,
		"from importlib.metadata import version as get_version\nf'{get_version(__package__)}'": true,
		"from importlib.metadata import version\nv = version('demo-plugin')":                   false,
		"from importlib.metadata import version\n# version('demo')":                            false,
		"from importlib.metadata import version\nv = version('acme') or version('demo')":       false,
		"from importlib.metadata import version as _v\n_v('demo')":                             true,
		"from importlib import (\n metadata,\n)\nprint(metadata.version('demo'))":              true,
		"import importlib.metadata as m\nm.version(__name__.split('.')[0])":                    true,
		"import importlib.metadata as m\nm.version(__package__ or __name__)":                   true,
		"import importlib.metadata as m\nm.version('other')  # not version('demo')":            false,
		`"""Call importlib.metadata.version("demo")."""`:                                       false,
		"from importlib.resources import files\nfiles('demo')":                                 false,
	} {
		c := testCase{name: source, upstream: files{"demo/__init__.py": source}, identity: recipe.Identity{Rename: "acme"}}
		if isBroken {
			c.expected = "name-lookup: demo/__init__.py"
		}
		cases = append(cases, c)
	}
	runCases(t, cases)
}

func TestVersionFiles(t *testing.T) {
	var cases []testCase
	for code, expected := range (files{
		`info = tuple(int(p) for p in __version__.split("."))`:                             `calls int on "0+acme"`,
		`info = tuple(map(int, __version__.split(".")[:2]))`:                               `calls int on "0+acme"`,
		"parts = __version__.split('.')\nminor = int(parts[1])":                            `calls int on "0+acme"`,
		"def parse(text):\n  return [int(p) for p in text.split('.')]\nparse(__version__)": `calls int on "0+acme"`,
		`major, minor = __version__.split(".")`:                                            "unpacks 3 values into 2 names",
		"version_tuple = (1, 0)\nmajor, minor = version_tuple":                             "unpacks 3 values into 2 names",
		`number = float(__version__)`:                                                      `calls float on "1.0+acme.1"`,
		`major = int(__version__.split(".")[0])`:                                           "",
		`major, *rest = __version__.split(".")`:                                            "",
		`info = tuple(map(int, __version__.split("+")[0].split(".")))`:                     "",
		`info = tuple(int(p) for p in __version__.split(".") if p.isdigit())`:              "to (1, 1)",
		`info = list(filter(str.isdigit, __version__.split(".")))`:                         "to (1, 1)",
		"def get():\n  if __version__ is not None:\n    return __version__\ndef parse(text):\n  return [p for p in text.split('.') if p.isdigit()]\ncurrent = get()\nparse(current)": "to (1, 1)",
		`info = [p for p in __version__.split("+")[0].split(".") if p.isdigit()]`:                                                                                                    "",
		`info = [int(p) if p.isdigit() else p for p in __version__.split(".")]`:                                                                                                      "",
		`__version__ = "1.0+cu121"`:                "would lose its local label cu121",
		`__version__ = "1.0+acme"`:                 "",
		`__version__ = "1.0+g9a9cbb67a.d20250101"`: "",
		"try:\n  minor = int(__version__.split('.')[1])\nexcept ValueError:\n  minor = 0": "",
		"for p in __version__.split('.'):\n  if not p.isdigit():\n    break\n  int(p)":    "",
	}) {
		if expected != "" {
			expected = "version-file: " + expected
		}
		const member = "demo-1.0.data/purelib/v.py"
		cases = append(cases, testCase{
			name: code, upstream: files{member: "__version__ = '1.0'\n" + code + "\n"}, expected: expected,
			identity: recipe.Identity{LocalVersion: "acme.1", VersionFiles: []string{member}},
		})
	}
	runCases(t, cases)
}

func TestRequirementConflicts(t *testing.T) {
	var cases []testCase
	for _, c := range []struct {
		upstream, added string
		conflicts       bool
	}{
		{"lib<2", "Lib>=2", true},
		{"lib==1.0", "lib!=1.*", true},
		{"other", "lib>2,<1", true},
		{"lib @ file:///a.whl", "lib @ file:///b.whl", true},
		{"lib<2", `lib>=2; extra == "new"`, true},
		{`lib<2; extra == "a" or extra == "b"`, `lib>=2; extra == "b"`, true},
		{`lib<2; python_version < "3.12"`, `lib>=2; sys_platform == "linux"`, true},
		{`lib<2; python_version < "3.9"`, `lib>=2`, false},
		{`lib<2; extra == "a"`, `lib>=2; extra == "b"`, false},
		{`lib<2; sys_platform == "win32"`, `lib>=2; platform_system == "Linux"`, false},
		{`lib<2; python_version == "3.10"`, `lib>=2; python_version == "3.10.0"`, true},
		{`lib<2; python_full_version == "3.10.*"`, `lib>=2; python_full_version == "3.10.2"`, true},
		{`lib<2; os_name == "nt"`, `lib>=2; platform_machine == "arm64"`, true},
		{"lib>1.0a1", "lib<1.0a3", false},
		{"lib>=1,!=1.*", "lib<3", false},
		{"lib==1.0", "lib==1.0+cpu", false},
		{"lib>2,<1", "other", false},
	} {
		next := testCase{name: c.upstream + " and " + c.added, requires: []string{c.upstream}, metadata: recipe.Metadata{Requires: []string{c.added}, RequiresPython: ">=3.9"}}
		if c.conflicts {
			next.expected = "requirement-conflict: no version satisfies"
		}
		cases = append(cases, next)
	}
	runCases(t, cases)
}

func TestManyRequirementsOnOneName(t *testing.T) {
	formatLines := func(format string) (lines []string) {
		for number := range 1000 { // 499,500 pairs, which is over the limit
			lines = append(lines, fmt.Sprintf(format, number))
		}
		return lines
	}
	disjoint := formatLines(`lib==%[1]d; platform_machine == "m%[1]d"`)
	runCases(t, []testCase{
		{name: "disjoint", metadata: recipe.Metadata{Requires: disjoint}},
		{name: "one conflict", requires: []string{`lib<999`}, metadata: recipe.Metadata{Requires: disjoint}, expected: `requirement-conflict: both "lib==999;`},
		{name: "one constraint", metadata: recipe.Metadata{Requires: formatLines(`lib>1; platform_machine != "m%d"`)}},
		{name: "over the limit", metadata: recipe.Metadata{Requires: formatLines(`lib>=%[1]d; platform_machine != "m%[1]d"`)}, expected: "requirement-conflict: exceed the limit"},
	})
}

func TestRequiresPythonAgreesWithTags(t *testing.T) {
	const conflict = "requirement-conflict: no Python"
	var cases []testCase
	for _, c := range []struct{ tags, requiresPython, expected string }{
		{linuxTags, ">=3.13", conflict},
		{linuxTags, ">=3.12.4", ""},
		{"cp39-abi3-linux_x86_64", ">=3.13", ""},
		{"cp39-abi3-linux_x86_64", "<3.9", conflict},
		{"py3-none-any", ">=3.12,<3.9", conflict},
		{"py2.py3-none-any", ">=3.9", ""},
	} {
		cases = append(cases, testCase{name: c.tags + c.requiresPython, tags: c.tags, metadata: recipe.Metadata{RequiresPython: c.requiresPython}, expected: c.expected})
	}
	runCases(t, cases)
}

func TestPackageShadowsModule(t *testing.T) {
	runCases(t, []testCase{{name: "added", upstream: files{"demo/core/__init__.py": ""}, put: files{"demo/core.py": "new"}, expected: "shadowed-module: imports the package"}})
}

func TestMetadata(t *testing.T) {
	const valid = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
	runCases(t, []testCase{
		{name: "patched requirement", put: files{metadataMember: valid + "Requires-Dist: a 1\n"}, expected: "metadata: is not a requirement"},
		{name: "patched field", put: files{metadataMember: valid + "License-File: a\n"}, expected: "metadata: needs Metadata-Version 2.4"},
		{name: "unknown field", metadata: recipe.Metadata{Headers: files{"X-Team": "a"}}, expected: "metadata: X-Team is not a core"},
		{name: "inherited", upstream: files{metadataMember: valid + "License-File: a\nX-Team: a\n"}, metadata: recipe.Metadata{Headers: files{"X-Team": "b"}}},
		{name: "version raised", metadata: recipe.Metadata{Headers: files{"License-Expression": "(MIT OR Apache-2.0) AND ISC"}}},
	})
}

func TestListFindings(t *testing.T) {
	w := openWheel(t, testCase{
		tags: "cp311-cp311-manylinux2014_x86_64", requires: []string{"lib<1", "lib>2"},
		upstream: files{"demo/core.py": "", coreExtension: buildGlibcLibrary("GLIBC_2.28"), "demo/old.so": buildGlibcLibrary("GLIBC_2.3.4")},
	})
	findings, err := check.ListFindings(t.Context(), w)
	var names []string
	for _, finding := range findings {
		names = append(names, finding.Check)
	}
	if expected := []string{"extension-suffix", "glibc-version", "requirement-conflict", "shadowed-module"}; err != nil || !slices.Equal(names, expected) {
		t.Errorf("got %v, %v; expected %v", findings, err, expected)
	}
	if version, member, err := check.NewAuditor(w).FindGlibcFloor(); version != "2.28" || member != coreExtension || err != nil {
		t.Errorf("got the floor %s of %s, %v", version, member, err)
	}
}

func TestEveryCheckIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range check.ListNames() {
		if !strings.Contains(string(page), "\n## "+name+"\n") {
			t.Errorf("docs/troubleshooting.md has no section for %s", name)
		}
	}
}
