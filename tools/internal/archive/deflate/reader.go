package deflate

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	maxCachedChunks = 16
	// maxInflaters decoders are faster than any hash or disk. Each may buffer inflaterDepth chunks.
	maxInflaters  = 4
	inflaterDepth = 20
	// maxCursorSkip is how far a cursor decodes although a checkpoint is closer, so that a sparse scan gets a prefetcher.
	maxCursorSkip = 1 << 20
	// A Reader is never closed, so a cursor that holds batchSlots is dropped after this time with no read.
	cursorIdleTimeout = 100 * time.Millisecond
)

// Reader provides random and parallel access to a stream's content. It is safe for concurrent use.
type Reader struct {
	src         *io.SectionReader
	size        int64
	checkpoints []Checkpoint
	err         error

	mu        sync.Mutex
	cursor    *decoder // positioned after the last read, so that sequential reads decode nothing twice
	idleTimer *time.Timer
	cache     []cachedChunk // most recently used first
	// indexer is set if checkpoints are collected while reading.
	indexer *indexer
}

type cachedChunk struct {
	chunk
	offset int64
}

// NewReader reads the content of src, which is size bytes long, starting from the checkpoints of index, if any.
func NewReader(src *io.SectionReader, size int64, index Index) *Reader {
	checkpoints := append([]Checkpoint{{}}, index.Checkpoints...)
	return &Reader{src: src, size: size, checkpoints: checkpoints, err: index.checkCheckpoints(src, size)}
}

// NewLazyReader is for a stream that has no index. It decodes on demand, and keeps checkpoints about spacing apart.
func NewLazyReader(src *io.SectionReader, size, spacing int64) io.ReaderAt {
	r := NewReader(src, size, Index{})
	r.indexer = newIndexer(size, spacing)
	r.indexer.index.Checkpoints = r.checkpoints
	return r
}

// ReadAt implements io.ReaderAt. It trusts the checkpoints; only WriteTo verifies them.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	if offset < 0 {
		return 0, fmt.Errorf("read at negative offset %d", offset)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n := 0
	for n < len(p) {
		position := offset + int64(n)
		if position >= r.size {
			return n, io.EOF
		}
		c, err := r.chunkAt(position)
		if err != nil {
			return n, err
		}
		n += copy(p[n:], c.data[position-c.offset:])
	}
	return n, nil
}

func (r *Reader) chunkAt(offset int64) (cachedChunk, error) {
	for i, c := range r.cache {
		if c.offset <= offset && offset < c.offset+int64(len(c.data)) {
			r.cache = slices.Insert(slices.Delete(r.cache, i, i+1), 0, c)
			return c, nil
		}
	}
	if len(r.cache) == maxCachedChunks {
		r.cache[maxCachedChunks-1].buffer.release()
		r.cache = r.cache[:maxCachedChunks-1]
	}
	c, err := r.decodeAt(offset)
	if err == nil {
		r.cache = slices.Insert(r.cache, 0, c)
	}
	return c, err
}

func (r *Reader) decodeAt(offset int64) (cachedChunk, error) {
	if r.idleTimer != nil {
		r.idleTimer.Stop()
	}
	if r.indexer != nil {
		r.checkpoints = r.indexer.index.Checkpoints
	}
	start := r.checkpoints[sort.Search(len(r.checkpoints), func(i int) bool { return r.checkpoints[i].Offset > offset })-1]
	if r.cursor != nil && (r.cursor.offset < min(start.Offset, offset-maxCursorSkip) || r.cursor.offset > offset) {
		r.dropCursor()
	}
	if r.cursor == nil {
		r.cursor = newDecoder(r.src, start, streamEnd(r.size))
		r.cursor.indexer, r.cursor.prefetcher = r.indexer, newPrefetcher(r.src, start.Block)
	}
	out := newBuffer()
	for {
		from := r.cursor.offset
		data, err := r.cursor.decodeChunk(out, chunkSize)
		if err != nil {
			r.dropCursor()
			return cachedChunk{}, err
		}
		if r.cursor.offset > offset {
			r.startIdleTimer()
			return cachedChunk{chunk{data, out}, from}, nil
		}
	}
}

func (r *Reader) startIdleTimer() {
	if cursor := r.cursor; cursor.prefetcher != nil && len(cursor.prefetcher.batches) > 0 {
		r.idleTimer = time.AfterFunc(cursorIdleTimeout, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.cursor == cursor {
				r.dropCursor()
			}
		})
	}
}

func (r *Reader) dropCursor() {
	r.cursor.release()
	r.cursor = nil
}

// WriteTo writes the whole content to dst, decoding the segments between checkpoints in parallel. Each segment must end
// in the exact state of the next checkpoint, so with any index the result is either Inflate's or an error.
func (r *Reader) WriteTo(dst io.Writer) (int64, error) {
	if r.err != nil {
		return 0, r.err
	}
	counted := &countingWriter{dst: dst}
	if len(r.checkpoints) == 1 {
		_, err := Inflate(r.src, r.size, 0, counted)
		return counted.written, err
	}
	workers := min(runtime.GOMAXPROCS(0)+1, maxInflaters)
	err := writeInOrder(counted, workers, inflaterDepth, func(yield func(job) bool) {
		for i := range r.checkpoints {
			if !yield(func(emit func(chunk) error) error { return r.emitSegment(i, emit) }) {
				return
			}
		}
	})
	return counted.written, err
}

func (r *Reader) emitSegment(i int, emit func(chunk) error) error {
	last, until := i == len(r.checkpoints)-1, streamEnd(r.size)
	if !last {
		until = r.checkpoints[i+1].Block
	}
	d := newDecoder(r.src, r.checkpoints[i], until)
	defer d.release()
	if err := d.emitAll(emit); err != nil {
		return err
	}
	if !last && !bytes.Equal(d.window, r.checkpoints[i+1].Window) {
		return errIndexMismatch
	}
	return nil
}

type countingWriter struct {
	dst     io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.dst.Write(p)
	w.written += int64(n)
	return n, err
}
