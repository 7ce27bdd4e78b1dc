package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
)

// NotDynamicError is returned for a well-formed file that the dynamic loader does not process.
type NotDynamicError struct {
	// Kind completes the sentence "the file is ...".
	Kind string
}

func (e *NotDynamicError) Error() string { return "it is " + e.Kind }

// File is a dynamically linked shared library or executable.
type File struct {
	Identity
	Values

	source   io.ReaderAt
	size     uint64
	header   fileHeader
	segments []segment
	sections []section
	// sectionsErr is the error from reading the section headers. The loader ignores them, so only Edit reports it.
	sectionsErr error

	dynamic segment
	entries []dynamicEntry // without the terminating DT_NULL
	dynstr  extent
	// stringsByOffset holds the strings that entries reference, by string table offset.
	stringsByOffset map[uint64]string
}

// Open reads a file's headers and its dynamic section.
func Open(source io.ReaderAt, size int64) (*File, error) { return open(source, size, true) }

// ReadValues is the read-only counterpart of Open. It reads the section headers, which are at the end of the file, only if
// the dynamic section cannot be parsed without them.
func ReadValues(source io.ReaderAt, size int64) (Identity, Values, error) {
	f, err := openReadOnly(source, size)
	if err != nil {
		return Identity{}, Values{}, err
	}
	return f.Identity, f.Values, nil
}

func openReadOnly(source io.ReaderAt, size int64) (*File, error) {
	if f, err := open(source, size, false); err == nil {
		return f, nil
	}
	return Open(source, size)
}

func open(source io.ReaderAt, size int64, withSections bool) (*File, error) {
	f := &File{source: source, size: uint64(size)}
	if err := f.readHeaders(); err != nil {
		return nil, err
	}
	index := f.segmentIndex(elf.PT_DYNAMIC)
	if index < 0 {
		return nil, &NotDynamicError{"statically linked"}
	}
	f.dynamic = f.segments[index]
	if withSections {
		f.sections, f.sectionsErr = f.readSections()
	}
	if f.isDebugOnly() {
		return nil, &NotDynamicError{"debug information only"}
	}
	f.ExecutableStack = f.hasExecutableStack()
	if err := f.readInterpreter(); err != nil {
		return nil, err
	}
	if err := f.readDynamic(); err != nil {
		return nil, err
	}
	if kind := f.selfRelocatingKind(); kind != "" {
		return nil, &NotDynamicError{kind}
	}
	return f, nil
}

func (f *File) readHeaders() error {
	head, err := f.readExtent("the ELF header", extent{0, min(f.size, IdentitySize)}, IdentitySize)
	if err != nil {
		return err
	}
	var isELF bool
	switch f.Identity, isELF = Identify(head); {
	case !isELF && bytes.HasPrefix(head, []byte(elf.ELFMAG)):
		return errors.New("it has the ELF magic number, but is truncated or has an unknown class or byte order")
	case !isELF:
		return &NotDynamicError{"not an ELF file"}
	case f.isAccelerator():
		return &NotDynamicError{"code for a GPU or another accelerator"}
	case !f.Loadable():
		return &NotDynamicError{"neither a program nor a shared library"}
	}
	if f.header, err = readRecord[fileHeader](f, "the ELF header", elf.EI_NIDENT); err != nil {
		return err
	}
	if expected := sizeOf[segment](f.Target); f.header.segmentCount > 0 && f.header.segmentSize != expected {
		return fmt.Errorf("its program headers are %d bytes each, expected %d", f.header.segmentSize, expected)
	}
	table, err := f.readExtent("the program header table", f.segmentTable(), limits.ELFSegments*f.header.segmentSize)
	f.segments = decodeRecords[segment](f.Target, table)
	return err
}

func (f *File) readSections() ([]section, error) {
	if f.header.sectionsOffset == 0 {
		return nil, nil
	}
	size, count := sizeOf[section](f.Target), f.header.sectionCount
	if f.header.sectionSize != size {
		return nil, fmt.Errorf("its section headers are %d bytes each, expected %d", f.header.sectionSize, size)
	}
	if count == 0 { // a count too large for the ELF header is in the first section header
		first, err := readRecord[section](f, "the section header table", f.header.sectionsOffset)
		if err != nil {
			return nil, err
		}
		count = min(first.size, limits.ELFHeaders)
	}
	table, err := f.readExtent("the section header table", extent{f.header.sectionsOffset, count * size}, limits.ELFHeaders)
	return decodeRecords[section](f.Target, table), err
}

// isDebugOnly detects the debug files of both objcopy, which empties the segments, and eu-strip, which keeps them.
func (f *File) isDebugOnly() bool {
	return f.dynamic.size == 0 || f.sectionIndex(elf.SHT_DYNAMIC) < 0 && slices.ContainsFunc(f.sections, func(s section) bool {
		return s.is(elf.SHT_NOBITS) && s.address == f.dynamic.address
	})
}

func (f *File) segmentTable() extent {
	return extent{f.header.segmentsOffset, f.header.segmentCount * f.header.segmentSize}
}

func (f *File) sectionTable() extent {
	return extent{f.header.sectionsOffset, uint64(len(f.sections)) * f.header.sectionSize}
}

func (f *File) segmentIndex(kind elf.ProgType) int {
	return slices.IndexFunc(f.segments, func(s segment) bool { return s.is(kind) })
}

func (f *File) sectionIndex(kind elf.SectionType) int {
	return slices.IndexFunc(f.sections, func(s section) bool { return s.is(kind) })
}

// findSection returns the first section of a type. If there is none, changes to the empty result have no effect.
func (f *File) findSection(kind elf.SectionType) *section {
	if i := f.sectionIndex(kind); i >= 0 {
		return &f.sections[i]
	}
	return &section{}
}

// mapAddress translates a virtual address range to a file range. description names it in errors.
func (f *File) mapAddress(description string, address, size uint64) (extent, error) {
	for _, s := range f.segments {
		if s.is(elf.PT_LOAD) && (extent{s.address, s.size}).contains(extent{address, size}) {
			found := extent{s.offset + address - s.address, size}
			return found, f.checkBounds(description, found)
		}
	}
	return extent{}, fmt.Errorf("%s (%d bytes at address %#x) is in no PT_LOAD segment", description, size, address)
}

func (f *File) checkBounds(description string, e extent) error {
	if !(extent{0, f.size}).contains(e) {
		return fmt.Errorf("%s (%d bytes at offset %d) runs past the end of the file (%d bytes)", description, e.size, e.offset, f.size)
	}
	return nil
}

func (f *File) readExtent(description string, e extent, limit uint64) ([]byte, error) {
	if err := f.checkBounds(description, e); err != nil {
		return nil, err
	}
	if err := limits.Check(description, int64(e.size), int64(limit)); err != nil {
		return nil, err
	}
	data := make([]byte, e.size)
	return data, readFull(f.source, data, e.offset)
}

func readRecord[R any, P recordPointer[R]](f *File, description string, offset uint64) (R, error) {
	size := sizeOf[R, P](f.Target)
	data, err := f.readExtent(description, extent{offset, size}, size)
	if err != nil {
		return *new(R), err
	}
	return decodeRecords[R, P](f.Target, data)[0], nil
}

func readFull(source io.ReaderAt, buffer []byte, offset uint64) error {
	n, err := source.ReadAt(buffer, int64(offset))
	if n == len(buffer) && errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
