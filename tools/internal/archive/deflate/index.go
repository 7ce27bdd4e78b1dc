package deflate

import (
	"bytes"
	"errors"
	"io"
)

// Block is the start position of a block: Bit in the stream, and Offset in the content.
type Block struct{ Bit, Offset int64 }

// Checkpoint is a block from which decoding can start, given the content before it.
type Checkpoint struct {
	Block
	Window []byte
}

// Index lists the block boundaries and checkpoints of a stream. It is plain data, so that it can be serialized.
type Index struct {
	// Blocks holds the first block, the final block, and others at least minBlockGap apart.
	// It depends only on the stream.
	Blocks      []Block
	Checkpoints []Checkpoint // the start of the stream needs none
	End         int64        // the bit after the final block
}

// These limits keep the Index of any stream under 18 MiB.
const (
	minBlockGap    = 4 << 10
	maxBlocks      = 1 << 16
	maxCheckpoints = 1 << 9
)

var errIndexMismatch = errors.New("the block index does not match the compressed data")

type indexer struct {
	index                     Index
	blockGap, checkpointGap   int64
	nextBlock, nextCheckpoint int64
}

func newIndexer(size, spacing int64) *indexer {
	spacing = max(spacing, size/maxCheckpoints)
	return &indexer{blockGap: max(minBlockGap, size/maxBlocks), checkpointGap: spacing, nextCheckpoint: spacing}
}

// add is called for every block, with the preceding content. A nil indexer ignores it.
func (x *indexer) add(block Block, final bool, history []byte) {
	if x == nil {
		return
	}
	if block.Offset >= x.nextBlock || final {
		x.index.Blocks = append(x.index.Blocks, block)
		x.nextBlock = block.Offset + x.blockGap
	}
	if block.Offset >= x.nextCheckpoint {
		x.index.Checkpoints = append(x.index.Checkpoints, Checkpoint{block, bytes.Clone(lastWindow(history))})
		x.nextCheckpoint = block.Offset + x.checkpointGap
	}
}

// follows reports whether b could be a later block than previous in src.
func (b Block) follows(previous Block, src *io.SectionReader, size int64) bool {
	return previous.Bit < b.Bit && b.Bit/8 < src.Size() && previous.Offset <= b.Offset && b.Offset <= size
}

// checkBlocks rejects Blocks and End that are impossible for a stream of this length.
func (x Index) checkBlocks(src *io.SectionReader, size int64) error {
	if len(x.Blocks) == 0 || x.Blocks[0] != (Block{}) || (x.End+7)/8 != src.Size() || x.End <= x.Blocks[len(x.Blocks)-1].Bit {
		return errIndexMismatch
	}
	for i, block := range x.Blocks[1:] {
		if !block.follows(x.Blocks[i], src, size) {
			return errIndexMismatch
		}
	}
	return nil
}

// checkCheckpoints rejects Checkpoints that are impossible for a stream of this length.
func (x Index) checkCheckpoints(src *io.SectionReader, size int64) error {
	var previous Block
	for _, c := range x.Checkpoints {
		if !c.follows(previous, src, size) || int64(len(c.Window)) != min(c.Offset, windowSize) {
			return errIndexMismatch
		}
		previous = c.Block
	}
	return nil
}
