package fatbin

import (
	"encoding/binary"
	"slices"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/native/elffile"
)

// prunedContainer is a container with the entries to remove, and its new position.
type prunedContainer struct {
	Container
	removed            []Entry
	newOffset, newSize int64
	align              int64
	isPinned           bool
}

// Prune returns the repacking that keeps the code for gpus, and false if nothing can be removed. A container moves only if
// isMovable accepts it. The others keep their offsets, and their old ranges stay mapped, since code may know their sizes.
func Prune(containers []Container, gpus []int, sectionAlign int64, isMovable func(Container) bool) (elffile.Repacking, bool) {
	pruned := make([]prunedContainer, len(containers))
	for i, c := range containers {
		p := prunedContainer{Container: c, removed: c.ListRemovableEntries(gpus), newOffset: c.Offset, isPinned: c.UnknownLayout != "" || !isMovable(c)}
		p.newSize = c.Size - SumSizes(p.removed)
		alignBits := c.Offset | max(sectionAlign, minAlign)
		p.align = max(alignBits&-alignBits, minAlign)
		pruned[i] = p
	}
	if !slices.ContainsFunc(pruned, func(p prunedContainer) bool { return p.newSize < p.Size }) {
		return elffile.Repacking{}, false
	}
	assignOffsets(pruned)

	r := elffile.Repacking{Start: pruned[0].newOffset, NewOffsets: map[int64]int64{}}
	var oldEnd, newEnd int64 // of the previous container
	for _, p := range pruned {
		r.Spans = append(r.Spans, rope.Span{Offset: oldEnd, DeletedCount: p.Offset - oldEnd, ZeroCount: p.newOffset - newEnd})
		r.Spans = append(r.Spans, p.listDeletions()...)
		oldEnd, newEnd = p.Offset+p.Size, p.newOffset+p.newSize
		if r.End = max(r.End, newEnd); p.isPinned {
			r.End = oldEnd
		} else {
			r.NewOffsets[p.Offset] = p.newOffset
		}
	}
	r.Spans = append(r.Spans, rope.Span{Offset: oldEnd, ZeroCount: oldEnd - newEnd})
	return r, true
}

// assignOffsets packs the containers, in order, on both sides of the first pinned one, or else at the section's start.
// The section stays contiguous, and the free space is at its ends.
func assignOffsets(pruned []prunedContainer) {
	anchor := max(slices.IndexFunc(pruned, func(p prunedContainer) bool { return p.isPinned }), 0)
	for i := anchor - 1; i >= 0; i-- {
		pruned[i].newOffset = (pruned[i+1].newOffset - pruned[i].newSize) &^ (pruned[i].align - 1)
	}
	for i := anchor + 1; i < len(pruned); i++ {
		if p, previous := &pruned[i], pruned[i-1]; !p.isPinned {
			p.newOffset = (previous.newOffset + previous.newSize + p.align - 1) &^ (p.align - 1)
		}
	}
}

// listDeletions returns the spans that delete the removed entries, and update the container's size.
func (p prunedContainer) listDeletions() []rope.Span {
	if p.newSize == p.Size {
		return nil
	}
	spans := []rope.Span{{Offset: p.Offset + containerSizeOffset, Data: binary.LittleEndian.AppendUint64(nil, uint64(p.newSize-containerHeaderSize))}}
	for _, entry := range p.removed {
		spans = append(spans, rope.Span{Offset: entry.Offset, DeletedCount: entry.Size})
	}
	return spans
}

// SumSizes returns the total size of entries.
func SumSizes(entries []Entry) (size int64) {
	for _, entry := range entries {
		size += entry.Size
	}
	return size
}
