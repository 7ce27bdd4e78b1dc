package deflate

import (
	"fmt"
	"io"
	"math"
	"sync"
)

// A decoder decodes consecutive blocks into chunks of content.
type decoder struct {
	decoderState
	bounds     bounds
	hash       inlineHash
	tables     tables
	windowData [windowSize]byte
	blockParser
}

// decoderState is the part of a pooled decoder that is reset for each use.
type decoderState struct {
	offset     int64  // in the content
	window     []byte // the content just before offset
	until      Block  // where decoding must end
	indexer    *indexer
	prefetcher *prefetcher
	tokenized  *tokenizedBlock
}

// afterFinalBlock is a sentinel for the Bit of a stream's end, which is unknown until it is reached.
const afterFinalBlock = math.MaxInt64

func streamEnd(size int64) Block { return Block{Bit: afterFinalBlock, Offset: size} }

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(src *io.SectionReader, from Checkpoint, until Block) *decoder {
	d := decoders.Get().(*decoder)
	d.decoderState = decoderState{offset: from.Offset, window: from.Window, until: until}
	d.state, d.final, d.hash.next = betweenBlocks, false, hashNothing
	d.seek(src, from.Bit)
	return d
}

func (d *decoder) release() {
	if d.prefetcher != nil {
		d.prefetcher.close()
	}
	d.decoderState, d.src = decoderState{}, nil
	decoders.Put(d)
}

// writeAll decodes the rest into sink.
func (d *decoder) writeAll(sink io.Writer) error {
	return d.emitAll(func(c chunk) error { return c.writeAndRelease(sink) })
}

// emitAll is the job that decodes the rest.
func (d *decoder) emitAll(emit func(chunk) error) error {
	for d.state != finished {
		out := newBuffer()
		data, err := d.decodeChunk(out, chunkSize)
		if err != nil {
			return err
		}
		if err := emit(chunk{data, out}); err != nil {
			return err
		}
	}
	return nil
}

// decodeChunk decodes into out until it has minSize bytes (at most chunkSize) or the stream ends. It may overshoot by a few symbols.
func (d *decoder) decodeChunk(out *buffer, minSize int) ([]byte, error) {
	oldest := windowSize - len(d.window)
	copy(out[oldest:], d.window)
	// One byte beyond the expected end is enough to detect excess content.
	limit := windowSize + int(min(int64(minSize)-1, d.until.Offset-d.offset)) + 1
	end := windowSize
	for end < limit && d.state != finished {
		newEnd, err := d.decodeStep(out, oldest, end, limit)
		if err != nil {
			return nil, err
		}
		if d.isOverrun() {
			return nil, errTruncated
		}
		d.offset += int64(newEnd - end)
		end = newEnd
	}
	d.window = append(d.windowData[:0], lastWindow(out[oldest:end])...)
	return out[windowSize:end], d.checkEnd()
}

// decodeStep reads a header or part of a block. The content so far is out[oldest:end]; it returns the new end.
func (d *decoder) decodeStep(out *buffer, oldest, end, limit int) (int, error) {
	if d.state == inTokenizedBlock {
		return d.replayTokens(out, oldest, end, limit)
	}
	if err := d.refill(); err != nil {
		return end, err
	}
	switch d.state {
	case inCodedBlock:
		return d.decodeSymbols(out, oldest, end, limit)
	case inStoredBlock:
		return end + d.copyStored(out[end:limit]), nil
	}
	block := Block{Bit: d.bitOffset(), Offset: d.offset}
	if d.final || block.Bit >= d.until.Bit {
		d.state = finished
		return end, nil
	}
	if d.startTokenizedBlock(block, out[oldest:end]) {
		return end, nil
	}
	if err := d.readHeader(); err != nil {
		return end, err
	}
	if d.state == inCodedBlock {
		d.tables.build(&d.codes)
	}
	d.indexer.add(block, d.final, out[oldest:end])
	return end, nil
}

func (d *decoder) copyStored(out []byte) int {
	// With no input left, this consumes a padding byte, which isOverrun detects.
	available := d.data[d.position/8 : max(d.filled, d.position/8+1)]
	n := copy(out[:min(len(out), d.storedRemaining)], available)
	d.position += n * 8
	d.storedRemaining -= n
	if d.storedRemaining == 0 {
		d.state = betweenBlocks
	}
	return n
}

// checkEnd validates the current position against d.until.
func (d *decoder) checkEnd() error {
	unused := d.src.Size() - (d.bitOffset()+7)/8
	switch {
	case d.state != finished && d.offset <= d.until.Offset:
		return nil
	case d.until.Bit != afterFinalBlock:
		if d.final || d.until != (Block{Bit: d.bitOffset(), Offset: d.offset}) {
			return errIndexMismatch
		}
	case d.offset > d.until.Offset:
		return fmt.Errorf("the data expands beyond its declared size of %d bytes", d.until.Offset)
	case d.offset < d.until.Offset:
		return fmt.Errorf("the data expands to %d bytes, not its declared size of %d", d.offset, d.until.Offset)
	case unused > 0:
		return fmt.Errorf("%d unused bytes follow the compressed data", unused)
	}
	return nil
}
