package elffile

import "debug/elf"

// field is one field of a record: a fixed-size ELF structure, widened to 64 bits so that both classes share the type.
type field struct {
	value *uint64
	size  uint64
}

// fileHeader is the ELF header after e_ident.
type fileHeader struct {
	kind, machine, version, entry, segmentsOffset, sectionsOffset, flags          uint64
	size, segmentSize, segmentCount, sectionSize, sectionCount, sectionNamesIndex uint64
}

func (h *fileHeader) fields(t Target) []field {
	w := t.wordSize()
	return []field{{&h.kind, 2}, {&h.machine, 2}, {&h.version, 4}, {&h.entry, w}, {&h.segmentsOffset, w}, {&h.sectionsOffset, w}, {&h.flags, 4},
		{&h.size, 2}, {&h.segmentSize, 2}, {&h.segmentCount, 2}, {&h.sectionSize, 2}, {&h.sectionCount, 2}, {&h.sectionNamesIndex, 2}}
}

// extent is a byte range of the file.
type extent struct{ offset, size uint64 }

func (e extent) end() uint64 { return e.offset + e.size }

func (e extent) contains(inner extent) bool {
	return inner.offset >= e.offset && inner.size <= e.size && inner.offset-e.offset <= e.size-inner.size
}

func (e extent) overlaps(other extent) bool {
	return max(e.offset, other.offset) < min(e.end(), other.end())
}

type segment struct {
	extent
	kind, flags, address, physicalAddress, memorySize, align uint64
}

func (s *segment) fields(t Target) []field {
	if t.Class == elf.ELFCLASS32 {
		return []field{{&s.kind, 4}, {&s.offset, 4}, {&s.address, 4}, {&s.physicalAddress, 4}, {&s.size, 4}, {&s.memorySize, 4}, {&s.flags, 4}, {&s.align, 4}}
	}
	return []field{{&s.kind, 4}, {&s.flags, 4}, {&s.offset, 8}, {&s.address, 8}, {&s.physicalAddress, 8}, {&s.size, 8}, {&s.memorySize, 8}, {&s.align, 8}}
}

func (s *segment) is(kind elf.ProgType) bool { return s.kind == uint64(kind) }

func (s *segment) addressOf(offset uint64) uint64 { return s.address + offset - s.offset }

type section struct {
	extent
	name, kind, flags, address, link, info, align, entrySize uint64
}

func (s *section) fields(t Target) []field {
	w := t.wordSize()
	return []field{{&s.name, 4}, {&s.kind, 4}, {&s.flags, w}, {&s.address, w}, {&s.offset, w}, {&s.size, w}, {&s.link, 4}, {&s.info, 4}, {&s.align, w}, {&s.entrySize, w}}
}

func (s *section) is(kind elf.SectionType) bool { return s.kind == uint64(kind) }

// occupiesFile reports whether the section occupies bytes in the file.
func (s *section) occupiesFile() bool { return !s.is(elf.SHT_NULL) && !s.is(elf.SHT_NOBITS) }

// dynamicEntry is one element of the dynamic section.
type dynamicEntry struct{ tag, value uint64 }

func (e *dynamicEntry) fields(t Target) []field {
	return []field{{&e.tag, t.wordSize()}, {&e.value, t.wordSize()}}
}

func (e *dynamicEntry) is(tag elf.DynTag) bool { return e.tag == uint64(tag) }

// recordPointer lets the functions below take slices of records, whose methods have pointer receivers.
type recordPointer[R any] interface {
	*R
	// fields lists the record's fields in the order and sizes that target stores them.
	fields(target Target) []field
}

func sizeOf[R any, P recordPointer[R]](t Target) uint64 {
	var size uint64
	for _, f := range P(new(R)).fields(t) {
		size += f.size
	}
	return size
}

// decodeRecords decodes every complete record in data.
func decodeRecords[R any, P recordPointer[R]](t Target, data []byte) []R {
	records, order := make([]R, uint64(len(data))/sizeOf[R, P](t)), t.byteOrder()
	for i := range records {
		for _, f := range P(&records[i]).fields(t) {
			switch f.size {
			case 2:
				*f.value = uint64(order.Uint16(data))
			case 4:
				*f.value = uint64(order.Uint32(data))
			default:
				*f.value = order.Uint64(data)
			}
			data = data[f.size:]
		}
	}
	return records
}

func encodeRecords[R any, P recordPointer[R]](t Target, records ...R) []byte {
	data, order := make([]byte, uint64(len(records))*sizeOf[R, P](t)), t.byteOrder()
	rest := data
	for i := range records {
		for _, f := range P(&records[i]).fields(t) {
			switch f.size {
			case 2:
				order.PutUint16(rest, uint16(*f.value))
			case 4:
				order.PutUint32(rest, uint32(*f.value))
			default:
				order.PutUint64(rest, *f.value)
			}
			rest = rest[f.size:]
		}
	}
	return data
}
