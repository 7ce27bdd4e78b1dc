package elffile

import (
	"debug/elf"
	"slices"

	"rules_rewheel/tools/internal/archive/rope"
)

// Repacking rearranges the contents of a loaded section within its old range. Offsets are relative to the section.
type Repacking struct {
	// Spans edit the contents, and keep their total size.
	Spans []rope.Span
	// Start and End delimit the range that stays mapped.
	Start, End int64
	// NewOffsets maps the old offset of each object that moves to its new offset.
	NewOffsets map[int64]int64
}

// RepackSection returns the overlay that applies r to s, updates pointers and .symtab, and deletes the rest of the
// section from the file by splitting its PT_LOAD segment. Bytes outside s keep their addresses, except for tables that
// the program header table displaces. If that table cannot grow, the freed bytes stay in the file as r.Spans leave them.
func (f *File) RepackSection(s Section, r Repacking, pointers []Pointer) (*rope.Overlay, error) {
	e, err := f.newEditor()
	if err != nil {
		return nil, err
	}
	for _, pointer := range pointers {
		if newOffset, isMoved := r.NewOffsets[pointer.Target-s.Address]; isMoved {
			for _, offset := range pointer.addendOffsets {
				e.write(offset, encodeRecords(e.Target, word{uint64(s.Address + newOffset)}))
			}
		}
	}
	if err := e.updateSymbols(e.findSection(elf.SHT_SYMTAB).extent, func(moved symbol) symbol {
		if newOffset, isMoved := r.NewOffsets[int64(moved.value)-s.Address]; isMoved && moved.section == uint64(s.Index) {
			moved.value, moved.size = uint64(s.Address+newOffset), 0
		}
		return moved
	}); err != nil {
		return nil, err
	}
	header := &e.sections[s.Index]
	header.address, header.extent = uint64(s.Address+r.Start), extent{uint64(s.Offset + r.Start), uint64(r.End - r.Start)}
	overlay := e.buildOverlay()
	for _, span := range r.Spans {
		span.Offset += s.Offset
		overlay.Spans = append(overlay.Spans, span)
	}
	repacked, err := f.Reopen(overlay, f.Values)
	if err != nil {
		return nil, err
	}
	unmapping, err := repacked.unmapExtents([]extent{{uint64(s.Offset), uint64(r.Start)}, {header.end(), uint64(s.Size - r.End)}})
	return rope.Compose(overlay, unmapping), err
}

// unmapExtents returns the overlay that removes holes from their segments and from the file, or nil if none can be.
func (f *File) unmapExtents(holes []extent) (*rope.Overlay, error) {
	holes = slices.DeleteFunc(holes, func(hole extent) bool { return f.findSplittableSegment(hole) < 0 })
	if len(holes) == 0 {
		return nil, nil
	}
	growth, err := f.reserveProgramHeaders(len(holes))
	if err != nil || growth == nil {
		return nil, err
	}
	grown, err := f.Reopen(growth, f.Values)
	if err != nil {
		return nil, err
	}
	e, err := grown.newEditor()
	if err != nil {
		return nil, err
	}
	for _, hole := range holes {
		e.splitSegment(hole)
	}
	cuts, err := e.cutExtents(holes)
	return rope.Compose(growth, cuts), err
}

// findSplittableSegment returns the index of the only segment that overlaps hole, or -1 if splitting would not shrink the file.
func (f *File) findSplittableSegment(hole extent) int {
	overlaps := func(s segment) bool { return !s.is(elf.PT_NULL) && s.overlaps(hole) }
	i := slices.IndexFunc(f.segments, overlaps)
	if i < 0 || slices.ContainsFunc(f.segments[i+1:], overlaps) {
		return -1
	}
	if s := f.segments[i]; !s.is(elf.PT_LOAD) || !s.contains(hole) || s.memorySize < s.size || hole.size < 2*max(s.align, f.maxPageSize()) {
		return -1
	}
	return i
}

// splitSegment replaces the segment around hole with its non-empty parts on either side, using a PT_NULL header.
func (e *editor) splitSegment(hole extent) {
	i := e.findSplittableSegment(hole)
	if i < 0 {
		return
	}
	before, after := e.segments[i], e.segments[i]
	before.size, before.memorySize = hole.offset-before.offset, hole.offset-before.offset
	skipped := hole.end() - after.offset
	after.extent, after.memorySize = extent{hole.end(), after.size - skipped}, after.memorySize-skipped
	after.address, after.physicalAddress = after.address+skipped, after.physicalAddress+skipped
	parts := slices.DeleteFunc([]segment{before, after}, func(s segment) bool { return s.memorySize == 0 })
	e.segments = append(slices.Replace(e.segments, i, i+1, parts...), segment{})
	for uint64(len(e.segments)) > e.header.segmentCount {
		unused := e.segmentIndex(elf.PT_NULL)
		e.segments = slices.Delete(e.segments, unused, unused+1)
	}
}

// reserveProgramHeaders returns the overlay that grows the program header table in place by at least count PT_NULL
// headers. It returns nil if the data after the table cannot move.
func (f *File) reserveProgramHeaders(count int) (*rope.Overlay, error) {
	findDisplaced := func() ([]table, bool) {
		return f.findDisplacedTables(f.segmentTable(), uint64(count)*f.header.segmentSize)
	}
	displaced, ok := findDisplaced()
	if len(displaced) > 0 && !f.endsInExtensibleSegment() {
		count++ // for the segment that receives the displaced tables
		displaced, ok = findDisplaced()
	}
	e, err := f.newEditor()
	if err != nil || !ok {
		return nil, err
	}
	e.segments = append(e.segments, make([]segment, count)...)
	e.header.segmentCount += uint64(count)
	if i := e.segmentIndex(elf.PT_PHDR); i >= 0 {
		e.segments[i].extent, e.segments[i].memorySize = e.segmentTable(), e.segmentTable().size
	}
	if len(displaced) > 0 {
		if err := e.moveToEnd(displaced); err != nil {
			return nil, err
		}
		e.writeDynamic()
	}
	return e.buildOverlay(), nil
}
