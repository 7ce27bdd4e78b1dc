package deflate

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/testutil/errortest"
)

func TestReaderMatchesContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawStream(t)
		r := NewReader(s.section(), s.size(), s.buildIndex(t, rapid.Int64Range(0, 100_000).Draw(t, "spacing")))
		for range 5 {
			offset := rapid.Int64Range(0, s.size()+5).Draw(t, "offset")
			got := make([]byte, rapid.IntRange(1, 300_000).Draw(t, "length"))
			n, err := r.ReadAt(got, offset)
			expectBytes(t, got[:n], s.content[min(offset, s.size()):min(offset+int64(len(got)), s.size())])
			if n < len(got) && !errors.Is(err, io.EOF) || n == len(got) && err != nil {
				t.Fatalf("read %d of %d bytes with error %v", n, len(got), err)
			}
		}
		var all bytes.Buffer
		n, err := r.WriteTo(&all)
		errortest.Must(t, err)
		expectBytes(t, all.Bytes()[:n], s.content)
	})
}

func TestReaderConcurrentReadsWithCacheEviction(t *testing.T) {
	content := bytes.Repeat(sampleContent(1, 9973), 2*maxCachedChunks*chunkSize/9973)
	s := stream{mustCompress(t, content), content}
	r := NewReader(s.section(), s.size(), s.buildIndex(t, chunkSize))
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			random, got := newRandom(seed), make([]byte, 5000)
			for range 30 {
				offset := random.Int64N(s.size() - 5000)
				if _, err := r.ReadAt(got, offset); err != nil || !bytes.Equal(got, s.content[offset:][:5000]) {
					t.Errorf("wrong bytes at %d, error %v", offset, err)
				}
			}
		})
	}
	readers.Wait()
}

func TestReaderReadsMinimalInput(t *testing.T) {
	s := largeStream()
	src, counter := s.newCountingSection()
	_, err := NewReader(src, s.size(), s.buildIndex(t, 100_000)).ReadAt(make([]byte, 10), s.size()-10)
	errortest.Must(t, err)
	if counter.bytesRead > len(s.encoded)/4 {
		t.Errorf("the last bytes consumed %d of %d bytes of input", counter.bytesRead, len(s.encoded))
	}

	src, counter = s.newCountingSection()
	_, err = io.Copy(io.Discard, io.NewSectionReader(NewReader(src, s.size(), Index{}), 0, s.size()))
	errortest.Must(t, err)
	if counter.bytesRead != len(s.encoded) {
		t.Errorf("reading in order consumed %d of %d bytes of input", counter.bytesRead, len(s.encoded))
	}
}

func TestLazyReaderDecodesOnDemandAndReusesCheckpoints(t *testing.T) {
	s, _, _ := buildTableStream(t)
	src, counter := s.newCountingSection()
	r := NewLazyReader(src, s.size(), 1<<20)
	for _, offset := range []int64{10 << 20, 4 << 20} {
		got := make([]byte, 100)
		_, err := r.ReadAt(got, offset)
		errortest.Must(t, err)
		expectBytes(t, got, s.content[offset:][:100])
	}
	if counter.bytesRead > len(s.encoded)*3/4 {
		t.Errorf("two reads in the first 10 of 16 MiB consumed %d of %d bytes of input", counter.bytesRead, len(s.encoded))
	}
}

// corruptIndex changes one number or window of index.
func corruptIndex(t *rapid.T, index *Index) {
	numbers := []*int64{&index.End}
	for i := range index.Blocks {
		numbers = append(numbers, &index.Blocks[i].Bit, &index.Blocks[i].Offset)
	}
	for i := range index.Checkpoints {
		numbers = append(numbers, &index.Checkpoints[i].Bit, &index.Checkpoints[i].Offset)
	}
	switch rapid.IntRange(0, 5).Draw(t, "corruption") {
	case 0:
		i := rapid.IntRange(0, len(index.Blocks)-1).Draw(t, "dropped block")
		index.Blocks = slices.Delete(index.Blocks, i, i+1)
	case 1:
		window := &index.Checkpoints[rapid.IntRange(0, len(index.Checkpoints)-1).Draw(t, "checkpoint")].Window
		*window = bytes.Repeat([]byte{7}, len(*window)+rapid.IntRange(-1, 1).Draw(t, "growth"))
	default:
		*rapid.SampledFrom(numbers).Draw(t, "number") += rapid.Int64().Draw(t, "shift")
	}
}

func TestCorruptIndexNeverProducesWrongOutput(t *testing.T) {
	s := buildRandomStream(5, 120_000)
	rapid.Check(t, func(t *rapid.T) {
		for range 2 {
			index := s.buildIndex(t, 20_000)
			corruptIndex(t, &index)
			r := NewReader(s.section(), s.size(), index)
			var all bytes.Buffer
			if _, err := r.WriteTo(&all); err == nil {
				expectBytes(t, all.Bytes(), s.content)
			}
			if n, err := r.ReadAt(make([]byte, 10), rapid.Int64Range(0, s.size()-10).Draw(t, "offset")); n < 10 && err == nil {
				t.Fatalf("read %d of 10 bytes with no error", n)
			}
			content, changed := drawEdit(t, s.content)
			if out, err := splice(s, index, content, changed); err == nil {
				expectStream(t, out.stream(content))
			}
		}
	})
}

func TestWriteToVerifiesEachCheckpoint(t *testing.T) {
	s := buildRandomStream(5, 120_000)
	for name, corrupt := range map[string]func(*Checkpoint){
		"bit":    func(c *Checkpoint) { c.Bit++ },
		"offset": func(c *Checkpoint) { c.Offset-- },
		"window": func(c *Checkpoint) { c.Window[0]++ },
	} {
		index := s.buildIndex(t, 40_000)
		corrupt(&index.Checkpoints[0])
		if _, err := NewReader(s.section(), s.size(), index).WriteTo(io.Discard); !errors.Is(err, errIndexMismatch) {
			t.Errorf("wrong %s: got error %v", name, err)
		}
	}
}
