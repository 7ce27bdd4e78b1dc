// Package deflate reads, writes and edits raw DEFLATE streams (RFC 1951) in bounded memory.
//
// The decoder is custom, because inflation dominates wheel validation and because Splice needs block boundaries.
// The encoder is klauspost/compress, called so that its output depends only on the content.
package deflate

import (
	"bytes"
	"io"
	"slices"
)

const (
	// pipelineSize is the content size above which a second goroutine saves more than its scheduling overhead.
	pipelineSize  = 8 * chunkSize
	pipelineDepth = 16 // chunks
)

// Inflate decodes all of src and writes the content to sink, in order. Content that is not size bytes long, and
// input after the final block, are errors. A positive spacing requests an Index with checkpoints about that far apart.
// It hashes the content while decoding if sink is a HashingSink.
func Inflate(src *io.SectionReader, size, spacing int64, sink io.Writer) (Index, error) {
	d := newDecoder(src, Checkpoint{}, streamEnd(size))
	defer d.release()
	if spacing > 0 {
		d.indexer = newIndexer(size, spacing)
	}
	d.prefetcher = newPrefetcher(src, Block{})
	if hashingSink, ok := sink.(HashingSink); ok {
		if err := d.writeHashed(hashingSink); err != nil {
			return Index{}, err
		}
	}
	var err error
	if size-d.offset >= pipelineSize {
		err = writeInOrder(sink, 1, pipelineDepth, slices.Values([]job{d.emitAll}))
	} else {
		err = d.writeAll(sink)
	}
	if err != nil || d.indexer == nil {
		return Index{}, err
	}
	d.indexer.index.End = d.bitOffset()
	return d.indexer.index, nil
}

// InflateTo is Inflate for content that fills dst exactly. The Index has no checkpoints.
func InflateTo(dst []byte, src *io.SectionReader) (Index, error) {
	size := int64(len(dst))
	return Inflate(src, size, size+1, bytes.NewBuffer(dst[:0]))
}

// Head returns the first n bytes of the content, or all of it if it is shorter. It reads only a prefix of src.
func Head(src *io.SectionReader, size int64, n int) ([]byte, error) {
	head := make([]byte, 0, min(int64(n), size))
	d := newDecoder(src, Checkpoint{}, streamEnd(size))
	defer d.release()
	d.readSize = min(inputSize, 2*lookahead+cap(head))
	scratch := newBuffer()
	defer scratch.release()
	for len(head) < cap(head) {
		missing := cap(head) - len(head)
		data, err := d.decodeChunk(scratch, min(missing, chunkSize))
		if err != nil {
			return nil, err
		}
		head = append(head, data[:min(missing, len(data))]...)
	}
	return head, nil
}

// EstimateSize extrapolates the content size from the compression ratio at the start of src.
func EstimateSize(src *io.SectionReader, size int64) (int64, error) {
	const sampleSize = 16 << 10
	d := newDecoder(src, Checkpoint{}, streamEnd(size))
	defer d.release()
	d.readSize = sampleSize
	scratch := newBuffer()
	defer scratch.release()
	if _, err := d.decodeChunk(scratch, sampleSize); err != nil {
		return 0, err
	}
	return src.Size() * 8 * d.offset / d.bitOffset(), nil
}
