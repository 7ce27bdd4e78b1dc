package elffile

import (
	"debug/elf"
	"fmt"
	"regexp"
	"slices"

	"rules_rewheel/tools/internal/archive/rope"
)

// debugNamePattern matches the names of DWARF and stabs sections and their indexes.
var debugNamePattern = regexp.MustCompile(`^\.(z?debug_.*|gnu\.debuglto_.*|gdb_index|stab|stabstr)$`)

// selectStrippedSections returns, for each section, whether Strip removes it.
func (f *File) selectStrippedSections(withSymbols bool) ([]bool, error) {
	names, err := f.readSectionNames()
	if err != nil {
		return nil, err
	}
	selected := make([]bool, len(f.sections))
	isSelected := func(index uint64) bool { return index < uint64(len(selected)) && selected[index] }
	selectWhere := func(matches func(index int, s *section) bool) {
		for i := 1; i < len(f.sections); i++ {
			if s := &f.sections[i]; !s.isAllocated() && uint64(i) != f.header.sectionNamesIndex && matches(i, s) {
				selected[i] = true
			}
		}
	}
	selectWhere(func(i int, s *section) bool {
		return withSymbols && s.is(elf.SHT_SYMTAB) || debugNamePattern.MatchString(names[i])
	})
	selectWhere(func(_ int, s *section) bool {
		return s.isRelocationTable() && (isSelected(s.info) || isSelected(s.link)) || s.is(elf.SHT_SYMTAB_SHNDX) && isSelected(s.link)
	})
	// A string table goes with the last section that links to it.
	isOrphaned := map[uint64]bool{}
	for i, s := range f.sections {
		orphaned, seen := isOrphaned[s.link]
		isOrphaned[s.link] = selected[i] && (orphaned || !seen)
	}
	selectWhere(func(i int, s *section) bool { return s.is(elf.SHT_STRTAB) && isOrphaned[uint64(i)] })
	return selected, nil
}

func (s *section) isRelocationTable() bool { return s.is(elf.SHT_REL) || s.is(elf.SHT_RELA) }

// MeasureStrippable returns the total size of the sections that Strip removes.
func (f *File) MeasureStrippable(withSymbols bool) (int64, error) {
	selected, err := f.selectStrippedSections(withSymbols)
	var size uint64
	for i, isSelected := range selected {
		if isSelected && f.sections[i].occupiesFile() {
			size += min(f.sections[i].size, f.size-size)
		}
	}
	return int64(size), err
}

// Strip returns the overlay that removes the debug sections, and with withSymbols also .symtab, or nil if there are
// none. A later segment moves by a multiple of its alignment, so every loaded byte keeps its address.
func (f *File) Strip(withSymbols bool) (*rope.Overlay, error) {
	selected, err := f.selectStrippedSections(withSymbols)
	if err != nil || !slices.Contains(selected, true) {
		return nil, err
	}
	if f.header.sectionCount == 0 || f.header.sectionNamesIndex >= uint64(len(f.sections)) {
		return nil, fmt.Errorf("it has %d sections with extended numbering, which is not supported", len(f.sections))
	}
	e, err := f.newEditor()
	if err != nil {
		return nil, err
	}
	var freed []extent
	newIndexes := make([]uint64, len(f.sections)) // SHN_UNDEF for a removed section
	e.sections = nil
	for i, s := range f.sections {
		if !selected[i] {
			newIndexes[i], e.sections = uint64(len(e.sections)), append(e.sections, s)
		} else if s.occupiesFile() {
			freed = append(freed, s.extent)
		}
	}
	e.header.sectionCount = uint64(len(e.sections))
	if err := e.renumberSections(newIndexes); err != nil {
		return nil, err
	}
	return e.cutExtents(append(freed, extent{e.sectionTable().end(), f.sectionTable().size - e.sectionTable().size}))
}

func (e *editor) renumberSections(newIndexes []uint64) error {
	renumber := func(index *uint64) {
		if *index < uint64(len(newIndexes)) {
			*index = newIndexes[*index]
		}
	}
	renumber(&e.header.sectionNamesIndex)
	for i := range e.sections {
		s := &e.sections[i]
		renumber(&s.link)
		if s.isRelocationTable() || s.flags&uint64(elf.SHF_INFO_LINK) != 0 {
			renumber(&s.info)
		}
	}
	renumberSymbol := func(s symbol) symbol {
		if s.section != uint64(elf.SHN_UNDEF) {
			if renumber(&s.section); s.section == uint64(elf.SHN_UNDEF) {
				// Deleting the symbol would renumber the others, which relocations refer to.
				return symbol{info: s.info, section: uint64(elf.SHN_ABS)}
			}
		}
		return s
	}
	if err := e.updateSymbols(e.findSection(elf.SHT_DYNSYM).extent, renumberSymbol); err != nil {
		return err
	}
	return e.updateSymbols(e.findSection(elf.SHT_SYMTAB).extent, renumberSymbol)
}
