package wheel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"runtime"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/fastcrc"
	"rules_rewheel/tools/internal/base/sha256pair"
	"rules_rewheel/tools/internal/python/record"
)

// checksums computes a member's SHA-256 and CRC-32.
type checksums struct {
	sha256 pairedWriter
	crc32  uint32
}

func newChecksums(hasher pairedHasher) *checksums {
	return &checksums{sha256: pairedWriter{hasher, sha256.New()}}
}

func (s *checksums) sumSHA256() digest.SHA256 { return digest.Sum(s.sha256.hash) }

func (s *checksums) Write(p []byte) (int, error) {
	s.crc32 = fastcrc.Update(s.crc32, p)
	return s.sha256.Write(p)
}

// scanner computes a memberScan from an entry's contents.
type scanner struct {
	entry          *entry
	sha256         hash.Hash
	unhashed       []byte // the part of the current write that sha256 has not received
	remainingBytes int64
	crc32          uint32
	recordHash     hash.Hash // RECORD's algorithm, if that is not SHA-256
	head           []byte
	result         memberScan
	tee            errorTrackingWriter
}

func (e *entry) newScanner() *scanner {
	s := &scanner{entry: e, sha256: sha256.New(), tee: errorTrackingWriter{out: io.Discard}}
	s.head = s.result.Head[:0]
	if e.row != nil && e.row.algorithm.Value() != "sha256" {
		s.recordHash, _ = record.NewHash(e.row.algorithm.Value()) // a row with an unknown algorithm is not kept
	}
	return s
}

// scan validates the entry in one pass, and copies its contents to tee.
func (s *scanner) scan(tee io.Writer) (*memberScan, error) {
	spacing := s.entry.checkpointSpacing()
	index, err := s.decode(tee, spacing)
	if err != nil {
		return nil, err
	}
	if spacing == 0 {
		return s.finish(nil)
	}
	return s.finish(&index)
}

func (s *scanner) decode(tee io.Writer, spacing int64) (deflate.Index, error) {
	e := s.entry
	s.tee.out, s.remainingBytes = tee, e.Size
	index, err := e.decode(s, spacing)
	return index, e.classifyCopyError(err, &s.tee)
}

// GetInlineHash implements deflate.HashingSink. A second goroutine costs more CPU time, so a large entry gets one
// only if its tee has work for it, or if the other entries and the file streams leave it about two cores.
func (s *scanner) GetInlineHash() hash.Hash {
	a := s.entry.wheel.upstream
	if s.entry.Size <= maxInMemorySize {
		return s.sha256
	}
	freeCoreCount := runtime.GOMAXPROCS(0)
	if a.hashes.hasOpenStreams() {
		freeCoreCount--
	}
	coreCount := float64(freeCoreCount) * float64(s.remainingBytes) / float64(a.totalBytes.Load()-a.scannedBytes.Load())
	if s.tee.out != io.Discard || coreCount > 1.8 {
		return nil
	}
	return s.sha256
}

func (s *scanner) Write(p []byte) (int, error) { return len(p), s.WriteHashed(p, 0) }

// WriteHashed implements deflate.HashingSink.
func (s *scanner) WriteHashed(p []byte, hashedCount int) error {
	w := s.entry.wheel
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	s.head = append(s.head, p[:min(len(p), HeadSize-len(s.head))]...)
	if s.recordHash != nil {
		s.recordHash.Write(p)
	}
	s.unhashed, s.remainingBytes = p[hashedCount:], s.remainingBytes-int64(len(p))
	_, err := s.tee.Write(p)
	w.hashes.hashPaired(s.sha256, s.unhashed)
	s.unhashed = nil
	// The CRC is memory-bound, so it comes after the hash, which loads p into this core's cache.
	s.crc32 = fastcrc.Update(s.crc32, p)
	if scanned := w.upstream.scannedBytes.Add(int64(len(p))); w.options.Progress != nil {
		w.options.Progress(scanned, w.upstream.totalBytes.Load())
	}
	return err
}

// hashPaired lets the tee pair the hash of the edited contents with that of the original ones.
func (s *scanner) hashPaired(h hash.Hash, data []byte) {
	count := min(len(data), len(s.unhashed))
	sha256pair.Write(h, s.sha256, data, s.unhashed[:count])
	s.unhashed = s.unhashed[count:]
}

func (s *scanner) finish(index *deflate.Index) (*memberScan, error) {
	e, result := s.entry, s.result
	if s.crc32 != e.CRC32 {
		return nil, e.wrapReadError(fmt.Errorf("its CRC is %08x, but its header declares %08x", s.crc32, e.CRC32))
	}
	result.SHA256, result.Index = digest.Sum(s.sha256), index
	if e.row != nil {
		actual := result.SHA256[:]
		if s.recordHash != nil {
			actual = s.recordHash.Sum(nil)
		}
		result.MatchesRecord = bytes.Equal(actual, e.row.digest)
	}
	return &result, e.storeScanResult(&result)
}

// storeScanResult checks result against RECORD, and caches it if it is accepted.
func (e *entry) storeScanResult(result *memberScan) error {
	if e.row != nil && !result.MatchesRecord {
		problem := fmt.Sprintf("RECORD gives the %s %x, but the contents have the sha256 %s", e.row.algorithm.Value(), e.row.digest, result.SHA256)
		if err := e.wheel.reportRecordError(e.Name, problem); err != nil {
			return err
		}
	}
	e.scanResult.Store(result)
	return nil
}
