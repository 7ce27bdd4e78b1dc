package elffile

import (
	"debug/elf"
	"fmt"

	"rules_rewheel/tools/internal/base/limits"
)

// Pointer is a word that the loader sets to the load address plus Target.
type Pointer struct {
	Address, Target int64
	// addendOffsets locate the copies of Target in the file: in the relocation, in the word itself, or in both.
	addendOffsets []uint64
}

// relativeTypes holds the RELATIVE relocation type of the machines on which pointers are traced.
var relativeTypes = map[Target]uint64{
	{elf.EM_X86_64, elf.ELFCLASS64, elf.ELFDATA2LSB}:  uint64(elf.R_X86_64_RELATIVE),
	{elf.EM_AARCH64, elf.ELFCLASS64, elf.ELFDATA2LSB}: uint64(elf.R_AARCH64_RELATIVE),
	{elf.EM_PPC64, elf.ELFCLASS64, elf.ELFDATA2LSB}:   uint64(elf.R_PPC64_RELATIVE),
}

const tagRELRSize, tagRELR elf.DynTag = 35, 36

type word struct{ value uint64 }

func (w *word) fields(t Target) []field { return []field{{&w.value, t.wordSize()}} }

type relocation struct{ address, info uint64 }

func (r *relocation) fields(Target) []field { return []field{{&r.address, 8}, {&r.info, 8}} }

type relocationWithAddend struct{ address, info, addend uint64 }

func (r *relocationWithAddend) fields(Target) []field {
	return []field{{&r.address, 8}, {&r.info, 8}, {&r.addend, 8}}
}

// pointerFinder collects the pointers into one range of addresses.
type pointerFinder struct {
	*File
	targets  extent
	pointers []Pointer
}

// FindPointers returns the RELATIVE relocations, in RELA, REL or RELR format, that point into s. It returns none if other
// modules can reach s through a dynamic symbol, or if the machine is not known, since the list would be incomplete.
func (f *File) FindPointers(s Section) ([]Pointer, error) {
	relativeType, isKnown := relativeTypes[f.Target]
	if isExported, err := f.definesDynamicSymbolIn(s); err != nil || isExported || !isKnown {
		return nil, err
	}
	p := &pointerFinder{File: f, targets: extent{uint64(s.Address), uint64(s.Size)}}
	if err := visitRelocations(f, elf.DT_RELA, elf.DT_RELASZ, func(offset uint64, r relocationWithAddend) error {
		if r.info != relativeType {
			return nil
		}
		return p.addExplicit(offset, r)
	}); err != nil {
		return nil, err
	}
	if err := visitRelocations(f, elf.DT_REL, elf.DT_RELSZ, func(_ uint64, r relocation) error {
		if r.info != relativeType {
			return nil
		}
		return p.addImplicit(r.address)
	}); err != nil {
		return nil, err
	}
	// An even RELR entry is an address. An odd one is a bitmap of the 63 words from nextAddress.
	var nextAddress uint64
	err := visitRelocations(f, tagRELR, tagRELRSize, func(_ uint64, entry word) error {
		address, bitmap := nextAddress, entry.value>>1
		if nextAddress += 63 * 8; entry.value%2 == 0 {
			address, bitmap, nextAddress = entry.value, 1, entry.value+8
		}
		for ; bitmap != 0; address, bitmap = address+8, bitmap>>1 {
			if bitmap%2 == 1 {
				if err := p.addImplicit(address); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return p.pointers, err
}

func (f *File) definesDynamicSymbolIn(s Section) (found bool, err error) {
	err = visitRecords(f, "the dynamic symbol table", f.findSection(elf.SHT_DYNSYM).extent, func(_ uint64, candidate symbol) error {
		found = found || candidate.section == uint64(s.Index)
		return nil
	})
	return found, err
}

func visitRelocations[R any, P recordPointer[R]](f *File, addressTag, sizeTag elf.DynTag, visit func(offset uint64, record R) error) error {
	address, found := f.lookupTag(addressTag)
	size, _ := f.lookupTag(sizeTag)
	if !found || size == 0 {
		return nil
	}
	table, err := f.mapAddress("a relocation table", address, size)
	if err != nil {
		return err
	}
	return visitRecords[R, P](f, "a relocation table", table, visit)
}

func (p *pointerFinder) addExplicit(recordOffset uint64, r relocationWithAddend) error {
	const addendOffset = 16
	if !p.targets.contains(extent{r.addend, 1}) {
		return nil
	}
	offsets := []uint64{recordOffset + addendOffset}
	// GNU ld also stores the addend in the word, where tools that do not relocate the file read it.
	offset, value, err := p.readWord(r.address)
	if err != nil {
		return err
	} else if value == r.addend {
		offsets = append(offsets, offset)
	}
	return p.add(Pointer{int64(r.address), int64(r.addend), offsets})
}

func (p *pointerFinder) addImplicit(address uint64) error {
	offset, value, err := p.readWord(address)
	if err != nil || !p.targets.contains(extent{value, 1}) {
		return err
	}
	return p.add(Pointer{int64(address), int64(value), []uint64{offset}})
}

func (p *pointerFinder) add(pointer Pointer) error {
	if p.pointers = append(p.pointers, pointer); len(p.pointers) > limits.GPUEntries {
		return fmt.Errorf("the number of pointers into one section is over the limit of %d", limits.GPUEntries)
	}
	return nil
}

func (f *File) readWord(address uint64) (offset, value uint64, err error) {
	mapped, err := f.mapAddress("a relocated word", address, f.wordSize())
	if err != nil {
		return 0, 0, err
	}
	w, err := readRecord[word](f, "a relocated word", mapped.offset)
	return mapped.offset, w.value, err
}
