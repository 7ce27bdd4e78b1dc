package deflate

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sort"
)

// Span is a range of the old content. Its replacement is Growth bytes longer, or shorter if Growth is negative.
type Span struct{ Offset, Length, Growth int64 }

// Output receives a spliced stream.
type Output interface {
	io.Writer
	// CopyOriginal appends a byte range of the original stream.
	CopyOriginal(offset, length int64) error
}

// Splice writes a stream for content, which is size bytes long and differs from the content of src only within changed
// and by appended bytes. It copies every block of src that neither contains nor can reference a changed byte.
func Splice(out Output, src *io.SectionReader, oldSize int64, index Index, content io.ReaderAt, size int64, changed []Span) error {
	appendOffset := oldSize // in content
	for _, span := range changed {
		if span.Offset < 0 || span.Length < max(0, -span.Growth) || span.Length > max(oldSize, size)-span.Offset {
			return fmt.Errorf("cannot splice %d bytes at offset %d into content of %d bytes", span.Length, span.Offset, size)
		}
		if span.Offset < oldSize {
			appendOffset += span.Growth
		}
	}
	if size < appendOffset {
		return fmt.Errorf("cannot splice: content would shrink from %d to %d bytes", appendOffset, size)
	}
	if err := index.checkBlocks(src, oldSize); err != nil {
		return err
	}
	s := splicer{out: out, src: src, content: content}
	nextBit := int64(0) // the first bit of src that has not been written
	shift := int64(0)   // the offset in content of the block at nextBit, minus its old offset
	for _, stale := range findStaleRanges(index.Blocks, oldSize, changed) {
		if stale.blockRange == (blockRange{until: streamEnd(oldSize)}) {
			return s.encode(0, size, true)
		}
		if err := s.verifyEnds(stale.blockRange, index.Blocks[stale.firstIndex+1:stale.untilIndex]); err != nil {
			return err
		}
		s.copyRange(nextBit, stale.from.Bit)
		start := stale.from.Offset + shift
		if stale.until.Bit == afterFinalBlock {
			return s.encode(start, size, true)
		}
		shift += stale.growth
		if err := s.encode(start, stale.until.Offset+shift, false); err != nil {
			return err
		}
		nextBit = stale.until.Bit
	}
	if size == appendOffset {
		s.copyRange(nextBit, src.Size()*8)
		return s.flush()
	}

	// Copy the final block with its BFINAL bit cleared.
	final := index.Blocks[len(index.Blocks)-1]
	if end, err := s.verifyRange(blockRange{final, streamEnd(oldSize)}); err != nil {
		return err
	} else if end != index.End || !s.isFinal(final) {
		return cmp.Or(s.err, errIndexMismatch)
	}
	s.copyRange(nextBit, final.Bit)
	s.padToBitPosition(final.Bit % 8)
	s.putBits(0, 1)
	s.copyRange(final.Bit+1, index.End)
	return s.encode(appendOffset, size, true)
}

// A blockRange is a sequence of consecutive blocks.
type blockRange struct{ from, until Block }

// A staleRange must be encoded again. Its new content is growth bytes longer.
type staleRange struct {
	blockRange
	growth                 int64
	firstIndex, untilIndex int // of from and until in Index.Blocks
}

// findStaleRanges returns, in order, the blocks that hold a changed byte or start within a window after one.
func findStaleRanges(blocks []Block, size int64, changed []Span) []staleRange {
	findBlockFrom := func(offset int64) int {
		return sort.Search(len(blocks), func(i int) bool { return blocks[i].Offset >= offset })
	}
	var ranges []staleRange
	for _, span := range slices.SortedFunc(slices.Values(changed), func(a, b Span) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if span.Length == 0 && span.Growth == 0 || span.Offset >= size {
			continue
		}
		firstIndex, untilIndex := findBlockFrom(span.Offset+1)-1, findBlockFrom(span.Offset+span.Length+windowSize)
		if len(ranges) == 0 || ranges[len(ranges)-1].untilIndex < firstIndex {
			ranges = append(ranges, staleRange{from: blocks[firstIndex], firstIndex: firstIndex})
		}
		stale := &ranges[len(ranges)-1]
		stale.growth, stale.untilIndex, stale.until = stale.growth+span.Growth, max(stale.untilIndex, untilIndex), streamEnd(size)
		if stale.untilIndex < len(blocks) {
			stale.until = blocks[stale.untilIndex]
		}
	}
	return ranges
}

type splicer struct {
	bitWriter
	content io.ReaderAt
}

// zeroWindow is a placeholder for a window whose content is unknown or irrelevant.
var zeroWindow [windowSize]byte

// verifyEnds decodes the first and the last block of r, given its inner boundaries, so that a corrupt index cannot silently
// produce a corrupt stream. The blocks between them do not affect the result, and a deletion can cover most of a stream.
func (s *splicer) verifyEnds(r blockRange, inner []Block) error {
	if len(inner) > 0 {
		if _, err := s.verifyRange(blockRange{r.from, inner[0]}); err != nil {
			return err
		}
		r.from = inner[len(inner)-1]
	}
	_, err := s.verifyRange(r)
	return err
}

// verifyRange decodes r, and returns the bit at which it ends.
func (s *splicer) verifyRange(r blockRange) (int64, error) {
	d := newDecoder(s.src, Checkpoint{r.from, zeroWindow[:min(r.from.Offset, windowSize)]}, r.until)
	defer d.release()
	err := d.writeAll(io.Discard)
	return d.bitOffset(), err
}

func (s *splicer) isFinal(block Block) bool { return s.byteAt(block.Bit/8)>>(block.Bit%8)&1 == 1 }

// encode writes new blocks for the content from start to end.
func (s *splicer) encode(start, end int64, final bool) error {
	s.alignToByte()
	if err := s.flush(); err != nil {
		return err
	}
	scratch := newBuffer()
	defer scratch.release()
	history := scratch[:min(start, windowSize)]
	if err := readFullAt(s.content, history, start-int64(len(history))); err != nil {
		return err
	}
	section := io.NewSectionReader(s.content, start, end-start)
	if err := compress(s.out, section, history, final); err != nil {
		return err
	}
	if read, _ := section.Seek(0, io.SeekCurrent); read < section.Size() {
		return fmt.Errorf("the content to splice ends after %d bytes, expected at least %d", start+read, end)
	}
	return nil
}
