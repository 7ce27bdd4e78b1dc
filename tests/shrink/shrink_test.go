//go:build integration

package shrink_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/fatbintest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	library     = "libgpu.so"
	payloadSize = 100 << 10
	longPath    = "/opt/a/search/path/that/does/not/fit/in/the/old/string/table"
)

var (
	allEntries  = [][]string{{"sm_80", "sm_90", "sm_100", "compute_90"}, {"sm_75", "sm_80", "compute_80"}, {"sm_80", "sm_90a", "sm_120"}}
	h100Entries = [][]string{{"sm_90"}, {"compute_80"}, {"sm_90a"}}
)

func encodeContainers(entryNames [][]string) (containers []string) {
	for i, names := range entryNames {
		var entries [][]byte
		for _, name := range names {
			entries = append(entries, fatbintest.EncodeEntry(name, payloadSize, uint64(i)))
		}
		containers = append(containers, string(fatbintest.EncodeContainer(entries...)))
	}
	return containers
}

// fixture is a directory with the library and a program that loads it.
type fixture struct {
	testing.TB
	harness.Command
}

func newFixture(t *testing.T, flags ...string) fixture {
	f := fixture{t, harness.Command{Dir: t.TempDir()}}
	for i, container := range encodeContainers(allEntries) {
		harness.WriteFiles(t, f.Dir, map[string]string{fmt.Sprintf("container%d.bin", i): container})
	}
	sources := errortest.MustValue(filepath.Abs("testdata"))
	f.Run(t, "gcc", "-rdynamic", "-o", "loader", filepath.Join(sources, "loader.c"))
	f.Run(t, "g++", append([]string{"-g", "-shared", "-fPIC", "-DPINNED=-1", "-o", library, filepath.Join(sources, "library.cc")}, flags...)...)
	return f
}

func (f fixture) readLibrary() string { return harness.ReadFile(f, filepath.Join(f.Dir, library)) }

func (f fixture) parseLibrary() *elf.File {
	return errortest.MustValue(elf.NewFile(strings.NewReader(f.readLibrary())))
}

func (f fixture) writeWheel(name string) string {
	platform := "linux_" + strings.TrimSpace(f.Run(f, "uname", "-m"))
	wheel := wheeltest.Wheel{Filename: "demo-1.0-py3-none-" + platform + ".whl", Files: map[string]string{"demo/" + name: harness.ReadFile(f, filepath.Join(f.Dir, name))}}
	return errortest.MustValue(wheel.Write(f.TempDir()))
}

// applyEdit replaces the library with rewheel's output, and returns the number of bytes saved.
func (f fixture) applyEdit(flags ...string) int {
	f.Helper()
	oldSize := len(f.readLibrary())
	output, err := wheeltest.ReadValidated(harness.Apply(f, f.writeWheel(library), append(flags, "--local-version", "small")...))
	errortest.Must(f, err)
	harness.WriteFiles(f, f.Dir, map[string]string{library: output.Files["demo/"+library]})
	f.runWithoutWarnings("readelf", "--all", "--wide", library)
	return oldSize - len(f.readLibrary())
}

func (f fixture) runWithoutWarnings(program string, args ...string) {
	f.Helper()
	if output, err := f.TryRun(f.Context(), program, args...); err != nil || output.Stderr != "" {
		f.Fatalf("%s %q: %v\n%s", program, args, err, output.Stderr)
	}
}

func (f fixture) expectRegistered(entryNames [][]string) {
	f.Helper()
	if actual, expected := f.Run(f, "./loader", "./"+library), strings.Join(encodeContainers(entryNames), ""); actual != expected {
		f.Fatalf("the library registered %d bytes, which differ from the %d bytes of %v", len(actual), len(expected), entryNames)
	}
}

// expectCompatibleWithTools checks that other tools can edit the library afterwards.
func (f fixture) expectCompatibleWithTools(entryNames [][]string) {
	f.Helper()
	original := f.readLibrary()
	for _, command := range [][]string{{"strip"}, {"llvm-strip"}, {"patchelf", "--set-rpath", longPath + "/again"}} {
		f.runWithoutWarnings(command[0], append(command[1:], library)...)
		f.expectRegistered(entryNames)
		harness.WriteFiles(f, f.Dir, map[string]string{library: original})
	}
}

func TestPrunedLibraryRegistersItsContainers(t *testing.T) {
	for name, c := range map[string]struct {
		flags []string
		// section must exist, to prove that the linker honored the flags.
		section string
		// savedEntryCount is lower if a pinned container's old range stays mapped.
		savedEntryCount int
	}{
		"RELA":         {nil, ".rela.dyn", 7},
		"RELR":         {[]string{"-Wl,-z,pack-relative-relocs"}, ".relr.dyn", 7},
		"lld":          {[]string{"-fuse-ld=lld"}, ".rela.dyn", 7},
		"one segment":  {[]string{"-Wl,-z,noseparate-code,-z,max-page-size=65536"}, ".rela.dyn", 6},
		"first pinned": {[]string{"-UPINNED", "-DPINNED=0"}, ".rela.dyn", 6},
		"inner pinned": {[]string{"-UPINNED", "-DPINNED=1"}, ".rela.dyn", 6},
		"last pinned":  {[]string{"-UPINNED", "-DPINNED=2"}, ".rela.dyn", 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.flags...)
			if f.parseLibrary().Section(c.section) == nil {
				t.Fatalf("the library has no section %s", c.section)
			}
			f.expectRegistered(allEntries)
			if saved := f.applyEdit("--cuda-arch", "90"); saved < c.savedEntryCount*payloadSize-(16<<10) {
				t.Errorf("saved %d bytes, expected %d entries of %d", saved, c.savedEntryCount, payloadSize)
			}
			f.expectRegistered(h100Entries)
			f.expectCompatibleWithTools(h100Entries)
		})
	}
}

// glibc does not load REL relocations on 64-bit machines, so this test follows the wrappers itself.
func TestImplicitAddendsAreUpdated(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "-fuse-ld=lld", "-Wl,-z,rel")
	f.applyEdit("--cuda-arch", "90")
	file := f.parseLibrary()
	wrappers, section := make([][3]uint64, len(h100Entries)), file.Section(".nv_fatbin")
	errortest.Must(t, binary.Read(file.Section(".nvFatBinSegment").Open(), file.ByteOrder, wrappers))
	address := section.Addr
	for i, container := range encodeContainers(h100Entries) {
		harness.ExpectEqual(t, "the wrapper's pointer", wrappers[i][1], address)
		address += uint64(len(container))
	}
	if file.Section(".rel.dyn") == nil || string(errortest.MustValue(section.Data())) != strings.Join(encodeContainers(h100Entries), "") {
		t.Error("expected REL relocations and only the pruned containers")
	}
}

// growthSteps give the library a segment after its debug sections, or relocate its tables.
var growthSteps = map[string]func(fixture){
	"unchanged": func(fixture) {},
	"patchelf":  func(f fixture) { f.Run(f, "patchelf", "--set-rpath", longPath, library) },
	"auditwheel": func(f fixture) { // its sequence of patchelf calls
		f.Run(f, "patchelf", "--set-soname", "libgpu-0a1b2c3d.so", library)
		f.Run(f, "patchelf", "--remove-rpath", library)
		f.Run(f, "patchelf", "--force-rpath", "--set-rpath", longPath, library)
	},
	"rewheel": func(f fixture) { f.applyEdit("--set-runpath", longPath) },
}

func TestStripKeepsLoadedSections(t *testing.T) {
	for name, grow := range growthSteps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "-g3", "-Wl,--build-id,--emit-relocs")
			grow(f)
			before := f.parseLibrary()
			for _, mode := range []string{"debug", "all"} {
				if saved := f.applyEdit("--strip", mode); saved <= 0 && (mode == "debug" || name == "unchanged") {
					t.Errorf("%s saved %d bytes", mode, saved)
				}
				after := f.parseLibrary()
				hasDebug := slices.ContainsFunc(after.Sections, func(s *elf.Section) bool { return strings.Contains(s.Name, ".debug") })
				if hasSymbols := after.Section(".symtab") != nil; hasDebug || hasSymbols != (mode == "debug") {
					t.Errorf("after %s: debug sections %t, symbol table %t", mode, hasDebug, hasSymbols)
				}
				expectSameLoadedSections(t, before, after)
				f.expectRegistered(allEntries)
			}
		})
	}
}

func expectSameLoadedSections(t *testing.T, before, after *elf.File) {
	t.Helper()
	for _, old := range before.Sections {
		if old.Flags&elf.SHF_ALLOC == 0 || old.Type == elf.SHT_NOBITS {
			continue
		}
		// Symbols hold section indexes, which may change.
		current := after.Section(old.Name)
		if current == nil || current.Addr != old.Addr || old.Type != elf.SHT_DYNSYM && !bytes.Equal(errortest.MustValue(current.Data()), errortest.MustValue(old.Data())) {
			t.Errorf("section %s changed", old.Name)
		}
	}
	for i, current := range after.Progs {
		if old := before.Progs[i]; current.Vaddr != old.Vaddr || current.Filesz != old.Filesz || current.Type == elf.PT_LOAD && (current.Vaddr-current.Off)%current.Align != 0 {
			t.Errorf("segment %+v became %+v", old.ProgHeader, current.ProgHeader)
		}
	}
}

func TestEditsComposeInOnePass(t *testing.T) {
	for name, grow := range growthSteps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			grow(f)
			if saved := f.applyEdit("--cuda-arch", "9.0", "--strip", "all", "--set-runpath", longPath+"/new", "--add-needed", "libm.so.6"); saved < 6*payloadSize {
				t.Errorf("saved only %d bytes", saved)
			}
			harness.ExpectText(t, f.Run(t, "readelf", "--dynamic", library), longPath+"/new", "libm.so.6")
			f.expectRegistered(h100Entries)
			f.expectCompatibleWithTools(h100Entries)
		})
	}
}

func TestBundledLibraryIsShrunk(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "-Wl,-soname,"+library+",-z,execstack")
	f.Run(t, "gcc", "-g", "-shared", "-o", "extension.so", "-Wl,--no-as-needed", library)
	wheel := f.writeWheel("extension.so")
	output, err := wheeltest.ReadValidated(harness.Apply(t, wheel, "--bundle", filepath.Join(f.Dir, library), "--cuda-arch", "90", "--strip", "all",
		"--clear-execstack", "--local-version", "small", "--platform-tag", "linux"))
	errortest.Must(t, err)
	errortest.Must(t, os.Remove(filepath.Join(f.Dir, library)))
	harness.WriteFiles(t, f.Dir, output.Files)
	if f.Run(t, "./loader", "./demo/extension.so") != strings.Join(encodeContainers(h100Entries), "") {
		t.Error("the bundled library did not register its pruned containers")
	}
}

func TestStrippedProgramRuns(t *testing.T) {
	for _, flag := range []string{"-pie", "-no-pie"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Run(t, "gcc", flag, "-g", "-rdynamic", "-o", "loader", errortest.MustValue(filepath.Abs("testdata/loader.c")))
			interpreter := strings.TrimSpace(f.Run(t, "patchelf", "--print-interpreter", "loader"))
			output, err := wheeltest.ReadValidated(harness.Apply(t, f.writeWheel("loader"), "--strip", "all", "--set-interpreter", "/./././."+interpreter, "--local-version", "small"))
			errortest.Must(t, err)
			harness.WriteFiles(t, f.Dir, map[string]string{"loader": output.Files["demo/loader"]})
			f.runWithoutWarnings("readelf", "--all", "loader")
			if sections := f.Run(t, "readelf", "--sections", "loader"); strings.Contains(sections, ".debug") || strings.Contains(sections, ".symtab") {
				t.Errorf("the program is not stripped:\n%s", sections)
			}
			f.expectRegistered(allEntries)
		})
	}
}

func TestLibraryWithTrailerIsLeftWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	harness.WriteFiles(t, f.Dir, map[string]string{library: f.readLibrary() + "appended payload"})
	f.RunExpectingFailure(t, "data follows its last section", harness.BuildRewheel(t), "apply", f.writeWheel(library), "--strip", "all", "--local-version", "small", "-o", "dist")
}

// The member is large enough to be indexed and hashed speculatively.
func TestOutputDoesNotDependOnThreadCount(t *testing.T) {
	t.Parallel()
	contents := fatbintest.Library{Containers: allEntries, PayloadSize: 1 << 20}.Bytes()
	wheel := errortest.MustValue(wheeltest.Wheel{Filename: "demo-1.0-py3-none-linux_x86_64.whl", Files: map[string]string{"demo/" + library: string(contents)}}.Write(t.TempDir()))
	for _, flags := range [][]string{{"--strip", "all"}, {"--cuda-arch", "90", "--set-runpath", longPath}} {
		var hashes []string
		for _, threadCount := range []string{"1", "8"} {
			command := harness.Command{Env: []string{"GOMAXPROCS=" + threadCount}}
			output, _, _ := strings.Cut(command.Run(t, harness.BuildRewheel(t), append([]string{"apply", wheel, "--local-version", "small", "-o", t.TempDir()}, flags...)...), "\n")
			_, err := wheeltest.ReadValidated(output)
			errortest.Must(t, err)
			hashes = append(hashes, harness.HashFile(t, output))
		}
		harness.ExpectEqual(t, fmt.Sprint("hash with ", flags), hashes[1], hashes[0])
	}
}

func TestRulesAndRefusals(t *testing.T) {
	t.Parallel()
	contents := string(fatbintest.Library{Containers: allEntries, PayloadSize: 64}.Bytes())
	unknown := strings.Replace(contents, "\x50\xed\x55\xba", "\x51\xed\x55\xba", 1)
	files := map[string]string{"demo/a.so": contents, "demo/b.so": contents, "demo/unknown.so": unknown}
	wheel := errortest.MustValue(wheeltest.Wheel{Filename: "demo-1.0-py3-none-linux_x86_64.whl", Files: files}.Write(t.TempDir()))

	output := harness.Apply(t, wheel, "--local-version", "small", "--cuda-arch", "80", "--elf-rule", `elf = ["demo/b.so"], cuda_archs = ["90"], strip = "all"`)
	provenance := strings.Join(strings.Fields(harness.ReadFile(t, output+".provenance.json")), "")
	harness.ExpectText(t, provenance, `"kept_gpu_code":{"sm_80":384}`, `"kept_gpu_code":{"compute_80":128,"sm_90":128,"sm_90a":128}`,
		`"strip":"all"`, `"not_shrunk":[{"member":"demo/unknown.so"`)

	for _, c := range []struct {
		wheel, expected string
		flags           []string
	}{
		{wheel, "runs on sm_70, only compute_80,", []string{"--cuda-arch", "70", "--cuda-arch", "90"}},
		{wheel, `invalid value "hopper"`, []string{"--cuda-arch", "hopper"}},
		{wheel, `invalid value "yes"`, []string{"--strip", "yes"}},
		{wheel, "demo/unknown.so was left whole", []string{"--cuda-arch", "90", "--elf", "demo/unknown.so"}},
		{output, "nothing can be removed", []string{"--cuda-arch", "90", "--elf", "demo/b.so"}},
		{output, "no selected member has debug sections", []string{"--strip", "debug", "--elf", "demo/b.so"}},
	} {
		outputDirectory := t.TempDir()
		harness.Command{}.RunExpectingFailure(t, c.expected, harness.BuildRewheel(t), append([]string{"apply", c.wheel, "--local-version", "again", "-o", outputDirectory}, c.flags...)...)
		harness.ExpectEqual(t, "output files", len(errortest.MustValue(os.ReadDir(outputDirectory))), 0)
	}
}
