package deflate

import (
	"cmp"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// minPrefetchedSize is the compressed size below which filling the tokenizers' memory costs more than they save.
const minPrefetchedSize = 16 << 20

// sampledSegmentCount is large enough that ordinary machine code, whose density varies, never starts a batch.
const sampledSegmentCount = 8

// batchSlots bounds the memory of all prefetchers together.
var (
	batchSlotCount = int64(min(runtime.GOMAXPROCS(0), maxInflaters) + 2)
	batchSlots     = semaphore.NewWeighted(batchSlotCount)
)

// A prefetcher tokenizes the segments ahead of a decoder in parallel. The decoder uses a block only if it arrives at
// exactly its first bit, so the content never depends on the block search.
type prefetcher struct {
	src                     *io.SectionReader
	batches                 []*batch
	nextOffset, segmentSize int64
	// Batches start only while the latest sample of the stream has about this compressed size, relative to its content.
	minPercentage, maxPercentage int64
	sampleStart                  Block
	isActive                     bool
}

// A batch is the segments of one tokenizer.
type batch struct {
	*tokenizer
	offset int64
	done   sync.WaitGroup
}

// newPrefetcher returns nil for a small stream. It selects the parts that are mostly Huffman-coded literals, as compressed GPU
// code is. Other parts are stored, or cost less in the symbol loop, which also hashes them.
func newPrefetcher(src *io.SectionReader, start Block) *prefetcher {
	if !useAssemblyLoop || src.Size() < minPrefetchedSize {
		return nil
	}
	return &prefetcher{src: src, segmentSize: segmentBytes, minPercentage: 50, maxPercentage: 98, sampleStart: start}
}

func (p *prefetcher) close() {
	for len(p.batches) > 0 {
		p.releaseBatch()
	}
}

// startBatches is called with the decoder's position.
func (p *prefetcher) startBatches(position Block) {
	if sampleSize := (position.Bit - p.sampleStart.Bit) / 8; sampleSize >= sampledSegmentCount*p.segmentSize {
		percentage := sampleSize * 100 / max(position.Offset-p.sampleStart.Offset, 1)
		p.sampleStart, p.isActive = position, p.minPercentage <= percentage && percentage <= p.maxPercentage
	}
	if len(p.batches) == 0 { // the decoder has work until the first batch is done
		p.nextOffset = position.Bit/8 + laneCount*p.segmentSize
	}
	for ; p.isActive && p.nextOffset < p.src.Size() && batchSlots.TryAcquire(1); p.nextOffset += laneCount * p.segmentSize {
		b := &batch{tokenizer: tokenizers.Get().(*tokenizer), offset: p.nextOffset}
		b.done.Go(func() { b.tokenize(p.src, b.offset, p.segmentSize) })
		p.batches = append(p.batches, b)
	}
}

func (p *prefetcher) releaseBatch() {
	p.batches[0].done.Wait()
	p.batches[0].release()
	p.batches = p.batches[1:]
	batchSlots.Release(1)
}

// findBlock returns the tokenized block that starts at position, or nil. It invalidates the blocks before that.
func (p *prefetcher) findBlock(position Block) *tokenizedBlock {
	offset := position.Bit / 8
	for len(p.batches) > 0 && offset >= p.batches[0].offset+laneCount*p.segmentSize {
		p.releaseBatch()
	}
	if p.startBatches(position); len(p.batches) == 0 || offset < p.batches[0].offset {
		return nil
	}
	b := p.batches[0]
	b.done.Wait()
	blocks := b.lanes[(offset-b.offset)/p.segmentSize].blocks
	index, found := slices.BinarySearchFunc(blocks, position.Bit, func(block tokenizedBlock, bit int64) int { return cmp.Compare(block.startBit, bit) })
	if !found {
		return nil
	}
	return &blocks[index]
}
