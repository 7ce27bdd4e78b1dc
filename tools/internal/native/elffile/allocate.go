package elffile

import (
	"cmp"
	"debug/elf"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
)

// spareEntries is the number of extra DT_NULL entries in a relocated dynamic section, so that it moves only once.
const spareEntries = 5

// allocateSpace allocates space for the added strings and entries, moving as few bytes as possible to the end of the file.
func (e *editor) allocateSpace() error {
	var tablesToMove []table
	if uint64(len(e.entries)+1)*sizeOf[dynamicEntry](e.Target) > e.dynamic.size {
		tablesToMove = append(tablesToMove, e.dynamicTable())
	}
	if e.interpreterSize() > e.interpreterTable().size {
		tablesToMove = append(tablesToMove, e.interpreterTable())
	}
	growth, needsHeader := uint64(len(e.addedStrings)), e.missingHeaderCount() > 0
	if growth > 0 && e.dynstr.end() == e.size && e.endsInExtensibleSegment() && !needsHeader {
		e.extendSegment(&e.segments[e.lastLoadIndex()], growth, 1)
	} else if growth > 0 {
		// GNU ld puts the version tables after the string table, and they are usually much smaller than it.
		displaced, ok := e.findDisplacedTables(e.dynstr, growth)
		if !ok || totalSize(displaced) > e.dynstr.size {
			displaced = []table{e.stringTable()}
		}
		tablesToMove = append(tablesToMove, displaced...)
	}
	if len(tablesToMove) > 0 || needsHeader {
		if err := e.moveToEnd(tablesToMove); err != nil {
			return err
		}
	}
	if growth > 0 {
		e.write(e.dynstr.end(), e.addedStrings)
		if i := e.old.dynstrIndex(); i >= 0 {
			e.sections[i].size += growth
		}
		e.setValue(elf.DT_STRSZ, e.dynstr.size+growth)
	}
	return nil
}

func (e *editor) moveToEnd(tablesToMove []table) error {
	index, displaced, err := e.ensureEndSegment()
	if err != nil {
		return err
	}
	if tablesToMove = append(tablesToMove, displaced...); len(tablesToMove) == 0 {
		// GNU strip misaligns a segment that has no section. The dynamic section is excluded, since RELRO covers it.
		tablesToMove = []table{slices.MinFunc(e.old.movableTables()[1:], func(a, b table) int { return cmp.Compare(a.size, b.size) })}
	}
	// The string table goes last, so that the next edit can extend it without moving anything.
	sortKey := func(t table) uint64 {
		if t == e.old.stringTable() {
			return e.size
		}
		return t.offset
	}
	slices.SortFunc(tablesToMove, func(a, b table) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	tablesToMove = slices.Compact(tablesToMove)
	if err := limits.Check("the data that the edit must append", int64(totalSize(tablesToMove)+e.padding), limits.ELFMoved); err != nil {
		return err
	}
	const extraCapacity = 4 << 10
	e.tail = slices.Grow(e.tail, int(totalSize(tablesToMove))+len(e.addedStrings)+extraCapacity)
	if e.segments[index].size == 0 {
		// If .interp started where the segment does, llvm-strip would align both as .interp.
		e.extendSegment(&e.segments[index], 1, 1)
	}
	for _, t := range tablesToMove {
		if err := e.moveTable(t, &e.segments[index]); err != nil {
			return err
		}
	}
	if e.dynamic.offset != e.old.dynamic.offset {
		if err := e.updateDynamicSymbol(); err != nil {
			return err
		}
	}
	if e.Type == elf.ET_EXEC {
		if err := e.moveSectionNamesToEnd(); err != nil {
			return err
		}
	}
	return e.checkAddressable(e.segments[index])
}

// moveSectionNamesToEnd works around patchelf, which fails on an ET_EXEC file unless another section follows those that it
// modifies.
func (e *editor) moveSectionNamesToEnd() error {
	i := e.header.sectionNamesIndex
	if i == 0 || i >= uint64(len(e.sections)) || e.sections[i].isAllocated() {
		return nil
	}
	names, err := e.readExtent("the section name table", e.sections[i].extent, limits.ELFHeaders)
	e.sections[i].offset = e.size + e.padding + uint64(len(e.tail))
	e.tail = append(e.tail, names...)
	return err
}

// extendSegment appends size zero bytes to the segment at the end of the file, and returns their offset.
func (e *editor) extendSegment(load *segment, size, align uint64) uint64 {
	offset := roundUp(load.end(), align)
	e.tail = append(e.tail, make([]byte, offset+size-load.end())...)
	load.size = offset + size - load.offset
	load.memorySize = load.size
	return offset
}

func (e *editor) moveTable(t table, load *segment) error {
	isDynamic, size := t == e.old.dynamicTable(), t.size
	if isDynamic {
		size = uint64(len(e.entries)+1+spareEntries) * sizeOf[dynamicEntry](e.Target)
	} else if t == e.old.interpreterTable() {
		size = max(size, e.interpreterSize())
	}
	offset := e.extendSegment(load, size, t.align)
	address := load.addressOf(offset)
	if isDynamic {
		e.dynamic.extent, e.dynamic.address = extent{offset, size}, address
		load.flags |= uint64(elf.PF_W) // loaders write to it
	} else {
		data := e.tail[uint64(len(e.tail))-size:][:t.size]
		if err := readFull(e.source, data, t.offset); err != nil {
			return err
		}
		e.writes.applyTo(data, int64(t.offset))
		e.setValue(t.tag, address)
	}
	if t == e.old.stringTable() {
		e.dynstr.offset = offset
		e.extendSegment(load, uint64(len(e.addedStrings)), 1)
	}

	for i := range e.sections {
		if s := &e.sections[i]; s.occupiesFile() && s.size > 0 && t.contains(s.extent) {
			s.address, s.offset = address+s.offset-t.offset, offset+s.offset-t.offset
			if s.is(elf.SHT_DYNAMIC) {
				s.size, s.flags = size, s.flags|uint64(elf.SHF_WRITE)
			}
		}
	}
	for i := range e.segments {
		if s := &e.segments[i]; !s.is(elf.PT_LOAD) && !s.is(elf.PT_GNU_RELRO) && s.size > 0 && t.contains(s.extent) {
			s.address, s.offset = address+s.offset-t.offset, offset+s.offset-t.offset
			s.physicalAddress = s.address
			if s.is(elf.PT_DYNAMIC) {
				s.size, s.memorySize = size, size
			}
		}
	}
	return nil
}

type symbol struct{ name, value, size, info, section uint64 }

func (s *symbol) fields(t Target) []field {
	if t.Class == elf.ELFCLASS32 {
		return []field{{&s.name, 4}, {&s.value, 4}, {&s.size, 4}, {&s.info, 2}, {&s.section, 2}}
	}
	return []field{{&s.name, 4}, {&s.info, 2}, {&s.section, 2}, {&s.value, 8}, {&s.size, 8}}
}

// updateDynamicSymbol updates _DYNAMIC for debuggers. No loader reads .symtab, and it can be very large, so only the last
// local symbols are searched, which is where linkers put the symbols that they define.
func (e *editor) updateDynamicSymbol() error {
	const searchLimit = 2048
	table, size := e.findSection(elf.SHT_SYMTAB), sizeOf[symbol](e.Target)
	localCount, dynamicIndex := table.info, uint64(e.sectionIndex(elf.SHT_DYNAMIC))
	count := min(localCount, searchLimit)
	return e.updateSymbols(extent{table.offset + (localCount-count)*size, count * size}, func(s symbol) symbol {
		if s.section == dynamicIndex && s.value == e.old.dynamic.address {
			s.value = e.dynamic.address
		}
		return s
	})
}

func roundUp(n, align uint64) uint64 { return (n + align - 1) / align * align }
