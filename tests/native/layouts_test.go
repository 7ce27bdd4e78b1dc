//go:build integration

package native_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const program, library = "./pkg/program", "pkg/lib/libmid.so"

// dependencyChain is an executable that depends on a library, which depends on a versioned library. None has a search
// path.
type dependencyChain struct {
	tree
	runner []string
}

func buildChain(t *testing.T, compiler, librarySource string, flags ...string) tree {
	r := newTree(t)
	r.compileVersionedDependency(compiler, "pkg/dep/libdep.so.1")
	libraryFlags := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.HasSuffix(flag, "-pie") })
	if strings.HasSuffix(librarySource, ".cc") {
		libraryFlags = append(libraryFlags, "-lstdc++")
	}
	r.compileLibrary(compiler, library, append([]string{sourcePath(t, librarySource), "pkg/dep/libdep.so.1"}, libraryFlags...)...)
	r.compile(compiler, program, append([]string{sourcePath(t, "main.c"), library, "-Wl,-rpath-link,pkg/dep"}, flags...)...)
	return r
}

func (c dependencyChain) command() []string { return append(slices.Clone(c.runner), program) }

// editThreeTimes sets three increasingly long search paths, of which only the last resolves the libraries, and calls
// afterEdit after each edit.
func (c dependencyChain) editThreeTimes(afterEdit func(tree)) dependencyChain {
	c.t.Helper()
	before := map[string]readelfOutput{program: c.runReadelf(program), library: c.runReadelf(library)}
	c.tree = c.applyEdit("--set-rpath", "/first")
	afterEdit(c.tree)
	c.assertSearchPath(library, "rpath", "/first")

	second := "/second/" + strings.Repeat("long/", 200) + "path"
	c.tree = c.applyEdit("--set-runpath", second, "--add-needed", "libm.so.6", "--elf", "pkg/program", "--elf", library)
	afterEdit(c.tree)
	c.assertLoadFails("libmid.so", c.command()...)

	c.tree = c.applyEdit("--prepend-runpath", "$ORIGIN/lib", "--append-runpath", "$ORIGIN/../dep")
	afterEdit(c.tree)
	c.assertOutput("42", c.command()...)
	for file, old := range before {
		c.assertSearchPath(file, "runpath", "$ORIGIN/lib:"+second+":$ORIGIN/../dep")
		current := c.runReadelf(file)
		if current.loadCount > old.loadCount+1 {
			c.t.Errorf("%s: PT_LOAD count grew from %d to %d", file, old.loadCount, current.loadCount)
		}
		for _, pattern := range []string{`Build ID: (\w+)`, `Name: (\S+) +Flags`, `program interpreter: (.*)`} {
			if current.findAll(pattern) != old.findAll(pattern) {
				c.t.Errorf("%s: %s changed from %q to %q", file, pattern, old.findAll(pattern), current.findAll(pattern))
			}
		}
		needed := old.findAll(`Shared library: \[(.*)\]`) + " libm.so.6"
		if got := current.findAll(`Shared library: \[(.*)\]`); got != needed {
			c.t.Errorf("%s needs %q, expected %q", file, got, needed)
		}
		c.assertOutput(strings.ReplaceAll(needed, " ", "\n"), "patchelf", "--print-needed", file)
	}
	return c
}

func stripWith(tool string) func(tree) {
	return func(r tree) { r.runWithoutWarnings(tool, program, library) }
}

func (c dependencyChain) assertSurvivesEditsAndStrip(strippers ...string) {
	c.assertLoadFails("libmid.so", c.command()...)
	edited := c.editThreeTimes(func(tree) {})
	for _, file := range []string{program, library} {
		output := edited.runReadelf(file)
		if symbol, section := output.findAll(`: (\w+) .* _DYNAMIC`), output.findAll(` DYNAMIC +([0-9a-f]{16}) `); symbol != "" && symbol != section {
			c.t.Errorf("%s: _DYNAMIC is at %s, and the dynamic section at %s", file, symbol, section)
		}
	}
	for _, tool := range strippers {
		copied := dependencyChain{newTree(c.t), c.runner}
		copied.run("cp", "-r", edited.path("pkg"), ".")
		stripWith(tool)(copied.tree)
		copied.assertOutput("42", copied.command()...)
		c.editThreeTimes(stripWith(tool))
	}
}

func TestLinkerLayouts(t *testing.T) {
	for _, linker := range []string{"bfd", "lld"} {
		for name, flags := range map[string][]string{
			"PIE":             {"-pie", "-Wl,--build-id,-z,now"},
			"fixed address":   {"-no-pie", "-Wl,--build-id"},
			"no notes":        {"-pie", "-Wl,--build-id=none,--hash-style=sysv"},
			"2 MiB alignment": {"-no-pie", "-s", "-Wl,-z,max-page-size=0x200000,-z,noseparate-code"},
		} {
			t.Run(linker+"/"+name, func(t *testing.T) {
				t.Parallel()
				dependencyChain{tree: buildChain(t, "gcc", "throw.cc", append(slices.Clone(flags), "-fuse-ld="+linker)...)}.assertSurvivesEditsAndStrip("strip", "llvm-strip")
			})
		}
	}
}

// Data directly after the program header table prevents it from growing in place.
func TestProgramHeaderTableCannotGrow(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "throw.cc", "-fuse-ld=lld", "-Wl,--build-id,-T,"+sourcePath(t, "early.ld"))
	for _, file := range []string{program, library} {
		if first := r.runReadelf(file).findAll(`\[ 1\] (\S+)`); first != ".early" {
			t.Fatalf("the first section of %s is %s", file, first)
		}
	}
	dependencyChain{tree: r}.assertSurvivesEditsAndStrip("strip", "llvm-strip")
}

func TestAArch64(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "aarch64-linux-gnu-gcc", "mid.c")
	dependencyChain{r, []string{"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"}}.assertSurvivesEditsAndStrip("aarch64-linux-gnu-strip", "llvm-strip")
}

func TestNoSectionHeaders(t *testing.T) {
	for _, flags := range [][]string{{"-pie", "-fuse-ld=bfd"}, {"-no-pie", "-fuse-ld=bfd"}, {"-pie", "-fuse-ld=lld"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			t.Parallel()
			r := buildChain(t, "gcc", "throw.cc", flags...)
			r.runWithoutWarnings("llvm-strip", "--strip-sections", program, library)
			loadCount := r.runReadelf(library).loadCount
			for _, entry := range []string{"/nowhere", "$ORIGIN/lib", "$ORIGIN/../dep"} {
				r = r.applyEdit("--append-runpath", entry)
			}
			r.assertOutput("42", program)
			if current := r.runReadelf(library); current.loadCount != loadCount+1 || current.findAll(`runpath: (.*)`) != "[/nowhere:$ORIGIN/lib:$ORIGIN/../dep]" {
				t.Errorf("PT_LOAD count was %d; after the edits:\n%s", loadCount, current.text)
			}
		})
	}
}

// auditwheel runs patchelf before rewheel, and a packager may run it again afterward.
func TestBeforeAndAfterPatchelf(t *testing.T) {
	for _, flags := range [][]string{{"-pie", "-fuse-ld=bfd"}, {"-no-pie", "-fuse-ld=bfd"}, {"-pie", "-fuse-ld=lld"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			t.Parallel()
			r := buildChain(t, "gcc", "throw.cc", flags...)
			r.runWithoutWarnings("patchelf", "--force-rpath", "--set-rpath", "/from/patchelf", program, library)
			r = dependencyChain{tree: r}.editThreeTimes(func(tree) {}).tree
			r.runWithoutWarnings("patchelf", "--set-rpath", strings.Repeat("/from/patchelf:", 200)+"$ORIGIN/lib:$ORIGIN/../dep", program, library)
			r.assertOutput("42", program)
		})
	}
}

func TestEditedLibraryCanBeLinkedAgainst(t *testing.T) {
	t.Parallel()
	r := buildChain(t, "gcc", "mid.c").applyEdit("--elf", library, "--set-runpath", "$ORIGIN/../dep", "--set-soname", "librenamed.so.2")
	r.assertOutput("librenamed.so.2", "patchelf", "--print-soname", library)
	if err := os.Rename(r.path(library), r.path("pkg/lib/librenamed.so.2")); err != nil {
		t.Fatal(err)
	}
	for _, linker := range []string{"bfd", "lld"} {
		r.compile("gcc", "relinked", sourcePath(t, "main.c"), "pkg/lib/librenamed.so.2", "-fuse-ld="+linker, "-Wl,-rpath,$ORIGIN/pkg/lib")
		r.assertOutput("42", "./relinked")
	}
}
