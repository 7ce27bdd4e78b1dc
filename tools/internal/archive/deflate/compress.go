package deflate

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
)

const (
	compressionLevel = 6
	maxEncoders      = 16 // each needs about 1.5 MiB
)

// Compress writes all of src to dst as one stream. The output depends only on the content: fixed-size segments are
// encoded in parallel, each with the preceding window as its dictionary.
func Compress(dst io.Writer, src io.Reader) error { return compress(dst, src, nil, true) }

// compress writes blocks that start and end at a byte boundary, for content that follows history.
func compress(dst io.Writer, src io.Reader, history []byte, final bool) error {
	if err := checkEncoder(); err != nil {
		return err
	}
	p := readSegment(src, history)
	if p.last {
		return p.newEncodeJob(final)(func(c chunk) error { return c.writeAndRelease(dst) })
	}
	return writeInOrder(dst, min(runtime.GOMAXPROCS(0)+1, maxEncoders), 1, func(yield func(job) bool) {
		for !p.last {
			// The job releases its segment, so the next segment must copy its window first.
			next := readSegment(src, p.data)
			if !yield(p.newEncodeJob(false)) {
				return
			}
			p = next
		}
		yield(p.newEncodeJob(final))
	})
}

// A segment is the input of one encode job.
type segment struct {
	chunk
	window []byte
	last   bool
	err    error
}

func readSegment(src io.Reader, history []byte) segment {
	in := newBuffer()
	p := segment{window: append(in[:0], lastWindow(history)...)}
	// io.ReadFull cannot distinguish the end of src from a src that fails with io.ErrUnexpectedEOF.
	n := 0
	for n < chunkSize && p.err == nil {
		var count int
		count, p.err = src.Read(in[windowSize+n : windowSize+chunkSize])
		n += count
	}
	p.chunk = chunk{in[windowSize:][:n], in}
	if errors.Is(p.err, io.EOF) {
		p.err = nil
	}
	// A full segment is never the last, whether or not src returns io.EOF with the data.
	p.last = n < chunkSize || p.err != nil
	return p
}

func (p segment) newEncodeJob(final bool) job {
	return func(emit func(chunk) error) error {
		defer p.buffer.release()
		if p.err != nil {
			return p.err
		}
		out := newBuffer()
		encoded := bytes.NewBuffer(out[:0])
		if err := encode(encoded, p.window, p.data, final); err != nil {
			return err
		}
		return emit(chunk{encoded.Bytes(), out})
	}
}

var encoders = sync.Pool{New: func() any {
	encoder, _ := flate.NewWriter(nil, compressionLevel) // fails only for an invalid level
	return encoder
}}

func encode(dst io.Writer, window, data []byte, final bool) error {
	encoder := encoders.Get().(*flate.Writer)
	defer encoders.Put(encoder)
	encoder.ResetDict(dst, window)
	if _, err := encoder.Write(data); err != nil {
		return err
	}
	if final {
		return encoder.Close()
	}
	return encoder.Flush()
}
