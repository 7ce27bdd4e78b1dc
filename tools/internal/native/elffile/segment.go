package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/bits"
	"slices"
)

// ensureEndSegment makes a PT_LOAD segment end the file, reusing a segment or program header if possible. It returns the
// segment's index, and the displaced tables that must move into it.
func (e *editor) ensureEndSegment() (index int, displaced []table, err error) {
	if err := e.checkLoadSegments(); err != nil {
		return 0, nil, err
	}
	// A program header table that must grow may be relocated, and then needs a new segment.
	last, mayReuse := e.lastLoadIndex(), e.missingHeaderCount() == 0
	if mayReuse && e.old.endsInExtensibleSegment() {
		return last, nil, nil
	}
	if err := e.checkTrailer(); err != nil {
		return 0, nil, err
	}
	// Rebuild the segment of an earlier edit if strip or patchelf has appended data after it. A segment that contains only
	// .dynamic may come from the linker, and code may reference it.
	if displaced, ok := e.old.findOverlappingTables(e.segments[last].extent); mayReuse && ok && len(displaced) > 0 &&
		e.segments[last].isExtensible() && e.segments[last].extent != e.dynamic.extent {
		e.segments[last] = e.newLoadSegment(e.size)
		return last, displaced, nil
	}

	displaced, err = e.addLoadSegment()
	return e.lastLoadIndex(), displaced, err
}

// missingHeaderCount is the number of segments for which the program header table has no entry yet.
func (e *editor) missingHeaderCount() uint64 { return uint64(len(e.segments)) - e.header.segmentCount }

// addLoadSegment adds a segment, and allocates the missing program headers. In order of preference, it reuses a PT_NULL
// header, grows the table in place, reuses an optional header, or relocates the table.
func (e *editor) addLoadSegment() (displaced []table, err error) {
	e.segments = slices.Insert(e.segments, e.lastLoadIndex()+1, e.newLoadSegment(e.size)) // glibc sizes its mapping from the last PT_LOAD
	var growsInPlace bool
	for {
		displaced, growsInPlace = e.old.findDisplacedTables(e.old.segmentTable(), e.missingHeaderCount()*e.header.segmentSize)
		reusedIndex := e.findReusableSegment(growsInPlace)
		if reusedIndex < 0 {
			break
		}
		if e.segments = slices.Delete(e.segments, reusedIndex, reusedIndex+1); e.missingHeaderCount() == 0 {
			return nil, nil
		}
	}

	e.header.segmentCount = uint64(len(e.segments))
	load := &e.segments[e.lastLoadIndex()]
	if !growsInPlace {
		displaced, err = nil, e.relocateSegmentTable(load)
	}
	if i := e.segmentIndex(elf.PT_PHDR); i >= 0 {
		phdr := &e.segments[i]
		phdr.extent, phdr.memorySize = e.segmentTable(), e.segmentTable().size
		if !growsInPlace {
			phdr.address, phdr.physicalAddress, phdr.align = load.address, load.address, load.align // llvm-strip aligns both as the first
		}
	}
	return displaced, err
}

// findReusableSegment returns the index of a PT_NULL header or, unless the table can grow in place, of an optional one.
func (f *File) findReusableSegment(growsInPlace bool) int {
	if i := f.segmentIndex(elf.PT_NULL); i >= 0 || growsInPlace || len(f.sections) == 0 {
		return i
	}
	return f.findOptionalSegment()
}

// findOptionalSegment returns the index of a library's PT_PHDR, or else of a PT_NOTE, whose notes remain in their
// sections. The build ID's PT_NOTE is the last choice, because profilers read it from the segment.
func (f *File) findOptionalSegment() int {
	if i := f.segmentIndex(elf.PT_PHDR); i >= 0 && f.segmentIndex(elf.PT_INTERP) < 0 {
		return i
	}
	const buildIDType, searchLimit = 3, 1 << 10
	buildID := []byte("....GNU\x00")
	f.byteOrder().PutUint32(buildID, buildIDType)
	for i, s := range f.segments {
		if s.is(elf.PT_NOTE) {
			if notes, err := f.readExtent("a note", s.extent, searchLimit); err == nil && !bytes.Contains(notes, buildID) {
				return i
			}
		}
	}
	return f.segmentIndex(elf.PT_NOTE)
}

// relocateSegmentTable moves the program header table to the start of the new segment. It is the last resort, because GNU
// strip may corrupt the result.
func (e *editor) relocateSegmentTable(load *segment) error {
	// If the table shared the data segment's last page, glibc could read it from the part that is zeroed for .bss.
	pageSize := e.maxPageSize()
	*load = e.newLoadSegment(roundUp(e.size, pageSize))
	if e.segmentIndex(elf.PT_INTERP) >= 0 {
		// Older kernels compute AT_PHDR as the first segment's base address plus e_phoff.
		first := e.segments[e.segmentIndex(elf.PT_LOAD)]
		base := first.address - first.offset
		load.offset = max(load.offset, roundUp(e.old.endAddress(), pageSize)-base)
		load.address, load.physicalAddress, load.align = base+load.offset, base+load.offset, first.align
	}
	if load.offset > maxAddress {
		return fmt.Errorf("its first PT_LOAD segment does not have the lowest address (new segment at %#x)", load.address)
	}
	e.padding, e.header.segmentsOffset = load.offset-e.size, load.offset
	e.extendSegment(load, e.segmentTable().size, 1)
	return nil
}

// newLoadSegment returns an empty segment above all others. Its address is congruent to offset, so it needs no padding.
func (e *editor) newLoadSegment(offset uint64) segment {
	align := e.maxPageSize()
	for _, s := range e.old.segments {
		if s.is(elf.PT_LOAD) {
			align = max(align, s.align)
		}
	}
	address := roundUp(e.old.endAddress(), align) + offset%align
	return segment{offset: offset, kind: uint64(elf.PT_LOAD), flags: uint64(elf.PF_R), address: address, physicalAddress: address, align: align}
}

// maxAddress exceeds every Linux user-space address, and is small enough that sums cannot overflow.
const maxAddress = 1 << 57

func (f *File) checkLoadSegments() error {
	for _, s := range f.segments {
		if s.is(elf.PT_LOAD) && (bits.OnesCount64(s.align) > 1 || max(s.address, s.offset, s.size, s.memorySize, s.align) > maxAddress) {
			return fmt.Errorf("invalid PT_LOAD segment: size %d, address %#x, alignment %d", s.memorySize, s.address, s.align)
		}
	}
	return nil
}

func (f *File) checkAddressable(s segment) error {
	if f.Class == elf.ELFCLASS32 && max(s.address+s.memorySize, s.end()) >= 1<<32 {
		return fmt.Errorf("a new segment at address %#x does not fit in 32 bits", s.address)
	}
	return nil
}

// lastLoadIndex cannot fail, since the dynamic section was found in a PT_LOAD segment.
func (f *File) lastLoadIndex() int {
	last := len(f.segments) - 1
	for !f.segments[last].is(elf.PT_LOAD) {
		last--
	}
	return last
}

// endAddress returns the end of the loaded image, including .bss.
func (f *File) endAddress() uint64 {
	var end uint64
	for _, s := range f.segments {
		if s.is(elf.PT_LOAD) {
			end = max(end, s.address+s.memorySize)
		}
	}
	return end
}

func (s *segment) isExtensible() bool {
	return s.size > 0 && s.size == s.memorySize && s.flags&^uint64(elf.PF_W) == uint64(elf.PF_R)
}

func (f *File) endsInExtensibleSegment() bool {
	last := f.segments[f.lastLoadIndex()]
	return last.isExtensible() && (extent{0, f.size}).contains(last.extent) && last.end() == f.size && last.address+last.memorySize == f.endAddress()
}
