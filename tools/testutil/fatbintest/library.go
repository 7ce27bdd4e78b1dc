package fatbintest

import (
	"cmp"
	"debug/elf"
	"slices"
)

// Library describes a 64-bit shared library with fat binaries, debug data and a symbol table.
type Library struct {
	// Machine is x86-64 by default, or AArch64.
	Machine elf.Machine
	// Containers holds the entry names of each container, such as sm_90a or compute_80.
	Containers [][]string
	// PayloadSize is the size of each entry's payload and of .debug_info, 256 KiB by default.
	PayloadSize int
}

// Section indexes, in file order.
const (
	hashIndex = iota + 1
	dynsymIndex
	dynstrIndex
	relaIndex
	fatbinIndex
	dynamicIndex
	wrappersIndex
	debugIndex
	symtabIndex
	strtabIndex
	shstrtabIndex
	sectionCount
)

const (
	segmentAlign, segmentCount = 64 << 10, 4
	// bucketCount makes .hash large enough to give its space to more program headers.
	bucketCount = 64
	// recordSize is the size of a symbol, a relocation and a wrapper.
	headerSize, segmentSize, sectionSize, recordSize = 64, 56, 64, 24
)

type section struct {
	name string
	data []byte
	elf.Section64
}

// Bytes returns the encoded ELF file.
func (l Library) Bytes() []byte {
	// The first pass determines the addresses that the second one stores.
	sections := l.buildSections(l.buildSections(make([]section, sectionCount)))
	dynamic, fatbin, wrappers, last := sections[dynamicIndex], sections[fatbinIndex], sections[wrappersIndex], sections[shstrtabIndex]
	encodeSegment := func(kind elf.ProgType, flags elf.ProgFlag, first section, end, align uint64) []byte {
		return encode(uint32(kind), uint32(flags), first.Off, first.Addr, first.Addr, end-first.Off, end-first.Off, align)
	}
	tableOffset := (last.Off + last.Size + 7) &^ 7
	file := slices.Concat([]byte(elf.ELFMAG+"\x02\x01\x01"), make([]byte, 9),
		encode(uint16(elf.ET_DYN), uint16(cmp.Or(l.Machine, elf.EM_X86_64)), uint32(elf.EV_CURRENT), []uint64{0, headerSize, tableOffset}, uint32(0),
			[]uint16{headerSize, segmentSize, segmentCount, sectionSize, sectionCount, shstrtabIndex}),
		encodeSegment(elf.PT_LOAD, elf.PF_R, section{}, fatbin.Off+fatbin.Size, segmentAlign),
		encodeSegment(elf.PT_LOAD, elf.PF_R|elf.PF_W, dynamic, wrappers.Off+wrappers.Size, segmentAlign),
		encodeSegment(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, dynamic, dynamic.Off+dynamic.Size, 8),
		encodeSegment(elf.PT_GNU_STACK, elf.PF_R|elf.PF_W, section{}, 0, 16))
	file = append(file, make([]byte, tableOffset-uint64(len(file)))...)
	for _, s := range sections {
		copy(file[s.Off:], s.data)
		file = append(file, encode(s.Section64)...)
	}
	return file
}

func (l Library) buildSections(previous []section) []section {
	payloadSize, relativeType := cmp.Or(l.PayloadSize, 256<<10), uint64(elf.R_X86_64_RELATIVE)
	if l.Machine == elf.EM_AARCH64 {
		relativeType = uint64(elf.R_AARCH64_RELATIVE)
	}
	var containers, wrappers, relocations []byte
	symbols := make([]byte, recordSize)
	for i, names := range l.Containers {
		address := previous[fatbinIndex].Addr + uint64(len(containers))
		relocations = append(relocations, encode(previous[wrappersIndex].Addr+uint64(len(wrappers))+8, relativeType, address)...)
		wrappers = append(wrappers, encode(uint32(0x466243B1), uint32(1), address, uint64(0))...)
		symbols = append(symbols, encode(elf.Sym64{Name: 1, Shndx: fatbinIndex, Value: address})...)
		var entries [][]byte
		for _, name := range names {
			entries = append(entries, EncodeEntry(name, payloadSize, uint64(i)))
		}
		containers = append(containers, EncodeContainer(entries...)...)
	}
	dynamic := encode([]uint64{
		uint64(elf.DT_HASH), previous[hashIndex].Addr, uint64(elf.DT_SYMTAB), previous[dynsymIndex].Addr, uint64(elf.DT_SYMENT), recordSize,
		uint64(elf.DT_STRTAB), previous[dynstrIndex].Addr, uint64(elf.DT_STRSZ), 1,
		uint64(elf.DT_RELA), previous[relaIndex].Addr, uint64(elf.DT_RELASZ), uint64(len(relocations)), uint64(elf.DT_RELAENT), recordSize, 0, 0,
	})
	newSection := func(name string, kind elf.SectionType, data []byte, link, info int, entrySize uint64) section {
		return section{name, data, elf.Section64{Type: uint32(kind), Link: uint32(link), Info: uint32(info), Entsize: entrySize, Addralign: 8}}
	}
	sections := []section{
		hashIndex:     newSection(".hash", elf.SHT_HASH, encode([3 + bucketCount]uint32{bucketCount, 1}), dynsymIndex, 0, 4),
		dynsymIndex:   newSection(".dynsym", elf.SHT_DYNSYM, make([]byte, recordSize), dynstrIndex, 1, recordSize),
		dynstrIndex:   newSection(".dynstr", elf.SHT_STRTAB, []byte{0}, 0, 0, 0),
		relaIndex:     newSection(".rela.dyn", elf.SHT_RELA, relocations, dynsymIndex, 0, recordSize),
		fatbinIndex:   newSection(".nv_fatbin", elf.SHT_PROGBITS, containers, 0, 0, 0),
		dynamicIndex:  newSection(".dynamic", elf.SHT_DYNAMIC, dynamic, dynstrIndex, 0, 16),
		wrappersIndex: newSection(".nvFatBinSegment", elf.SHT_PROGBITS, wrappers, 0, 0, 0),
		debugIndex:    newSection(".debug_info", elf.SHT_PROGBITS, make([]byte, payloadSize), 0, 0, 0),
		symtabIndex:   newSection(".symtab", elf.SHT_SYMTAB, symbols, strtabIndex, len(symbols)/recordSize, recordSize),
		strtabIndex:   newSection(".strtab", elf.SHT_STRTAB, []byte("\x00fatbinData\x00"), 0, 0, 0),
		shstrtabIndex: newSection(".shstrtab", elf.SHT_STRTAB, []byte{0}, 0, 0, 0),
	}
	assignAddresses(sections)
	return sections
}

// assignAddresses also fills the section name table, which is last.
func assignAddresses(sections []section) {
	offset, names := uint64(headerSize+segmentCount*segmentSize), &sections[shstrtabIndex]
	for i := 1; i < len(sections); i++ {
		s := &sections[i]
		s.Name, names.data = uint32(len(names.data)), append(names.data, s.name+"\x00"...)
		s.Off, s.Size = offset, uint64(len(s.data))
		if i < dynamicIndex {
			s.Addr, s.Flags = offset, uint64(elf.SHF_ALLOC)
		} else if i < debugIndex {
			s.Addr, s.Flags = offset+segmentAlign, uint64(elf.SHF_ALLOC|elf.SHF_WRITE)
		}
		offset = (offset + s.Size + 7) &^ 7
	}
}
