package elffile

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
)

const (
	// maxVersion masks a version index; the top bit is VERSYM_HIDDEN.
	maxVersion = 0x7fff
	// unversioned is VER_NDX_GLOBAL, the index of a global symbol without a version.
	unversioned = 1
)

// verneed is Elf_Verneed: a library and the head of the list of versions required from it.
type verneed struct {
	revision, count, file, auxOffset, next uint64
	offset                                 uint64 // file offset; not a stored field
}

func (n *verneed) fields(Target) []field {
	return []field{{&n.revision, 2}, {&n.count, 2}, {&n.file, 4}, {&n.auxOffset, 4}, {&n.next, 4}}
}

type vernaux struct{ hash, flags, index, name, next uint64 }

func (v *vernaux) fields(Target) []field {
	return []field{{&v.hash, 4}, {&v.flags, 2}, {&v.index, 2}, {&v.name, 4}, {&v.next, 4}}
}

var errTooManyVersions = fmt.Errorf("it requires more than %d symbol versions", maxVersion)

// editVerneeds applies the DT_NEEDED changes to the Verneed list: glibc aborts on an entry whose library is not loaded.
func (e *editor) editVerneeds(needed []string, renamed map[string]string) error {
	removed := map[string]bool{}
	for _, name := range textutil.Subtract(e.old.Needed, needed) {
		removed[name] = true
	}
	if len(removed)+len(renamed) == 0 {
		return nil
	}
	verneeds, names, err := e.readVerneeds()
	if err != nil {
		return err
	}
	var kept, dropped []verneed
	for _, entry := range verneeds {
		if name, found := renamed[names[entry.file]]; found {
			entry.file = e.internString(name)
		} else if removed[names[entry.file]] {
			dropped = append(dropped, entry)
			continue
		}
		kept = append(kept, entry)
	}
	// Compact the kept entries, since the list's start address is fixed. Their Vernaux entries do not move.
	for i, entry := range kept {
		entry.auxOffset, entry.offset, entry.next = entry.offset+entry.auxOffset-verneeds[i].offset, verneeds[i].offset, 0
		if i+1 < len(kept) {
			entry.next = verneeds[i].next
		}
		if entry != verneeds[i] {
			e.write(entry.offset, encodeRecords(e.Target, entry))
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	if err := e.clearSymbolVersions(dropped); err != nil {
		return err
	}
	e.setVerneedCount(uint64(len(kept)))
	return nil
}

func (f *File) readVerneeds() (verneeds []verneed, names map[uint64]string, err error) {
	address, found := f.lookupTag(elf.DT_VERNEED)
	if !found {
		return nil, nil, nil
	}
	start, err := f.mapAddress("the Verneed list", address, sizeOf[verneed](f.Target))
	if err != nil {
		return nil, nil, err
	}
	var files []uint64
	for position := start.offset; len(verneeds) < maxVersion; {
		entry, err := readRecord[verneed](f, "a Verneed entry", position)
		if err != nil {
			return nil, nil, err
		}
		entry.offset, position = position, position+entry.next
		verneeds, files = append(verneeds, entry), append(files, entry.file)
		if entry.next == 0 {
			names, err = f.readStrings(files)
			return verneeds, names, err
		}
	}
	return nil, nil, errTooManyVersions
}

// readVersionIndexes returns the indexes of the versions that the entries require.
func (f *File) readVersionIndexes(entries []verneed) (map[uint16]bool, error) {
	const maxListSize = 2 * maxVersion * 16 // size of the longest valid list
	indexes, remaining := map[uint16]bool{}, maxVersion
	for _, entry := range entries {
		for position, next := entry.offset, entry.auxOffset; next != 0; remaining-- {
			if position += next; remaining == 0 || position-entries[0].offset > maxListSize {
				return nil, errTooManyVersions
			}
			version, err := readRecord[vernaux](f, "a Vernaux entry", position)
			if err != nil {
				return nil, err
			}
			indexes[uint16(version.index&maxVersion)], next = true, version.next
		}
	}
	return indexes, nil
}

// clearSymbolVersions marks the symbols that require a dropped version as unversioned.
func (e *editor) clearSymbolVersions(dropped []verneed) error {
	stale, err := e.readVersionIndexes(dropped)
	if err != nil {
		return err
	}
	i := e.sectionIndex(elf.SHT_GNU_VERSYM)
	if i < 0 {
		return errors.New("it has no SHT_GNU_VERSYM section header, so a versioned dependency can be replaced but not removed")
	}
	indexes, err := e.readExtent("the symbol version table", e.sections[i].extent, limits.ELFHeaders)
	if err != nil {
		return err
	}
	for rest := indexes; len(rest) >= 2; rest = rest[2:] {
		if stale[e.byteOrder().Uint16(rest)&maxVersion] {
			e.byteOrder().PutUint16(rest, unversioned)
		}
	}
	e.write(e.sections[i].offset, indexes)
	return nil
}

func (e *editor) setVerneedCount(count uint64) {
	e.setValue(elf.DT_VERNEEDNUM, count)
	e.findSection(elf.SHT_GNU_VERNEED).info = count
	if count > 0 {
		return
	}
	// The list cannot be empty, and glibc crashes on DT_VERSYM with neither DT_VERNEED nor DT_VERDEF.
	e.disableTable(elf.SHT_GNU_VERNEED, elf.DT_VERNEED, elf.DT_VERNEEDNUM)
	if _, hasVerdef := e.lookupTag(elf.DT_VERDEF); !hasVerdef {
		e.disableTable(elf.SHT_GNU_VERSYM, elf.DT_VERSYM)
	}
}

// disableTable removes a table's dynamic entries and makes its section SHT_PROGBITS. The section remains, since symbols
// reference sections by index.
func (e *editor) disableTable(kind elf.SectionType, tags ...elf.DynTag) {
	e.entries = slices.DeleteFunc(e.entries, func(candidate dynamicEntry) bool { return slices.ContainsFunc(tags, candidate.is) })
	s := e.findSection(kind)
	s.kind, s.link, s.entrySize = uint64(elf.SHT_PROGBITS), 0, 0
}
