package deflate

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/internal/base/sha256pair"
)

// recordingSink offers its hash for the first inlineChunkCount chunks.
type recordingSink struct {
	hash             hash.Hash
	content          bytes.Buffer
	inlineChunkCount int
	inlineByteCount  int
}

func (s *recordingSink) GetInlineHash() hash.Hash {
	if s.inlineChunkCount == 0 {
		return nil
	}
	return s.hash
}

func (s *recordingSink) Write(p []byte) (int, error) {
	s.hash.Write(p)
	return s.content.Write(p)
}

func (s *recordingSink) WriteHashed(data []byte, hashedCount int) error {
	s.inlineChunkCount, s.inlineByteCount = s.inlineChunkCount-1, s.inlineByteCount+hashedCount
	s.content.Write(data[:hashedCount])
	_, err := s.Write(data[hashedCount:])
	return err
}

func TestHashingSinkGetsTheContentAndItsHash(t *testing.T) {
	inlineByteCount := 0
	rapid.Check(t, func(t *rapid.T) {
		s := drawStream(t)
		sink := &recordingSink{hash: sha256.New(), inlineChunkCount: rapid.SampledFrom([]int{-1, 0, 1, 2}).Draw(t, "inlineChunkCount")}
		if _, err := Inflate(s.section(), s.size(), 0, sink); err != nil {
			t.Fatal(err)
		}
		expectBytes(t, sink.content.Bytes(), s.content)
		expectedSum := sha256.Sum256(s.content)
		expectBytes(t, sink.hash.Sum(nil), expectedSum[:])
		inlineByteCount += sink.inlineByteCount
	})
	if isExpected := useAssemblyLoop && sha256pair.IsAccelerated(); (inlineByteCount > 0) != isExpected {
		t.Errorf("the symbol loop hashed %d bytes; expected some: %v", inlineByteCount, isExpected)
	}
}
