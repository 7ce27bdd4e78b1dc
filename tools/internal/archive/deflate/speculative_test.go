package deflate

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
)

// buildTableStream puts a table of random bytes, which has no back-references, at tableOffset.
func buildTableStream(t *testing.T) (s stream, tableOffset int64, table []byte) {
	for random := newRandom(1); len(table) < 500; {
		table = append(table, byte(random.Uint64()))
	}
	part := sampleContent(2, 1<<20)
	content := slices.Concat(bytes.Repeat(part, 14), table, bytes.Repeat(part, 2))
	return stream{mustCompress(t, content), content}, 14 << 20, table
}

func TestSpeculativeReaderSkipsTheMiddle(t *testing.T) {
	s, tableOffset, table := buildTableStream(t)
	src, counter := s.newCountingSection()
	r := NewSpeculativeReader(src, s.size())
	for _, read := range []struct {
		offset   int64
		expected []byte
	}{{100, s.content[100:200]}, {tableOffset, table}, {1 << 20, s.content[1<<20:][:100]}} {
		got := make([]byte, len(read.expected))
		_, err := r.ReadAt(got, read.offset)
		errortest.Must(t, err)
		expectBytes(t, got, read.expected)
	}
	if counter.bytesRead > len(s.encoded)*2/3 {
		t.Errorf("speculative reads consumed %d of %d bytes of input", counter.bytesRead, len(s.encoded))
	}
}

func TestSpeculativeReaderFailsWithoutSyncPoint(t *testing.T) {
	s, _, _ := buildTableStream(t)
	stored := new(streamBuilder)
	for i := range 64 {
		stored.writeStoredBlock(make([]byte, 60_000), i == 63)
	}
	for name, s := range map[string]stream{
		"only stored blocks":   stored.stream(),
		"truncated":            {s.encoded[:len(s.encoded)-100], s.content},
		"longer than declared": {s.encoded, s.content[:1000]},
	} {
		if _, err := NewSpeculativeReader(s.section(), s.size()).ReadAt(make([]byte, 1), s.size()-1); err != errNoSyncPoint { //nolint:errorlint // it is not wrapped
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzSpeculativeReader(f *testing.F) {
	content := sampleContent(3, 6<<20)
	var encoded bytes.Buffer
	errortest.Must(f, Compress(&encoded, bytes.NewReader(content)))
	f.Add(uint32(0), []byte{}, uint32(len(content)), uint32(1))
	f.Add(uint32(100_000), []byte{7, 7, 7}, uint32(len(content)/2), uint32(1<<20))
	f.Fuzz(func(t *testing.T, corruptionFromEnd uint32, corruption []byte, size, readFromEnd uint32) {
		corrupted := bytes.Clone(encoded.Bytes())
		copy(corrupted[len(corrupted)-1-int(corruptionFromEnd)%len(corrupted):], corruption)
		offset := int64(size - min(size, readFromEnd))
		n, err := NewSpeculativeReader(section(corrupted), int64(size)).ReadAt(make([]byte, 10), offset)
		if int64(n) > int64(size)-offset || n < 10 && err == nil || err == io.EOF && offset+int64(n) != int64(size) { //nolint:errorlint // as io.ReaderAt returns it
			t.Errorf("read %d bytes at %d of %d: %v", n, offset, size, err)
		}
	})
}
