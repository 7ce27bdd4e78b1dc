package rope

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
)

const (
	memoryBudget = 32 << 20
	chunkSize    = 256 << 10
)

// Spool buffers bytes in memory up to memoryBudget, then in a temporary file. The zero value is ready to use, and is safe
// for concurrent use.
type Spool struct {
	mu         sync.Mutex
	memorySize int
	file       *os.File
	fileSize   int64
}

// store copies data into the spool, and returns its location.
func (s *Spool) store(data []byte) (source io.ReaderAt, offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memorySize+len(data) <= memoryBudget {
		s.memorySize += len(data)
		return bytes.NewReader(bytes.Clone(data)), 0, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "rewheel-spool-"); err != nil {
			return nil, 0, fmt.Errorf("%w; set TMPDIR to a writable directory", err)
		}
		// On systems that can unlink an open file, a killed process then leaves no temporary file.
		_ = os.Remove(s.file.Name())
	}
	offset = s.fileSize
	s.fileSize += int64(len(data))
	if _, err := s.file.WriteAt(data, offset); err != nil {
		return nil, 0, fmt.Errorf("%w; set TMPDIR to a directory with free space", err)
	}
	return s.file, offset, nil
}

// Close frees the spool. Ropes built on it can no longer be read.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // the contents are discarded
		_ = os.Remove(s.file.Name())
	}
}

// Builder makes a rope from written bytes, which it keeps in a spool, and ranges of other sources.
type Builder struct {
	spool   *Spool
	rope    Rope
	pending []byte
}

// NewBuilder starts an empty rope.
func (s *Spool) NewBuilder() *Builder { return &Builder{spool: s} }

// Write adds a copy of p.
func (b *Builder) Write(p []byte) (int, error) {
	b.pending = append(b.pending, p...)
	if len(b.pending) < chunkSize {
		return len(p), nil
	}
	return len(p), b.flush()
}

// Append adds a range of source.
func (b *Builder) Append(source io.ReaderAt, offset, length int64) error {
	err := b.flush()
	b.rope.Append(source, offset, length)
	return err
}

// Finish returns the rope.
func (b *Builder) Finish() (*Rope, error) {
	err := b.flush()
	finished := b.rope
	return &finished, err
}

func (b *Builder) flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	source, offset, err := b.spool.store(b.pending)
	if err != nil {
		return err
	}
	b.rope.Append(source, offset, int64(len(b.pending)))
	b.pending = b.pending[:0]
	return nil
}
