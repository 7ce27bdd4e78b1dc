package elffile_test

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/rapidtest"
)

func TestMain(m *testing.M) { rapidtest.Main(m, 500) }

func open(data []byte) (*elffile.File, error) {
	return elffile.Open(bytes.NewReader(data), int64(len(data)))
}

func tryEdit(data []byte, change func(*elffile.Values), renamed map[string]string) ([]byte, error) {
	file, err := open(data)
	if err != nil {
		return nil, err
	}
	expected := file.Values
	change(&expected)
	overlay, err := file.Edit(expected, renamed)
	if overlay == nil {
		return data, err
	}
	view := errortest.MustValue(overlay.Apply(bytes.NewReader(data), int64(len(data))))
	return io.ReadAll(io.NewSectionReader(view, 0, view.Size()))
}

func setRunpath(entries ...string) func(*elffile.Values) {
	return func(v *elffile.Values) { v.Runpath, v.Rpath = entries, nil }
}

// oracleFile is a file parsed by debug/elf, which serves as an independent implementation.
type oracleFile struct {
	*elf.File
	data []byte
}

func parseWithOracle(data []byte) oracleFile {
	return oracleFile{errortest.MustValue(elf.NewFile(bytes.NewReader(data))), data}
}

func (p oracleFile) segments(kind elf.ProgType) []*elf.Prog {
	return slices.DeleteFunc(slices.Clone(p.Progs), func(s *elf.Prog) bool { return s.Type != kind })
}

func (p oracleFile) contents(kind elf.ProgType) string {
	var all []byte
	for _, s := range p.segments(kind) {
		all = append(all, p.data[s.Off:s.Off+s.Filesz]...)
	}
	return string(all)
}

// readMemory returns the bytes from address to the end of its PT_LOAD segment, and that segment.
func (p oracleFile) readMemory(address uint64) ([]byte, *elf.Prog) {
	for _, s := range p.segments(elf.PT_LOAD) {
		if s.Vaddr <= address && address < s.Vaddr+s.Filesz {
			return p.data[s.Off+address-s.Vaddr : s.Off+s.Filesz], s
		}
	}
	return nil, nil
}

// entries reads the dynamic section as a loader does, by address.
func (p oracleFile) entries() (entries [][2]uint64) {
	data, _ := p.readMemory(p.segments(elf.PT_DYNAMIC)[0].Vaddr)
	word := func() (value uint64) {
		if p.Class == elf.ELFCLASS32 {
			value, data = uint64(p.ByteOrder.Uint32(data)), data[4:]
		} else {
			value, data = p.ByteOrder.Uint64(data), data[8:]
		}
		return value
	}
	for tag := word(); tag != 0; tag = word() {
		entries = append(entries, [2]uint64{tag, word()})
	}
	return entries
}

func (p oracleFile) value(tag elf.DynTag) uint64 {
	for _, entry := range p.entries() {
		if entry[0] == uint64(tag) {
			return entry[1]
		}
	}
	return 0
}

func (p oracleFile) values() (v elffile.Values) {
	v.Interpreter = strings.TrimSuffix(p.contents(elf.PT_INTERP), "\x00")
	v.ExecutableStack = p.Machine != elf.EM_AARCH64 && p.Machine != elf.EM_PPC64
	for _, stack := range p.segments(elf.PT_GNU_STACK) {
		v.ExecutableStack = stack.Flags&elf.PF_X != 0
	}
	table, _ := p.readMemory(p.value(elf.DT_STRTAB))
	for _, entry := range p.entries() {
		text := func() string {
			rest := table[entry[1]:p.value(elf.DT_STRSZ)]
			return string(rest[:bytes.IndexByte(rest, 0)])
		}
		switch elf.DynTag(entry[0]) {
		case elf.DT_NEEDED:
			v.Needed = append(v.Needed, text())
		case elf.DT_SONAME:
			v.Soname = text()
		case elf.DT_RUNPATH:
			v.Runpath = strings.Split(text(), ":")
		case elf.DT_RPATH:
			v.Rpath = strings.Split(text(), ":")
		}
	}
	return v
}

// checkLoadable checks the constraints that loaders and kernels impose on segments.
func (p oracleFile) checkLoadable(t rapid.TB) {
	t.Helper()
	loads := p.segments(elf.PT_LOAD)
	for i, s := range loads {
		if (s.Vaddr-s.Off)%s.Align != 0 || s.Off+s.Filesz > uint64(len(p.data)) {
			t.Fatalf("segment %+v cannot be mapped", s.ProgHeader)
		}
		if i > 0 && s.Vaddr/4096 <= (loads[i-1].Vaddr+loads[i-1].Memsz-1)/4096 {
			t.Fatalf("segment %+v is not above the previous segment", s.ProgHeader)
		}
	}
	for _, s := range p.Progs {
		if _, load := p.readMemory(s.Vaddr); s.Filesz > 0 && (load == nil || s.Vaddr-s.Off != load.Vaddr-load.Off || s.Off+s.Filesz > load.Off+load.Filesz) {
			t.Fatalf("segment %+v is not mapped at its declared address", s.ProgHeader)
		}
	}
	if _, load := p.readMemory(p.segments(elf.PT_DYNAMIC)[0].Vaddr); load.Flags&elf.PF_W == 0 {
		t.Fatalf("the dynamic section is read-only")
	}
	for _, phdr := range p.segments(elf.PT_PHDR) {
		if phdr.Vaddr-phdr.Off != loads[0].Vaddr-loads[0].Off || phdr.Filesz%uint64(len(p.Progs)) != 0 {
			t.Fatalf("an older kernel would not find the program headers at %+v", phdr.ProgHeader)
		}
	}
}

// checkSections checks that sections, which strip uses, agree with what the loader reads.
func (p oracleFile) checkSections(t rapid.TB) {
	t.Helper()
	tags := map[string]elf.DynTag{".hash": elf.DT_HASH, ".dynsym": elf.DT_SYMTAB, ".dynstr": elf.DT_STRTAB, ".gnu.version": elf.DT_VERSYM, ".gnu.version_r": elf.DT_VERNEED}
	for i, s := range p.Sections {
		if s.Flags&elf.SHF_ALLOC == 0 || s.Type == elf.SHT_NOBITS {
			continue
		}
		if loaded, _ := p.readMemory(s.Addr); !bytes.HasPrefix(loaded, errortest.MustValue(s.Data())) || s.Addr%s.Addralign != 0 {
			t.Fatalf("section %+v is not mapped at its declared address", s.SectionHeader)
		}
		if tag, found := tags[s.Name]; found && s.Type != elf.SHT_PROGBITS && p.value(tag) != s.Addr {
			t.Fatalf("section %s is at %#x, but %s is %#x", s.Name, s.Addr, tag, p.value(tag))
		}
		for _, other := range p.Sections[:i] {
			if other.Type != elf.SHT_NOBITS && max(s.Offset, other.Offset) < min(s.Offset+s.Size, other.Offset+other.Size) {
				t.Fatalf("sections %s and %s overlap", s.Name, other.Name)
			}
		}
	}
}
