package deflate

import (
	"cmp"
	"io"
	"runtime"
	"slices"

	"rules_rewheel/tools/internal/base/parallel"
)

const (
	// warmupBytes is how far before a read decoding starts. After that distance, bytes copied from the zero window
	// are rare, and in tables, which are mostly zeros, they are correct anyway.
	warmupBytes = 1 << 20
	// minSegmentBytes is the compressed size that takes much longer to decode than the search for its first block.
	minSegmentBytes = 2 << 20
)

// SpeculativeReader reads near both ends of a stream without decoding the middle. In the second half it starts
// at a block found by searching, with a zero window, so any byte read from there may be incorrect.
type SpeculativeReader struct {
	src    *io.SectionReader
	size   int64
	reader *Reader
	// earliest is the block from which the rest has been decoded.
	earliest Block
}

// NewSpeculativeReader reads the content of src, which is size bytes long.
func NewSpeculativeReader(src *io.SectionReader, size int64) *SpeculativeReader {
	return &SpeculativeReader{src: src, size: size, reader: NewReader(src, size, Index{}), earliest: streamEnd(size)}
}

// ReadAt implements io.ReaderAt, but is not safe for concurrent use.
func (r *SpeculativeReader) ReadAt(p []byte, offset int64) (int, error) {
	for offset > r.size/2 && offset-warmupBytes < r.earliest.Offset {
		if err := r.extendBackward(r.earliest.Offset - offset + warmupBytes); err != nil {
			return 0, err
		}
	}
	return r.reader.ReadAt(p, offset)
}

// extendBackward moves earliest back by about half of missing bytes or more; their compression ratio is unknown.
// It decodes the range as several segments in parallel.
func (r *SpeculativeReader) extendBackward(missing int64) error {
	end := min(r.earliest.Bit/8, r.src.Size())
	fraction := float64(missing) / float64(r.earliest.Offset)
	length := max(int64(fraction*float64(end))/2, 2*blockSearchBytes)
	segmentCount := min(1+length/minSegmentBytes, int64(runtime.GOMAXPROCS(0)), maxInflaters)
	var segments []blockRange // last first
	for i, until := int64(1), r.earliest; i <= segmentCount; i++ {
		bit, err := findBlock(r.src, end-length*i/segmentCount)
		if err != nil {
			return err
		}
		// Offsets are relative to an arbitrary origin until the decoded length is known.
		segments = append(segments, blockRange{Block{bit, windowSize}, until})
		until.Bit = bit
	}
	decoded, errs := parallel.Map(len(segments), segments, r.indexSegment)
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for _, found := range decoded {
		for i := range found {
			found[i].Offset += r.earliest.Offset
		}
		if found[0].Offset < windowSize {
			return errNoSyncPoint
		}
		retained := slices.DeleteFunc(r.reader.checkpoints, func(c Checkpoint) bool { return c.Offset < r.earliest.Offset+warmupBytes })
		r.earliest = found[0].Block
		r.reader = NewReader(r.src, r.size, Index{Checkpoints: append(found, retained...)})
	}
	return nil
}

// indexSegment returns the checkpoints of a segment, with offsets relative to its end.
func (r *SpeculativeReader) indexSegment(segment blockRange) ([]Checkpoint, error) {
	d := newDecoder(r.src, Checkpoint{segment.from, zeroWindow[:]}, segment.until)
	defer d.release()
	d.indexer = newIndexer(r.size, chunkSize)
	d.indexer.nextCheckpoint = 0
	_ = d.writeAll(io.Discard) // the end offset check fails, since offsets are relative
	checkpoints := d.indexer.index.Checkpoints
	if d.state != finished || len(checkpoints) == 0 || min(segment.until.Bit/8, r.src.Size()-1) > d.bitOffset()/8 {
		return nil, errNoSyncPoint
	}
	for i := range checkpoints {
		checkpoints[i].Offset -= d.offset
	}
	return checkpoints, nil
}
