package deflate

import (
	"hash"
	"io"
	"math"
	"unsafe"

	"rules_rewheel/tools/internal/base/sha256pair"
)

// inlineHash is a SHA-256 that the assembly loop advances over the content that it has decoded. The symbol loop
// leaves the vector units idle and waits for its lookups, so that costs a third of hashing separately.
type inlineHash struct {
	state sha256pair.State // its Words are at offset 0
	next  uintptr          // the address of the next block, or hashNothing
}

const hashNothing = math.MaxUint

// A HashingSink computes the SHA-256 of the content that it receives.
type HashingSink interface {
	io.Writer
	// GetInlineHash returns the hash, or nil to receive the rest of the content through Write, on a second goroutine.
	GetInlineHash() hash.Hash
	// WriteHashed is Write for data whose first hashedCount bytes are already in the hash.
	WriteHashed(data []byte, hashedCount int) error
}

// writeHashed decodes into sink for as long as it offers its hash.
func (d *decoder) writeHashed(sink HashingSink) error {
	out := newBuffer()
	defer out.release()
	for h := sink.GetInlineHash(); h != nil && d.state != finished; h = sink.GetInlineHash() {
		data, hashedCount, err := d.decodeAndHashChunk(out, h)
		if err != nil {
			return err
		}
		if err := sink.WriteHashed(data, hashedCount); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeAndHashChunk(out *buffer, h hash.Hash) (data []byte, hashedCount int, err error) {
	// The hash's partial block is the end of the window, which precedes the chunk.
	pendingCount := d.hash.state.Load(h)
	start := uintptr(unsafe.Pointer(&out[windowSize-pendingCount]))
	if sha256pair.IsAccelerated() {
		d.hash.next = start
	}
	data, err = d.decodeChunk(out, chunkSize)
	if d.hash.next != hashNothing && d.hash.next > start {
		d.hash.state.Store(h, int(d.hash.next-start))
		hashedCount = int(d.hash.next-start) - pendingCount
	}
	d.hash.next = hashNothing
	return data, hashedCount, err
}
