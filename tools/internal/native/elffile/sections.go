package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"

	"rules_rewheel/tools/internal/base/limits"
)

// Section describes a section that occupies bytes of the file.
type Section struct {
	Index                        int
	Address, Offset, Size, Align int64
}

// FindLoadedSections returns the non-empty sections with the given name that a PT_LOAD segment maps.
func (f *File) FindLoadedSections(name string) ([]Section, error) {
	names, err := f.readSectionNames()
	if err != nil {
		return nil, err
	}
	var found []Section
	for i, s := range f.sections {
		if names[i] != name || !s.occupiesFile() || !s.isAllocated() || s.size == 0 {
			continue
		}
		if mapped, err := f.mapAddress("section "+name, s.address, s.size); err != nil {
			return nil, err
		} else if mapped != s.extent || max(s.address, s.align) > maxAddress {
			return nil, fmt.Errorf("section %s has offset %d and alignment %d, but its address %#x maps to offset %d", name, s.offset, s.align, s.address, mapped.offset)
		}
		found = append(found, Section{i, int64(s.address), int64(s.offset), int64(s.size), int64(s.align)})
	}
	return found, nil
}

// ReadAt reads the file's contents.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.source.ReadAt(p, offset) }

func (s *section) isAllocated() bool { return s.flags&uint64(elf.SHF_ALLOC) != 0 }

// readSectionNames returns the name of each section, truncated to a length that is enough to classify it.
func (f *File) readSectionNames() ([]string, error) {
	const maxNameLength = 32
	if f.sectionsErr != nil || len(f.sections) == 0 {
		return nil, f.sectionsErr
	}
	index := f.header.sectionNamesIndex
	if index == uint64(elf.SHN_XINDEX) {
		index = f.sections[0].link
	}
	if index >= uint64(len(f.sections)) {
		return nil, fmt.Errorf("the section name table has index %d, but there are %d sections", index, len(f.sections))
	}
	table, err := f.readExtent("the section name table", f.sections[index].extent, limits.ELFHeaders)
	names := make([]string, len(f.sections))
	for i, s := range f.sections {
		rest := table[min(s.name, uint64(len(table))):]
		name, _, _ := bytes.Cut(rest[:min(len(rest), maxNameLength)], []byte{0})
		names[i] = string(name)
	}
	return names, err
}

// visitRecords calls visit with each record of a table and its offset. It does not load the table whole.
func visitRecords[R any, P recordPointer[R]](f *File, description string, table extent, visit func(offset uint64, record R) error) error {
	const batchCount = 8 << 10
	if err := f.checkBounds(description, table); err != nil {
		return err
	}
	size := sizeOf[R, P](f.Target)
	for offset := table.offset; offset < table.end(); offset += batchCount * size {
		data, err := f.readExtent(description, extent{offset, min(batchCount*size, table.end()-offset)}, batchCount*size)
		if err != nil {
			return err
		}
		for i, record := range decodeRecords[R, P](f.Target, data) {
			if err := visit(offset+uint64(i)*size, record); err != nil {
				return err
			}
		}
	}
	return nil
}

// updateSymbols writes the symbols that update changes, in a part of a symbol table.
func (e *editor) updateSymbols(table extent, update func(symbol) symbol) error {
	const spanOverhead = 64
	var retainedBytes int64
	return visitRecords(e.old, "a symbol table", table, func(offset uint64, old symbol) error {
		updated := update(old)
		if updated == old {
			return nil
		}
		data := encodeRecords(e.Target, updated)
		if last := len(e.writes) - 1; last >= 0 && uint64(e.writes[last].Offset)+uint64(len(e.writes[last].Data)) == offset {
			e.writes[last].Data = append(e.writes[last].Data, data...)
		} else {
			e.write(offset, data)
			retainedBytes += spanOverhead
		}
		retainedBytes += int64(len(data))
		return limits.Check("the total size of the symbols that the edit must rewrite", retainedBytes, limits.ELFMoved)
	})
}
