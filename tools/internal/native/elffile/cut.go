package elffile

import (
	"cmp"
	"debug/elf"
	"math/bits"
	"slices"
	"sort"

	"rules_rewheel/tools/internal/archive/rope"
)

// usedExtent is a part of the file that may move only by a multiple of align.
type usedExtent struct {
	extent
	align uint64
}

// listUsedExtents returns what the headers describe, sorted by offset. Each align also covers all later extents.
func (f *File) listUsedExtents() ([]usedExtent, error) {
	used := []usedExtent{{extent{0, f.header.size}, 1}, {f.segmentTable(), f.wordSize()}, {f.sectionTable(), f.wordSize()}}
	for _, s := range f.segments {
		if s.is(elf.PT_LOAD) {
			used = append(used, usedExtent{s.extent, max(s.align, f.maxPageSize())})
		} else if s.size > 0 && !s.is(elf.PT_NULL) && !s.is(elf.PT_GNU_RELRO) { // loaders use only the address of the latter
			used = append(used, usedExtent{s.extent, 1})
		}
	}
	for _, s := range f.sections {
		if s.occupiesFile() && s.size > 0 {
			used = append(used, usedExtent{s.extent, 1 << bits.TrailingZeros64(max(s.align, 1)|f.maxPageSize())})
		}
	}
	slices.SortFunc(used, func(a, b usedExtent) int { return cmp.Compare(a.offset, b.offset) })
	align := uint64(1)
	for i, u := range slices.Backward(used) {
		if err := f.checkBounds("a section or segment", u.extent); err != nil && u.size > 0 {
			return nil, err
		}
		align = max(align, u.align)
		used[i].align = align
	}
	return used, nil
}

// planCuts returns the spans that delete the freed extents, except those that a header still describes. What alignment
// does not allow to delete becomes zeros.
func (f *File) planCuts(freed []extent) ([]rope.Span, error) {
	if err := f.checkLoadSegments(); err != nil {
		return nil, err
	}
	used, err := f.listUsedExtents()
	if err != nil {
		return nil, err
	}
	freed = slices.SortedFunc(slices.Values(freed), func(a, b extent) int { return cmp.Compare(a.offset, b.offset) })
	var cuts []rope.Span
	var gapStart uint64
	for _, next := range append(used, usedExtent{extent{f.size, 0}, 1}) {
		start, end := next.offset, uint64(0)
		for ; len(freed) > 0 && freed[0].offset < next.offset; freed = freed[1:] {
			if e := freed[0]; e.size > 0 && e.offset >= gapStart && e.size <= min(next.offset, f.size)-min(e.offset, f.size) {
				start, end = min(start, e.offset), max(end, e.end())
			}
		}
		if start < end {
			cuts = append(cuts, rope.Span{Offset: int64(start), DeletedCount: int64(end - start), ZeroCount: int64((end - start) % next.align)})
		}
		gapStart = max(gapStart, next.end())
	}
	return cuts, nil
}

// cutExtents returns the overlay that applies e's changes and deletes the freed extents. No address changes.
func (e *editor) cutExtents(freed []extent) (*rope.Overlay, error) {
	cuts, err := e.planCuts(freed)
	if err != nil {
		return nil, err
	}
	shifts := make([]uint64, len(cuts)+1) // shifts[n] is the effect of the first n cuts
	for i, cut := range cuts {
		shifts[i+1] = shifts[i] + uint64(cut.DeletedCount-cut.ZeroCount)
	}
	translate := func(offset *uint64) {
		n := sort.Search(len(cuts), func(i int) bool { return uint64(cuts[i].Offset+cuts[i].DeletedCount) > *offset })
		if n < len(cuts) {
			*offset = min(*offset, uint64(cuts[n].Offset)) // only an empty extent can start inside a cut
		}
		*offset -= shifts[n]
	}
	for i := range e.segments {
		translate(&e.segments[i].offset)
	}
	for i := range e.sections {
		translate(&e.sections[i].offset)
	}
	translate(&e.header.segmentsOffset)
	translate(&e.header.sectionsOffset)
	e.write(elf.EI_NIDENT, encodeRecords(e.Target, e.header))
	e.write(e.old.header.segmentsOffset, encodeRecords(e.Target, e.segments...))
	e.write(e.old.header.sectionsOffset, encodeRecords(e.Target, e.sections...))
	return &rope.Overlay{Spans: append(e.writes.mergeSpans(), cuts...)}, nil
}

// Size returns the file's size in bytes.
func (f *File) Size() int64 { return int64(f.size) }
