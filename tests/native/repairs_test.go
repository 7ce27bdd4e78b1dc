//go:build integration

package native_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
)

// buildPluginHost builds a program with an RPATH, which its library inherits to dlopen pkg/dep/libdep.so.1.
func buildPluginHost(t *testing.T, dependencyFlags ...string) tree {
	r := newTree(t)
	r.compileLibrary("gcc", "pkg/dep/libdep.so.1", append(dependencyFlags, sourcePath(t, "plain.c"))...)
	r.compileLibrary("gcc", library, sourcePath(t, "dlopen.c"))
	r.compile("gcc", program, sourcePath(t, "main.c"), library, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib:$ORIGIN/dep")
	return r
}

func TestInheritedRpathForDlopen(t *testing.T) {
	t.Parallel()
	r := buildPluginHost(t)
	r.assertOutput("7", program)
	for _, flags := range [][]string{
		{"--elf", "pkg/program", "--append-runpath", "/opt/lib"},
		{"--elf", "pkg/program", "--set-runpath", "$ORIGIN/lib:$ORIGIN/dep"},
		{"--elf", library, "--prepend-runpath", "/opt/lib"},
		{"--add-origin"},
	} {
		r.assertEditFails(`"pkg/lib/libmid.so" calls dlopen`, flags...)
		r.applyEdit(append(flags, "--allow-unresolved")...).assertLoadFails("libdep.so.1", program)
	}
	r.applyEdit("--append-search-path", "/opt/lib").assertOutput("7", program)
	r.applyEdit("--elf", library, "--prepend-search-path", "/opt/lib").assertOutput("7", program)
	r.applyEdit("--append-runpath", "$ORIGIN:$ORIGIN/../dep").assertOutput("7", program)
}

// findRecentLoader returns the command line of Debian unstable's loader, which tools/check unpacks to run its servers.
func findRecentLoader(t *testing.T) []string {
	wrapper, err := exec.LookPath("buildbox-casd")
	if err != nil {
		t.Fatal(err)
	}
	loaders := errortest.MustValue(filepath.Glob(filepath.Join(filepath.Dir(wrapper), "../root/usr/lib/*/ld-linux-*.so.*")))
	if len(loaders) == 0 {
		return nil // the servers are the system's own, so its glibc must be 2.41 or later
	}
	return []string{loaders[0], "--library-path", filepath.Dir(loaders[0])}
}

// removeStackHeader deletes PT_GNU_STACK from a 64-bit file. Linkers write it after the last PT_LOAD.
func (r tree) removeStackHeader(name string) {
	const countOffset, tableOffset, headerSize = 56, 64, 56
	data := []byte(harness.ReadFile(r.t, r.path(name)))
	segments := errortest.MustValue(elf.NewFile(bytes.NewReader(data))).Progs
	index := slices.IndexFunc(segments, func(s *elf.Prog) bool { return s.Type == elf.PT_GNU_STACK })
	copy(data[tableOffset+index*headerSize:], data[tableOffset+(index+1)*headerSize:tableOffset+len(segments)*headerSize])
	binary.LittleEndian.PutUint16(data[countOffset:], uint16(len(segments)-1))
	harness.WriteFiles(r.t, r.dir, map[string]string{name: string(data)})
}

func TestClearExecstack(t *testing.T) {
	const dependency = "pkg/dep/libdep.so.1"
	command := append(findRecentLoader(t), program)
	forEachLinker(t, func(t *testing.T, linker string) {
		for _, hasHeader := range []bool{true, false} {
			r := buildPluginHost(t, linker, "-Wl,-z,execstack")
			if !hasHeader {
				r.removeStackHeader(dependency)
			}
			harness.Command{Dir: r.dir}.RunExpectingFailure(t, "cannot enable executable stack", command[0], command[1:]...)
			edited := r.applyEdit("--clear-execstack")
			if harness.ReadFile(t, edited.path(program)) != harness.ReadFile(t, r.path(program)) {
				t.Error("the program was changed, although its stack was not executable")
			}
			for _, tool := range []string{"true", "llvm-strip", "strip"} {
				edited.runWithoutWarnings(tool, dependency)
				edited.assertOutput("7", command...)
				harness.ExpectEqual(t, "PT_GNU_STACK flags", edited.runReadelf(dependency).findAll(`GNU_STACK +(?:0x\w+ +){5}(\w+)`), "RW")
			}
		}
	})
}

// The library without a search path is edited in a second pass, which must also strip it.
func TestSearchPathWithStrip(t *testing.T) {
	t.Parallel()
	edited := buildPluginHost(t).applyEdit("--append-search-path", "/opt/lib", "--strip", "all")
	edited.assertOutput("7", program)
	edited.assertSearchPath(library, "rpath", "/opt/lib")
	harness.ExpectEqual(t, "symbol tables", edited.runReadelf(library).findAll(`Symbol table '(\S+)'`), ".dynsym")
}

func TestSetInterpreter(t *testing.T) {
	forEachLinker(t, func(t *testing.T, linker string) {
		for _, kind := range []string{"-pie", "-no-pie"} {
			r := buildChain(t, "gcc", "mid.c", linker, kind, "-Wl,-rpath,"+fullSearchPath)
			original := r.runReadelf(program).findAll(`program interpreter: (.*)\]`)
			longer := filepath.Join(t.TempDir(), strings.Repeat("long-", 20)+"ld.so")
			r = r.applyEdit("--set-interpreter", longer)
			harness.Command{Dir: r.dir}.RunExpectingFailure(t, "", "sh", "-c", program)
			if err := os.Symlink(original, longer); err != nil {
				t.Fatal(err)
			}
			for _, interpreter := range []string{longer, original} {
				r = r.applyEdit("--set-interpreter", interpreter)
				for _, tool := range []string{"true", "strip"} {
					r.runWithoutWarnings(tool, program)
					r.assertOutput("42", program)
					r.assertOutput(interpreter, "patchelf", "--print-interpreter", program)
				}
			}
		}
	})
}

func TestBundle(t *testing.T) {
	forEachLinker(t, func(t *testing.T, linker string) {
		r := buildChain(t, "gcc", "throw.cc", linker)
		r.run("mv", "pkg/lib", "pkg/dep", ".")
		r.run("mv", "dep/libdep.so.1", "dep/libdep.so.1.2.3")
		r.run("ln", "-s", "libdep.so.1.2.3", "dep/libdep.so")
		r.assertLoadFails("libmid.so", program)

		site := r.applyEdit("--bundle", r.path("lib/libmid.so"), "--bundle", r.path("dep/libdep.so"))
		site.assertOutput("42", program)
		site.assertSearchPath(program, "rpath", "$ORIGIN/../pkg.libs")
		dependencyName := "libdep-" + harness.HashFile(t, r.path("dep/libdep.so"))[:8] + ".so.1"
		site.assertOutput(dependencyName, "patchelf", "--print-soname", "pkg.libs/"+dependencyName)
		libraryMember := "pkg.libs/libmid-" + harness.HashFile(t, r.path("lib/libmid.so"))[:8] + ".so"
		site.assertSearchPath(libraryMember, "rpath", "$ORIGIN")
		harness.ExpectEqual(t, "Verneed file", site.runReadelf(libraryMember).findAll(`File: (libdep\S*)`), dependencyName)

		// Another library with the original name, loaded first, does not replace the bundled one.
		r.compileLibrary("gcc", "other/libdep.so.1", "-xc", os.DevNull)
		site.assertOutput("42", "env", "LD_PRELOAD="+r.path("other/libdep.so.1"), program)
	})
}
