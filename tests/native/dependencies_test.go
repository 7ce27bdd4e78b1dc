//go:build integration

package native_test

import (
	"os"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

const fullSearchPath = "$ORIGIN/lib:$ORIGIN/../dep"

func forEachLinker(t *testing.T, test func(t *testing.T, flag string)) {
	for _, linker := range []string{"bfd", "lld"} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			test(t, "-fuse-ld="+linker)
		})
	}
}

func TestReplaceNeededKeepsSymbolVersions(t *testing.T) {
	forEachLinker(t, func(t *testing.T, linker string) {
		r := buildChain(t, "gcc", "throw.cc", linker)
		r.run("mv", "pkg/dep/libdep.so.1", "pkg/dep/libdep-0a1b2c3d.so.1")
		r = r.applyEdit("--set-runpath", fullSearchPath, "--replace-needed", "libdep.so.1=libdep-0a1b2c3d.so.1",
			"--elf-rule", `elf = ["pkg/dep/*"], set_soname = "libdep-0a1b2c3d.so.1"`)
		r.assertOutput("42", program)
		if got := r.runReadelf(library).findAll(`File: (libdep\S*)`); got != "libdep-0a1b2c3d.so.1" {
			t.Errorf("the Verneed entry names %q", got)
		}
	})
}

func TestRemoveNeededDropsSymbolVersions(t *testing.T) {
	forEachLinker(t, func(t *testing.T, linker string) {
		// The C++ library has other Verneed entries; the -nostdlib one has none.
		for librarySource, flags := range map[string][]string{"throw.cc": nil, "mid.c": {"-nostdlib"}} {
			r := buildChain(t, "gcc", librarySource, linker)
			if flags != nil {
				r.compileLibrary("gcc", library, append(flags, linker, sourcePath(t, librarySource), "pkg/dep/libdep.so.1")...)
			}
			r.run("rm", "pkg/dep/libdep.so.1")
			r.compileLibrary("gcc", "pkg/dep/libplain.so", sourcePath(t, "plain.c"))
			r = r.applyEdit("--set-runpath", fullSearchPath, "--elf-rule", `elf = ["pkg/lib/*"], remove_needed = ["libdep.so.1"], add_needed = ["libplain.so"]`)
			for _, tool := range []string{"true", "strip", "llvm-strip"} {
				r.runWithoutWarnings(tool, library)
				r.assertOutput("7", program)
				if text := r.runReadelf(library).text; strings.Contains(text, "File: libdep") || strings.Contains(text, "(DEP_2)") {
					t.Fatalf("after %s, the Verneed entry remains:\n%s", tool, text)
				}
			}
		}
	})
}

func TestSymbolNameSharesSearchPathSuffix(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "mid.c", "-s", "-Wl,-rpath,/opt/some/rather/long/directory/name/lib")
	if strings.Count(harness.ReadFile(t, r.path(library)), "lib\x00") != 1 {
		t.Fatal("the linker did not store the symbol's name inside the path")
	}
	r.applyEdit("--set-runpath", fullSearchPath).assertOutput("42", program)
}

// auditwheel gives the extension an RPATH, which the libraries that it bundles inherit.
func TestBrokenDependencyCheckMatchesLoader(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "mid.c").applyEdit("--elf", "pkg/program", "--set-rpath", "$ORIGIN/lib:$ORIGIN/dep")
	r.assertOutput("42", program)

	for _, flags := range [][]string{
		{"--elf", "pkg/program", "--append-runpath", "/opt/lib"},
		{"--elf", library, "--add-origin"},
	} {
		r.assertEditFails(`member "pkg/lib/libmid.so": DT_NEEDED "libdep.so.1" no longer resolves to "pkg/dep/libdep.so.1" when loaded through "pkg/program"`, flags...)
		r.applyEdit(append(flags, "--allow-unresolved")...).assertLoadFails("libdep.so.1", program)
	}
	r.applyEdit("--append-rpath", "/opt/lib").assertOutput("42", program)
	r.applyEdit("--append-runpath", "$ORIGIN/../dep").assertOutput("42", program)
	// An already loaded library resolves without a search path.
	r.applyEdit("--elf", "pkg/program", "--append-runpath", "/opt/lib", "--add-needed", "libdep.so.1").assertOutput("42", program)
}

func TestLinkedWheel(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "mid.c", "-Wl,-rpath,$ORIGIN/lib")
	r.run("mkdir", "-p", "vendor/blas")
	r.run("mv", "pkg/dep", "vendor/blas/lib")
	upstream := harness.Apply(t, r.packWheel(hostWheel, "pkg"), "--local-version", "1")
	vendor := harness.Apply(t, r.packWheel("vendor_blas-2.0-py3-none-linux_x86_64.whl", "vendor"), "--local-version", "1")
	unpackWheels(t, upstream, vendor).assertLoadFails("libdep.so.1", program)

	site := unpackWheels(t, harness.Apply(t, upstream, "--link-wheel", vendor), vendor)
	site.assertOutput("42", program)
	site.assertSearchPath(library, "runpath", "$ORIGIN/lib:$ORIGIN/../../vendor/blas/lib")
	site.assertSearchPath(program, "runpath", "$ORIGIN/lib")
}

func TestNonDynamicFilesAreSkipped(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "mid.c")
	for _, kind := range []string{"-static", "-static-pie"} {
		r.compile("gcc", "pkg/program"+kind, kind, sourcePath(t, "main.c"), sourcePath(t, "mid.c"), sourcePath(t, "plain.c"))
	}
	r.runWithoutWarnings("objcopy", "--only-keep-debug", library, "pkg/libmid.debug")
	r.runWithoutWarnings("gcc", "-c", "-o", "pkg/plain.o", sourcePath(t, "plain.c"))
	edited := r.applyEdit("--set-runpath", fullSearchPath)
	edited.assertOutput("42", program)
	for member, kind := range map[string]string{
		"pkg/program-static": "statically linked", "pkg/program-static-pie": "statically linked",
		"pkg/libmid.debug": "debug information only", "pkg/plain.o": "neither a program nor a shared library",
	} {
		if harness.ReadFile(t, edited.path(member)) != harness.ReadFile(t, r.path(member)) {
			t.Errorf("%s was changed", member)
		}
		r.assertEditFails("member "+member+" is "+kind, "--set-runpath", fullSearchPath, "--elf", member)
	}
}

func TestDataAfterTheLastSection(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "mid.c")
	plain, payload := harness.ReadFile(t, r.path(program)), strings.Repeat("payload ", 100)
	harness.WriteFiles(t, r.dir, map[string]string{program: plain + payload})
	r.assertEditFails("check trailing-data", "--set-runpath", fullSearchPath)
	edited := r.applyEdit("--set-runpath", fullSearchPath, "--ignore-check", "trailing-data")
	edited.assertOutput("42", program)
	if !strings.HasPrefix(harness.ReadFile(t, edited.path(program))[len(plain):], payload) {
		t.Error("the data has moved")
	}

	archive, err := os.ReadFile(r.packWheel(hostWheel, "pkg/dep"))
	if err != nil {
		t.Fatal(err)
	}
	harness.WriteFiles(t, r.dir, map[string]string{program: plain + string(archive)})
	r.assertEditFails("a ZIP archive, which is located from the end of the file", "--set-runpath", fullSearchPath)
}
