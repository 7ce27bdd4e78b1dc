package deflate

import (
	"io"
	"sync"
)

const (
	windowSize = 32 << 10  // the maximum match distance
	chunkSize  = 256 << 10 // fits in L2 cache; also the segment size of Compress, so it affects the output bytes
	// outputSlack exceeds what one iteration of the symbol loop writes, or one window of copyTokens: 32 short matches
	// and one of 258 bytes, in wide stores.
	outputSlack = 1024
)

// A buffer holds a chunk of content at offset windowSize, preceded by its window.
type buffer [windowSize + chunkSize + outputSlack]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) release() { buffers.Put(b) }

// A chunk is a byte slice and its backing buffer, which the consumer releases.
type chunk struct {
	data   []byte
	buffer *buffer
}

func (c chunk) writeAndRelease(dst io.Writer) error {
	defer c.buffer.release()
	_, err := dst.Write(c.data)
	return err
}

// lastWindow returns the suffix of history that a match can reference.
func lastWindow(history []byte) []byte { return history[max(0, len(history)-windowSize):] }
