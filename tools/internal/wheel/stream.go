package wheel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"

	"rules_rewheel/tools/internal/base/digest"
)

// The buffers exceed what a member's inflater decodes ahead, so that its hash finds queued bytes to pair with.
const streamBufferSize, streamBufferCount = 512 << 10, 12

var streamBuffers = sync.Pool{New: func() any { return new([streamBufferSize]byte) }}

// hashingStream buffers its output, and queues each buffer for a hashScheduler.
type hashingStream struct {
	ctx       context.Context
	scheduler *hashScheduler
	queue     hashQueue
	out       io.Writer
	input     bytes.Reader // reused by Write, to avoid an allocation per call
	buffer    []byte
	allocated int
	size      int64
}

// newStream returns a stream that the caller must close.
func (s *hashScheduler) newStream(ctx context.Context, out io.Writer) *hashingStream {
	stream := &hashingStream{ctx: ctx, scheduler: s, out: contextWriter{ctx, out}}
	stream.queue = hashQueue{hash: sha256.New(), free: make(chan []byte, streamBufferCount)}
	s.update(func() { s.queues = append(s.queues, &stream.queue) })
	return stream
}

func (s *hashingStream) close() {
	s.scheduler.update(func() {
		s.scheduler.queues = slices.DeleteFunc(s.scheduler.queues, func(queue *hashQueue) bool { return queue == &s.queue })
	})
}

func (s *hashingStream) flush() error {
	buffer := s.buffer
	if buffer == nil {
		return nil
	}
	s.buffer, s.size = nil, s.size+int64(len(buffer))
	s.scheduler.update(func() { s.queue.buffers = append(s.queue.buffers, buffer) })
	_, err := s.out.Write(buffer)
	return err
}

func (s *hashingStream) waitForBuffer() ([]byte, error) {
	select {
	case buffer := <-s.queue.free:
		return buffer, nil
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	}
}

func (s *hashingStream) Write(p []byte) (int, error) {
	s.input.Reset(p)
	n, err := s.ReadFrom(&s.input)
	return int(n), err
}

// ReadFrom lets io.Copy read upstream's bytes directly into the buffer.
func (s *hashingStream) ReadFrom(r io.Reader) (total int64, err error) {
	for {
		if len(s.buffer) == cap(s.buffer) {
			if err := s.flush(); err != nil {
				return total, err
			}
			if s.allocated < streamBufferCount {
				s.allocated++
				s.buffer = streamBuffers.Get().(*[streamBufferSize]byte)[:0]
			} else if s.buffer, err = s.waitForBuffer(); err != nil {
				return total, err
			}
		}
		n, err := r.Read(s.buffer[len(s.buffer):cap(s.buffer)])
		s.buffer, total = s.buffer[:len(s.buffer)+n], total+int64(n)
		if errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
	}
}

// finish returns the hash and the size of all that was written.
func (s *hashingStream) finish() (digest.SHA256, int64, error) {
	if err := s.flush(); err != nil {
		return digest.SHA256{}, 0, err
	}
	s.scheduler.update(func() { s.queue.isComplete = true })
	for ; s.allocated > 0; s.allocated-- {
		buffer, err := s.waitForBuffer()
		if err != nil {
			return digest.SHA256{}, 0, err
		}
		streamBuffers.Put((*[streamBufferSize]byte)(buffer[:streamBufferSize]))
	}
	return digest.Sum(s.queue.hash), s.size, nil
}
