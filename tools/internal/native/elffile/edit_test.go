package elffile_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/errortest"
)

const payload = "code and data that must not move in an edit"

func drawLibrary(t *rapid.T) elftest.Library {
	drawOptional := func(label, text string) string { return rapid.SampledFrom([]string{"", text}).Draw(t, label) }
	l := elftest.Library{
		Machine:         rapid.SampledFrom([]elf.Machine{elf.EM_X86_64, elf.EM_AARCH64, elf.EM_PPC64}).Draw(t, "machine"),
		Is32Bit:         rapid.Bool().Draw(t, "32 bit"),
		BigEndian:       rapid.Bool().Draw(t, "big-endian"),
		Soname:          drawOptional("soname", "libself.so.1"),
		Runpath:         drawOptional("runpath", "$ORIGIN:/opt/lib"),
		Rpath:           drawOptional("rpath", "/old"),
		Interpreter:     drawOptional("interpreter", "/lib/ld.so"),
		BuildID:         []byte(drawOptional("build ID", "01234567890123456789")),
		Payload:         []byte(payload),
		PayloadFirst:    rapid.Bool().Draw(t, "payload first"),
		BSS:             rapid.Uint64Range(0, 200_000).Draw(t, "bss"),
		Align:           rapid.SampledFrom([]uint64{4 << 10, 64 << 10, 2 << 20}).Draw(t, "align"),
		SpareEntries:    rapid.IntRange(0, 3).Draw(t, "spare entries"),
		ExecutableStack: rapid.Bool().Draw(t, "executable stack"),
		NoStackHeader:   rapid.Bool().Draw(t, "no PT_GNU_STACK"),
		NoSections:      rapid.IntRange(0, 3).Draw(t, "sections") == 3,
	}
	for i := range rapid.IntRange(0, 12).Draw(t, "needs") {
		l.Needed = append(l.Needed, fmt.Sprintf("libneeded%d.so", i))
		if rapid.Bool().Draw(t, "versioned") {
			l.Versioned = append(l.Versioned, l.Needed[i])
		}
	}
	return l
}

// drawEdit returns new values, and the new name of each changed dependency, or "" if it is removed.
func drawEdit(t *rapid.T, old elffile.Values, round int, mayRemove bool) (elffile.Values, map[string]string) {
	entries := rapid.SliceOfN(rapid.StringMatching(`(/opt)?/[a-c]{1,40}|/opt/lib`), 0, 3)
	expected := elffile.Values{Soname: rapid.SampledFrom([]string{old.Soname, "", "libnew.so"}).Draw(t, "soname")}
	expected.ExecutableStack = old.ExecutableStack && rapid.Bool().Draw(t, "keep the stack executable")
	if expected.Interpreter = old.Interpreter; old.Interpreter != "" && rapid.Bool().Draw(t, "new interpreter") {
		expected.Interpreter = rapid.StringMatching(`/[a-c]{1,30}`).Draw(t, "interpreter")
	}
	if path := entries.Draw(t, "path"); rapid.Bool().Draw(t, "as rpath") {
		expected.Rpath = path
	} else {
		expected.Runpath = path
	}
	newNames := map[string]string{}
	for _, name := range old.Needed {
		switch action := rapid.IntRange(0, 5).Draw(t, "action"); {
		case action == 4:
			newNames[name] = fmt.Sprintf("%s.%d", name, round)
			expected.Needed = append(expected.Needed, newNames[name])
		case action == 5 && mayRemove:
			newNames[name] = ""
		default:
			expected.Needed = append(expected.Needed, name)
		}
	}
	for i := range rapid.IntRange(0, 8).Draw(t, "added") {
		expected.Needed = append(expected.Needed, fmt.Sprintf("libadded%d-%d.so", round, i))
	}
	return expected, newNames
}

func TestRandomEditsOfRandomFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		library := drawLibrary(t)
		data := library.Bytes()
		original := parseWithOracle(data)
		versionProviders := slices.Clone(library.Versioned)
		for round := range rapid.IntRange(1, 4).Draw(t, "edits") {
			expected, newNames := drawEdit(t, parseWithOracle(data).values(), round, !library.NoSections)
			renamed := map[string]string{}
			for old, name := range newNames {
				if i := slices.Index(versionProviders, old); i >= 0 {
					versionProviders[i] = name
				}
				if name != "" {
					renamed[old] = name
				}
			}
			data = errortest.MustValue(tryEdit(data, func(v *elffile.Values) { *v = expected }, renamed))

			edited := parseWithOracle(data)
			if got := edited.values(); !got.Equal(expected) {
				t.Fatalf("got %+v, expected %+v", got, expected)
			}
			edited.checkLoadable(t)
			edited.checkSections(t)
			edited.checkLastSegmentHasSection(t)
			edited.checkPreserved(t, original)
			if !library.NoSections {
				edited.checkVersions(t, library.Versioned, versionProviders)
			}
		}
	})
}

func (p oracleFile) checkPreserved(t *rapid.T, original oracleFile) {
	position := uint64(bytes.Index(original.data, []byte(payload)))
	if loaded, _ := p.readMemory(position); !bytes.HasPrefix(loaded, []byte(payload)) {
		t.Fatalf("the payload is no longer at %#x", position)
	}
	// A PT_NOTE header may be reused only if code prevents the table from growing, and a section still holds the note.
	// In the smallest files, code prevents it from growing by a second header, for PT_GNU_STACK.
	addedStackCount := len(p.segments(elf.PT_GNU_STACK)) - len(original.segments(elf.PT_GNU_STACK))
	buildID := p.contents(elf.PT_NOTE)
	if note := p.Section(".note.gnu.build-id"); note != nil && (original.Sections[1].Name == ".rodata" || addedStackCount > 0) {
		buildID = string(errortest.MustValue(note.Data()))
	}
	if buildID != original.contents(elf.PT_NOTE) {
		t.Fatalf("the build ID note is %q, expected %q", buildID, original.contents(elf.PT_NOTE))
	}
	if interp := p.Section(".interp"); interp != nil && string(errortest.MustValue(interp.Data())) != p.contents(elf.PT_INTERP) {
		t.Fatalf(".interp differs from PT_INTERP, which contains %q", p.contents(elf.PT_INTERP))
	}
	// Adding PT_GNU_STACK may add a second PT_LOAD.
	if len(p.Progs) > len(original.Progs)+1+2*addedStackCount {
		t.Fatalf("segment count grew from %d to %d", len(original.Progs), len(p.Progs))
	}
	if hash := original.Section(".hash"); hash != nil && !bytes.Equal(errortest.MustValue(p.Section(".hash").Data()), errortest.MustValue(hash.Data())) {
		t.Fatalf("the hash table has changed")
	}
}

// checkLastSegmentHasSection checks a precondition of GNU strip.
func (p oracleFile) checkLastSegmentHasSection(t *rapid.T) {
	loads := p.segments(elf.PT_LOAD)
	last := loads[len(loads)-1]
	if len(p.Sections) > 0 && !slices.ContainsFunc(p.Sections, func(s *elf.Section) bool { return last.Vaddr <= s.Addr && s.Addr < last.Vaddr+last.Memsz }) {
		t.Fatalf("the PT_LOAD segment at %#x has no section", last.Vaddr)
	}
}

func (p oracleFile) checkVersions(t *rapid.T, originalProviders, currentProviders []string) {
	if len(originalProviders) == 0 {
		return
	}
	for i, symbol := range errortest.MustValue(p.DynamicSymbols()) {
		if symbol.Name != "from_"+originalProviders[i] || symbol.Library != currentProviders[i] || currentProviders[i] == "" && symbol.HasVersion && symbol.VersionIndex != 1 {
			t.Fatalf("symbol %+v should come from %q", symbol, currentProviders[i])
		}
	}
	if expected := len(slices.DeleteFunc(slices.Clone(currentProviders), func(name string) bool { return name == "" })); p.value(elf.DT_VERNEEDNUM) != uint64(expected) {
		t.Fatalf("DT_VERNEEDNUM is %d, expected %d", p.value(elf.DT_VERNEEDNUM), expected)
	}
}

func TestInPlaceEditsKeepFileSize(t *testing.T) {
	original := elftest.Library{Soname: "liba.so", Needed: []string{"libb.so", "libc.so"}, Rpath: "/first:/opt/lib"}.Bytes()
	for name, change := range map[string]func(*elffile.Values){
		"path removed":             setRunpath(),
		"RPATH changed to RUNPATH": setRunpath("/first", "/opt/lib"),
		"first entry removed":      setRunpath("/opt/lib"),
		"dependency removed":       func(v *elffile.Values) { v.Needed = v.Needed[1:] },
	} {
		if edited := errortest.MustValue(tryEdit(original, change, nil)); len(edited) != len(original) || bytes.Equal(edited, original) {
			t.Errorf("%s: size changed from %d to %d bytes, or the file is unmodified", name, len(original), len(edited))
		}
	}
	file := errortest.MustValue(open(original))
	if overlay := errortest.MustValue(file.Edit(file.Values, nil)); overlay != nil {
		t.Errorf("got overlay %+v for unchanged values, expected nil", overlay)
	}
}

type countingReader struct {
	io.ReaderAt
	readCount, byteCount int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.readCount, r.byteCount = r.readCount+1, r.byteCount+len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

func TestLargeFileEditBoundsIO(t *testing.T) {
	// The one symbol's name makes the string table large, as thousands of C++ names would.
	data := elftest.Library{Needed: []string{"libc.so.6"}, Versioned: []string{strings.Repeat("x", 2<<20)}, Rpath: "/old", Payload: make([]byte, 8<<20), Align: 2 << 20}.Bytes()
	source := &countingReader{ReaderAt: bytes.NewReader(data)}
	file := errortest.MustValue(elffile.Open(source, int64(len(data))))
	overlay := errortest.MustValue(file.Edit(elffile.Values{Needed: file.Needed, Runpath: []string{"$ORIGIN/../lib"}}, nil))
	if source.readCount > 30 || source.byteCount > 80<<10 {
		t.Errorf("%d reads of %d bytes in total exceed the limit", source.readCount, source.byteCount)
	}
	if appended := int(overlay.Padding) + len(overlay.Tail); appended > 256 {
		t.Errorf("%d bytes are appended", appended)
	}
}

func TestEditsWithDataAppendedBetweenThem(t *testing.T) {
	data := elftest.Library{Needed: []string{"libc.so.6"}, Versioned: []string{"libc.so.6"}}.Bytes()
	segments := len(parseWithOracle(data).Progs)
	for _, path := range []string{"/one", "/two", "/three"} {
		position := len(data)
		data = errortest.MustValue(tryEdit(append(data, payload...), setRunpath(path), nil))
		edited := parseWithOracle(data)
		edited.checkLoadable(t)
		edited.checkSections(t)
		if !bytes.HasPrefix(data[position:], []byte(payload)) || len(edited.Progs) != segments+1 || edited.values().Runpath[0] != path {
			t.Fatalf("after %s the data has moved, or there are %d segments, or the values are %+v", path, len(edited.Progs), edited.values())
		}
	}
}

func TestUnusedProgramHeaderIsReused(t *testing.T) {
	data := elftest.Library{PayloadFirst: true}.Bytes()
	const stackHeader = 64 + 3*56
	binary.LittleEndian.PutUint32(data[stackHeader:], uint32(elf.PT_NULL))
	edited := parseWithOracle(errortest.MustValue(tryEdit(data, setRunpath("/new"), nil)))
	edited.checkLoadable(t)
	if len(edited.Progs) != 4 || binary.LittleEndian.Uint64(edited.data[32:]) != 64 {
		t.Errorf("the table has grown to %d entries, or has moved", len(edited.Progs))
	}
}

func TestMIPSSelfRelativeEntry(t *testing.T) {
	target := func(p oracleFile) uint32 {
		i := slices.IndexFunc(p.entries(), func(e [2]uint64) bool { return e[0] == uint64(elf.DT_MIPS_RLD_MAP_REL) })
		return uint32(p.segments(elf.PT_DYNAMIC)[0].Vaddr + 8*uint64(i) + p.entries()[i][1])
	}
	for _, spare := range []int{0, 1} {
		data := elftest.Library{Machine: elf.EM_MIPS, Is32Bit: true, BigEndian: true, SpareEntries: spare, ExtraEntries: [][2]uint64{{uint64(elf.DT_MIPS_RLD_MAP_REL), 0x100}}}.Bytes()
		if before, after := target(parseWithOracle(data)), target(parseWithOracle(errortest.MustValue(tryEdit(data, setRunpath("/new"), nil)))); before != after {
			t.Errorf("with %d spare entries, the target address changed from %#x to %#x", spare, before, after)
		}
	}
}

func TestReadImports(t *testing.T) {
	// A versioned import from library NAME is the symbol from_NAME, so the second file has a symbol that ends in dlopen.
	for _, name := range []string{"libdl.so.2", strings.Repeat("x", 1<<20-8) + "dlopen"} {
		data := elftest.Library{Versioned: []string{name}}.Bytes()
		if found := errortest.MustValue(elffile.ReferencesDlopen(bytes.NewReader(data), int64(len(data)))); found != strings.HasSuffix(name, "dlopen") {
			t.Errorf("ReferencesDlopen returned %v for a name of %d bytes", found, len(name))
		}
	}
}
