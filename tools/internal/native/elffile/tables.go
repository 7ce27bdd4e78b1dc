package elffile

import (
	"debug/elf"
	"slices"
)

// table is a part of the file that may move, because only headers and dynamic entries point to it.
type table struct {
	extent
	align uint64
	tag   elf.DynTag // the dynamic entry that holds its address, if any
}

var tableTags = [...]struct {
	kind elf.SectionType
	tag  elf.DynTag
}{
	{elf.SHT_HASH, elf.DT_HASH},
	{elf.SHT_GNU_HASH, elf.DT_GNU_HASH},
	{elf.SHT_DYNSYM, elf.DT_SYMTAB},
	{elf.SHT_GNU_VERSYM, elf.DT_VERSYM},
	{elf.SHT_GNU_VERDEF, elf.DT_VERDEF},
	{elf.SHT_GNU_VERNEED, elf.DT_VERNEED},
}

func (f *File) dynamicTable() table { return table{extent: f.dynamic.extent, align: f.wordSize()} }

func (f *File) stringTable() table { return table{extent: f.dynstr, align: 1, tag: elf.DT_STRTAB} }

func (s *segment) asTable() table { return table{extent: s.extent, align: min(max(s.align, 1), 8)} }

// movableTables returns non-overlapping tables. Relocation tables are excluded, since their ranges may overlap.
func (f *File) movableTables() []table {
	tables := []table{f.dynamicTable(), f.stringTable()}
	add := func(t table) {
		if t.size > 0 && f.checkBounds("", t.extent) == nil && !slices.ContainsFunc(tables, func(other table) bool { return other.overlaps(t.extent) }) {
			tables = append(tables, t)
		}
	}
	for _, known := range tableTags {
		if address, found := f.lookupTag(known.tag); found && f.findSection(known.kind).address == address {
			add(table{f.findSection(known.kind).extent, f.wordSize(), known.tag})
		}
	}
	for _, s := range f.segments {
		if s.is(elf.PT_NOTE) || s.is(elf.PT_INTERP) {
			add(s.asTable())
		}
	}
	return tables
}

// findOverlappingTables returns the tables that must move to free region. ok is false if anything immovable overlaps it.
func (f *File) findOverlappingTables(region extent) (tables []table, ok bool) {
	if len(f.sections) == 0 {
		return nil, false // without section headers, padding is indistinguishable from code
	}
	tables = slices.DeleteFunc(f.movableTables(), func(t table) bool { return !t.overlaps(region) })
	blocks := func(part extent) bool {
		return part.overlaps(region) && !slices.ContainsFunc(tables, func(t table) bool { return t.contains(part) })
	}
	blocked := blocks(extent{0, f.header.size}) || blocks(f.segmentTable()) || blocks(f.sectionTable()) ||
		slices.ContainsFunc(f.sections, func(s section) bool { return s.occupiesFile() && blocks(s.extent) }) ||
		slices.ContainsFunc(f.segments, func(s segment) bool { return !s.is(elf.PT_LOAD) && blocks(s.extent) })
	return tables, !blocked
}

// findDisplacedTables returns the tables that must move for part to grow in place by growth bytes.
func (f *File) findDisplacedTables(part extent, growth uint64) (tables []table, ok bool) {
	grown := extent{part.offset, part.size + growth}
	if f.checkBounds("", grown) != nil || !slices.ContainsFunc(f.segments, func(s segment) bool { return s.is(elf.PT_LOAD) && s.contains(grown) }) {
		return nil, false
	}
	return f.findOverlappingTables(extent{part.end(), growth})
}

func totalSize(tables []table) uint64 {
	var size uint64
	for _, t := range tables {
		size += t.size
	}
	return size
}
