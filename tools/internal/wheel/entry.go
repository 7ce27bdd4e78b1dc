package wheel

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"unique"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/archive/zipfile"
	"rules_rewheel/tools/internal/base/digest"
)

const (
	// HeadSize is the number of leading bytes that a scan caches for each member.
	HeadSize = 20
	// maxInMemorySize is the largest member that is inflated into memory for random access. Larger ones get an index.
	maxInMemorySize = 8 << 20
	// Checkpoints are at least minSpacing bytes apart, and further if a wheel would exceed maxCheckpoints.
	minSpacing, maxCheckpoints = 1 << 20, 512
)

// entry is a member of the upstream archive.
type entry struct {
	*zipfile.Entry
	wheel    *Wheel
	row      *recordDigest // nil if RECORD has no usable row
	isListed bool          // RECORD has a row for it, usable or not
	// scanMutex prevents concurrent loadScan calls from scanning twice.
	scanMutex  sync.Mutex
	scanResult atomic.Pointer[memberScan]
}

// recordDigest is the retained part of a RECORD row; the row's strings would keep its whole line alive.
type recordDigest struct {
	algorithm unique.Handle[string]
	digest    []byte
}

// memberScan is the result of one pass over an entry.
type memberScan struct {
	SHA256 digest.SHA256
	Head   [HeadSize]byte
	// MatchesRecord reports whether the contents have the hash in the entry's RECORD row.
	MatchesRecord bool
	Index         *deflate.Index
}

func (e *entry) size() int64      { return e.Size }
func (e *entry) checksum() uint32 { return e.CRC32 }

// Some writers mark an empty member as deflated and give it no bytes.
func (e *entry) isDeflated() bool { return e.Method == zipfile.Deflated && e.Size+e.CompressedSize > 0 }

func (e *entry) raw() *io.SectionReader {
	return io.NewSectionReader(e.wheel.source, e.DataOffset, e.CompressedSize)
}

func (e *entry) compressed() (uint16, *io.SectionReader, error) { return e.Method, e.raw(), nil }

func (e *entry) recordedHash() (digest.SHA256, bool) {
	if e.row == nil || e.row.algorithm.Value() != "sha256" {
		return digest.SHA256{}, false
	}
	return digest.SHA256(e.row.digest), true
}

func (e *entry) sha256() (digest.SHA256, error) {
	if sum, ok := e.recordedHash(); ok && e.wheel.options.TrustRecord {
		return sum, nil
	}
	result, err := e.loadScan()
	if err != nil {
		return digest.SHA256{}, err
	}
	return result.SHA256, nil
}

func (e *entry) loadScan() (*memberScan, error) {
	if e.Size > maxInMemorySize {
		if err := e.wheel.applyCachedScan(); err != nil {
			return nil, err
		}
	}
	e.scanMutex.Lock()
	defer e.scanMutex.Unlock()
	if result := e.scanResult.Load(); result != nil {
		return result, nil
	}
	return e.newScanner().scan(io.Discard)
}

func (e *entry) head(n int) ([]byte, error) {
	if result := e.scanResult.Load(); result != nil && n <= HeadSize {
		return result.Head[:n], nil
	}
	if !e.isDeflated() {
		return readHead(e.raw(), n)
	}
	head, err := deflate.Head(e.raw(), e.Size, n)
	return head, e.wrapReadError(err)
}

func (e *entry) copyTo(w io.Writer) error {
	result := e.scanResult.Load()
	if result == nil {
		_, err := e.newScanner().scan(w)
		return err
	}
	sink := &errorTrackingWriter{out: contextWriter{e.wheel.ctx, w}}
	if result.Index != nil {
		_, err := deflate.NewReader(e.raw(), e.Size, *result.Index).WriteTo(sink)
		return e.classifyCopyError(err, sink)
	}
	_, err := e.decode(sink, 0)
	return e.classifyCopyError(err, sink)
}

func (e *entry) open() (io.ReaderAt, error) {
	if e.Size > maxInMemorySize && e.scanResult.Load() == nil {
		if !e.isDeflated() {
			return e.raw(), nil
		}
		// A few random reads do not justify hashing the whole member.
		return deflate.NewLazyReader(e.raw(), e.Size, e.checkpointSpacing()), nil
	}
	contents, _, err := e.openWithIndex(new([]byte))
	return contents, err
}

// openWithIndex may keep a small member's contents in *buffer, which it grows as needed.
func (e *entry) openWithIndex(buffer *[]byte) (io.ReaderAt, *deflate.Index, error) {
	if e.isDeflated() && e.Size <= maxInMemorySize {
		if int64(cap(*buffer)) < e.Size {
			*buffer = make([]byte, e.Size)
		}
		contents := (*buffer)[:e.Size]
		if e.scanResult.Load() != nil {
			index, err := deflate.InflateTo(contents, e.raw())
			return bytes.NewReader(contents), &index, e.wrapReadError(err)
		}
		s := e.newScanner()
		index, err := s.decode(bytes.NewBuffer(contents[:0]), e.Size+1)
		if err == nil {
			_, err = s.finish(nil)
		}
		return bytes.NewReader(contents), &index, err
	}
	result, err := e.loadScan()
	if err != nil {
		return nil, nil, err
	}
	if result.Index == nil {
		return e.raw(), nil, nil
	}
	return deflate.NewReader(e.raw(), e.Size, *result.Index), result.Index, nil
}

// checkpointSpacing returns 0 for an entry that gets no index.
func (e *entry) checkpointSpacing() int64 {
	if !e.isDeflated() || e.Size <= maxInMemorySize {
		return 0
	}
	return max(minSpacing, e.wheel.upstream.totalBytes.Load()/maxCheckpoints)
}

func (e *entry) decode(w io.Writer, spacing int64) (deflate.Index, error) {
	if e.isDeflated() {
		return deflate.Inflate(e.raw(), e.Size, spacing, w)
	}
	return deflate.Index{}, copySection(w, e.raw())
}

// classifyCopyError distinguishes a write error, such as a full disk, from a corrupt entry.
func (e *entry) classifyCopyError(err error, sink *errorTrackingWriter) error {
	if sink.err != nil {
		return sink.err
	}
	return e.wrapReadError(err)
}

func (e *entry) wrapReadError(err error) error {
	if err == nil {
		return nil
	}
	if cause := context.Cause(e.wheel.ctx); cause != nil {
		return cause
	}
	return fmt.Errorf("member %s is corrupt: %w", e.Name, err)
}

// errorTrackingWriter records the error of its last write.
type errorTrackingWriter struct {
	out io.Writer
	err error
}

func (w *errorTrackingWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.out.Write(p)
	return n, w.err
}

func readHead(contents io.ReaderAt, n int) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(contents, 0, int64(n)))
}

const copyBufferSize = 256 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copyBufferSize]byte) }}

func copySection(w io.Writer, section *io.SectionReader) error {
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(w, section, buffer[:])
	return err
}
