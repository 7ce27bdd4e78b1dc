package elffile_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/errortest"
)

// withValueAt returns a copy of data with a little-endian value written at offset.
func withValueAt(data []byte, offset uint64, value any) []byte {
	data = slices.Clone(data)
	errortest.MustValue(binary.Encode(data[offset:], binary.LittleEndian, value))
	return data
}

func TestOpenReturnsNotDynamicError(t *testing.T) {
	for _, c := range []struct {
		kind string
		data []byte
	}{
		{"not an ELF file", []byte("INPUT(libz.so.1)\n")},
		{"not an ELF file", nil},
		{"statically linked", elftest.Library{Static: true}.Bytes()},
		{"statically linked", elftest.Library{ExtraEntries: [][2]uint64{{uint64(elf.DT_FLAGS_1), uint64(elf.DF_1_PIE)}}}.Bytes()},
		{"debug information only", elftest.Library{DebugOnly: true}.Bytes()},
		{"the dynamic loader itself", elftest.Library{Soname: "ld-linux-x86-64.so.2"}.Bytes()},
		{"code for a GPU or another accelerator", elftest.Library{Machine: elf.EM_AMDGPU}.Bytes()},
		{"neither a program nor a shared library", withValueAt(elftest.Library{}.Bytes(), 16, elf.ET_REL)},
	} {
		_, err := open(c.data)
		if found, ok := errors.AsType[*elffile.NotDynamicError](err); !ok || found.Kind != c.kind {
			t.Errorf("got %v, expected %s", err, c.kind)
		}
	}
}

func TestEditRejectsInvalidFiles(t *testing.T) {
	valid := elftest.Library{Needed: []string{"libc.so.6"}}.Bytes()
	dynamic, dataSegment := parseWithOracle(valid).Section(".dynamic").Offset, uint64(64+56)
	footer := func(n int) []byte {
		return binary.BigEndian.AppendUint64(slices.Concat(valid, []byte(payload)), uint64(n))
	}
	for _, c := range []struct {
		expected string
		data     []byte
	}{
		{"truncated", valid[:10]},
		{"the program header table (224 bytes at offset 64) runs past the end", valid[:100]},
		{"the section header table", valid[:len(valid)-1]},
		{"program headers are 57 bytes each", withValueAt(valid, 54, uint16(57))},
		{"over the limit", append(withValueAt(valid, 56, uint16(2000)), make([]byte, 1<<17)...)},
		{"is not terminated within the dynamic string table", withValueAt(valid, dynamic+8, uint64(1<<40))},
		{"is in no PT_LOAD segment", withValueAt(valid, dynamic+24, uint64(1<<62))},
		{"no section header describes the dynamic string table", withValueAt(valid, dynamic+24, uint64(12))},
		{"invalid PT_LOAD segment", withValueAt(valid, dataSegment+40, ^uint64(0))},
		{"invalid PT_LOAD segment", withValueAt(valid, dataSegment+48, uint64(3))},
		{"the total size of the dynamic strings", elftest.Library{Rpath: strings.Repeat("x", 2<<20)}.Bytes()},
		{"the edit must append", elftest.Library{Interpreter: "/lib/ld.so", NoSections: true, BSS: 1 << 40}.Bytes()},
		{"does not fit in 32 bits", elftest.Library{Is32Bit: true, BSS: 1<<32 - 6000}.Bytes()},
		{"a ZIP archive", slices.Concat(valid, []byte("PK\x05\x06"), make([]byte, 18))},
		{"a PyInstaller archive", slices.Concat(valid, []byte("MEI\x0c\x0b\x0a\x0b\x0e"), make([]byte, 80))},
		{"its own offset or length", footer(len(valid))},
		{"its own offset or length", footer(len(payload))},
	} {
		_, err := tryEdit(c.data, setRunpath("/new"), nil)
		if _, skipped := errors.AsType[*elffile.NotDynamicError](err); err == nil || skipped || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got %v, expected an error with %q", err, c.expected)
		}
	}
}

func TestVersionedDependencyWithoutSectionHeaders(t *testing.T) {
	data := elftest.Library{Needed: []string{"liba.so"}, Versioned: []string{"liba.so"}, NoSections: true}.Bytes()
	if _, err := tryEdit(data, func(v *elffile.Values) { v.Needed = nil }, nil); err == nil || !strings.Contains(err.Error(), "replaced but not removed") {
		t.Errorf("removing the dependency: got %v", err)
	}
	edited := parseWithOracle(errortest.MustValue(tryEdit(data, func(v *elffile.Values) { v.Needed = []string{"libb.so"} }, map[string]string{"liba.so": "libb.so"})))
	entry, _ := edited.readMemory(edited.value(elf.DT_VERNEED))
	if file := binary.LittleEndian.Uint32(entry[4:]); uint64(file) != edited.value(elf.DT_NEEDED) {
		t.Errorf("vn_file is %d, expected the DT_NEEDED offset %d", file, edited.value(elf.DT_NEEDED))
	}
}

func TestOriginEntries(t *testing.T) {
	for _, c := range [][3]string{
		{"a/b", "a/b", "$ORIGIN"}, {"a/b", "a/c/d", "$ORIGIN/../c/d"}, {"a", "a/b", "$ORIGIN/b"}, {"a/b", "a", "$ORIGIN/.."},
		{".", "a", "$ORIGIN/a"}, {"a/b", ".", "$ORIGIN/../.."}, {".", ".", "$ORIGIN"},
	} {
		entry, representable := elffile.RelativeToOrigin(c[0], c[1])
		if expanded, _ := elffile.ExpandOrigin(entry, c[0]); entry != c[2] || !representable || expanded != c[1] {
			t.Errorf("from %s to %s: got %s, which expands to %s", c[0], c[1], entry, expanded)
		}
	}
	for _, to := range []string{"b:/tmp", "$LIB"} {
		if entry, representable := elffile.RelativeToOrigin("a", to); representable {
			t.Errorf("%s is accepted", entry)
		}
	}
	for _, entry := range []string{"/opt/lib", "lib", "$ORIGINAL/lib", "$ORIGIN/$LIB", ""} {
		if expanded, relative := elffile.ExpandOrigin(entry, "a"); relative {
			t.Errorf("%q expands to %s", entry, expanded)
		}
	}
}

// FuzzEdit checks that any file is either rejected or has the requested values after each of two edits.
func FuzzEdit(f *testing.F) {
	for i := range 16 {
		f.Add(elftest.Library{
			Is32Bit: i&1 != 0, BigEndian: i&2 != 0, NoSections: i&4 != 0, PayloadFirst: i&8 != 0, SpareEntries: i % 3, NoStackHeader: i%5 == 0,
			Interpreter: "/lib/ld.so", BuildID: []byte("12345678"), Rpath: "/old",
			Needed: []string{"liba.so", "libb.so", "libc.so"}, Versioned: []string{"liba.so", "libb.so"},
		}.Bytes(), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, removeCount uint8) {
		var source io.ReaderAt = bytes.NewReader(data)
		_, _ = elffile.ReferencesDlopen(source, int64(len(data))) // must not panic
		file, err := open(data)
		for size, round := int64(len(data)), 0; err == nil && round < 2; round++ {
			expected := file.Values
			if expected.ExecutableStack = false; expected.Interpreter != "" {
				expected.Interpreter = strings.Repeat("/ld", 1+int(removeCount))
			}
			expected.Runpath = []string{"/new", strconv.Itoa(round)}
			expected.Needed = slices.Concat(expected.Needed[min(int(removeCount%3), len(expected.Needed)):], []string{"libnew.so"})
			overlay, editErr := file.Edit(expected, map[string]string{"libb.so": "libnew.so"})
			if editErr != nil {
				return
			}
			edited := errortest.MustValue(overlay.Apply(source, size))
			source, size = edited, edited.Size()
			if file = errortest.MustValue(elffile.Open(source, size)); !file.Equal(expected) {
				t.Fatalf("got %+v, expected %+v", file.Values, expected)
			}
		}
	})
}
