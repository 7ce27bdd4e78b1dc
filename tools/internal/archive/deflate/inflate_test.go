package deflate

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"reflect"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/testutil/errortest"
)

// largeStream is large enough to be pipelined.
var largeStream = sync.OnceValue(func() stream { return buildRandomStream(1, pipelineSize+chunkSize/2) })

func TestInflateMatchesEncoders(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawStream(t)
		var streamed bytes.Buffer
		index, err := Inflate(s.section(), s.size(), rapid.Int64Range(1, 100_000).Draw(t, "spacing"), &streamed)
		errortest.Must(t, err)
		expectBytes(t, streamed.Bytes(), s.content)

		whole := make([]byte, s.size())
		plain, err := InflateTo(whole, s.section())
		errortest.Must(t, err)
		expectBytes(t, whole, s.content)
		if index.Checkpoints = nil; !reflect.DeepEqual(index, plain) {
			t.Fatalf("Inflate found %v, InflateTo %v", index, plain)
		}

		n := rapid.IntRange(0, len(s.content)+10).Draw(t, "head")
		head, err := Head(s.section(), s.size(), n)
		errortest.Must(t, err)
		expectBytes(t, head, s.content[:min(n, len(s.content))])
	})
}

func TestInflatePipelined(t *testing.T) {
	s := largeStream()
	expectStream(t, s)
	var got bytes.Buffer
	_, err := Inflate(s.section(), s.size(), 0, &got)
	errortest.Must(t, err)
	expectBytes(t, got.Bytes(), s.content)
}

func TestInflateEveryShortPeriod(t *testing.T) {
	var builder streamBuilder
	builder.startFixedBlock(true)
	for distance := 1; distance <= 40; distance++ {
		for _, length := range []int{3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 257, 258} {
			for i := range distance {
				builder.writeLiteral(byte(length + i))
			}
			builder.writeMatch(length, distance)
		}
	}
	builder.endBlock()
	got := make([]byte, len(builder.content))
	_, err := InflateTo(got, builder.stream().section())
	errortest.Must(t, err)
	expectBytes(t, got, builder.content)
}

// buildCodeLengths returns the code lengths of count symbols, which are unused unless listed in lengths.
func buildCodeLengths(count int, lengths map[int]int) []int {
	all := make([]int, count)
	for symbol, length := range lengths {
		all[symbol] = length
	}
	return all
}

func TestInflateAcceptsIncompleteCodesLikeZlib(t *testing.T) {
	var builder streamBuilder
	builder.startDynamicBlock(buildCodeLengths(257, map[int]int{endOfBlock: 1}), []int{0}, false)
	builder.endBlock()
	builder.startDynamicBlock(buildCodeLengths(258, map[int]int{'a': 1, endOfBlock: 2, 257: 2}), []int{1}, true)
	builder.writeLiteral('a')
	builder.writeMatch(3, 1)
	builder.endBlock()
	got := make([]byte, 4)
	_, err := InflateTo(got, builder.stream().section())
	errortest.Must(t, err)
	expectBytes(t, got, []byte("aaaa"))
}

func TestInflateRejectsCorruptStreams(t *testing.T) {
	valid := buildCodeLengths(258, map[int]int{'a': 1, endOfBlock: 2, 257: 2})
	// lengthCode starts a header in which code lengths are written with a one-bit code for 0, and one for other.
	lengthCode := func(builder *streamBuilder, other int) {
		builder.writeHeader(dynamicBlock, true)
		builder.putBits(0, 14)
		builder.putBits(1<<9|1<<(3*(other-16)), 12)
	}
	for name, test := range map[string]struct {
		write    func(*streamBuilder)
		expected string
	}{
		"block type 3":        {func(builder *streamBuilder) { builder.writeHeader(3, true) }, "unknown block type"},
		"stored length":       {func(builder *streamBuilder) { builder.writeStoredBlock([]byte("a"), true); builder.pending[3]++ }, "NLEN"},
		"287 literal symbols": {func(builder *streamBuilder) { builder.startDynamicBlock(repeatLength(287, 9), []int{1}, true) }, "too many symbols"},
		"31 distance symbols": {func(builder *streamBuilder) { builder.startDynamicBlock(valid, repeatLength(31, 5), true) }, "too many symbols"},
		"too many codes":      {func(builder *streamBuilder) { builder.startDynamicBlock(repeatLength(257, 8), []int{1}, true) }, "invalid Huffman code"},
		"too few codes":       {func(builder *streamBuilder) { builder.startDynamicBlock(repeatLength(257, 9), []int{1}, true) }, "invalid Huffman code"},
		"too few distances":   {func(builder *streamBuilder) { builder.startDynamicBlock(valid, []int{2}, true) }, "invalid Huffman code"},
		"no end of block": {func(builder *streamBuilder) {
			builder.startDynamicBlock(append(repeatLength(256, 8), 0), []int{1}, true)
		}, "invalid Huffman code"},
		"repeat as first code": {func(builder *streamBuilder) { lengthCode(builder, 16); builder.putBits(1, 3) }, "list of code lengths"},
		"repeat past the end":  {func(builder *streamBuilder) { lengthCode(builder, 18); builder.putBits(0xffff, 16) }, "list of code lengths"},
		"literal symbol 286": {func(builder *streamBuilder) {
			builder.startFixedBlock(true)
			builder.writeSymbol(builder.literals, 286)
		}, "no symbol"},
		"distance symbol 30": {func(builder *streamBuilder) {
			builder.startFixedBlock(true)
			builder.writeSymbol(builder.literals, 257)
			builder.writeSymbol(builder.distances, 30)
		}, "no symbol"},
		"unassigned distance code": {func(builder *streamBuilder) {
			builder.startDynamicBlock(valid, []int{1}, true)
			builder.writeSymbol(builder.literals, 257)
			builder.putBits(1, 1)
		}, "no symbol"},
		"match before the start": {func(builder *streamBuilder) {
			builder.startFixedBlock(true)
			builder.writeLiteral('a')
			builder.writeMatch(3, 2)
		}, "before the start"},
	} {
		t.Run(name, func(t *testing.T) {
			var builder streamBuilder
			test.write(&builder)
			_, err := Inflate(section(append(builder.pending, make([]byte, 20)...)), 1000, 0, io.Discard)
			expectError(t, err, test.expected)
		})
	}
}

func TestInflateRejectsEveryTruncation(t *testing.T) {
	s := buildRandomStream(3, 1500)
	for length := range s.encoded {
		if _, err := Inflate(section(s.encoded[:length]), s.size(), 0, io.Discard); !errors.Is(err, errTruncated) {
			t.Fatalf("truncated to %d of %d bytes: %v", length, len(s.encoded), err)
		}
	}
}

func TestInflateRejectsOtherSizes(t *testing.T) {
	for _, s := range []stream{buildRandomStream(4, 1000), largeStream()} {
		_, err := Inflate(s.section(), s.size()-1, 0, io.Discard)
		expectError(t, err, "beyond its declared size")
		_, err = Inflate(s.section(), s.size()+1, 0, io.Discard)
		expectError(t, err, "not its declared size")
		_, err = Inflate(section(slices.Concat(s.encoded, []byte{0, 0})), s.size(), 0, io.Discard)
		expectError(t, err, "2 unused bytes")
		truncated := io.NewSectionReader(bytes.NewReader(s.encoded[:len(s.encoded)-1]), 0, int64(len(s.encoded)))
		_, err = Inflate(truncated, s.size(), 0, io.Discard)
		expectError(t, err, "unexpected EOF")
	}
}

type countingReader struct {
	io.ReaderAt
	bytesRead int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.bytesRead += len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

func (s stream) newCountingSection() (*io.SectionReader, *countingReader) {
	counter := &countingReader{ReaderAt: s.section()}
	return io.NewSectionReader(counter, 0, int64(len(s.encoded))), counter
}

func TestInflateStopsAtTheDeclaredSize(t *testing.T) {
	src, counter := largeStream().newCountingSection()
	sink := &countingWriter{dst: io.Discard}
	_, err := Inflate(src, 10, 0, sink)
	expectError(t, err, "beyond its declared size of 10 bytes")
	if counter.bytesRead > inputSize || sink.written > 0 {
		t.Errorf("read %d bytes and wrote %d", counter.bytesRead, sink.written)
	}
}

func TestHeadReadsOnlyAPrefix(t *testing.T) {
	src, counter := largeStream().newCountingSection()
	_, err := Head(src, largeStream().size(), 64)
	errortest.Must(t, err)
	if counter.bytesRead > 4096 {
		t.Errorf("read %d bytes", counter.bytesRead)
	}
}

type failingOutput struct{}

func (failingOutput) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func (failingOutput) CopyOriginal(int64, int64) error { return errors.New("disk full") }

func TestWriteErrorsAreReturned(t *testing.T) {
	for _, s := range []stream{buildRandomStream(4, 1000), largeStream()} {
		_, err := Inflate(s.section(), s.size(), 0, failingOutput{})
		expectError(t, err, "disk full")
		index := s.buildIndex(t, 50_000)
		_, err = NewReader(s.section(), s.size(), index).WriteTo(failingOutput{})
		expectError(t, err, "disk full")
		expectError(t, Compress(failingOutput{}, bytes.NewReader(s.content)), "disk full")
		expectError(t, Splice(failingOutput{}, s.section(), s.size(), index, bytes.NewReader(s.content), s.size(), nil), "disk full")
	}
}

func TestIndexOfTinyBlocksIsSparse(t *testing.T) {
	var builder streamBuilder
	for range 50_000 {
		builder.writeStoredBlock([]byte{1}, false)
		builder.writeStoredBlock(nil, false)
	}
	final := Block{Bit: int64(len(builder.pending)) * 8, Offset: 50_000}
	builder.writeStoredBlock(nil, true)
	blocks := builder.stream().buildIndex(t, 1<<20).Blocks
	if len(blocks) > 2+50_000/minBlockGap || blocks[len(blocks)-1] != final {
		t.Errorf("got blocks %v, expected few that end with %v", blocks, final)
	}
}

func TestIndexOfAHugeStreamIsBounded(t *testing.T) {
	const size = 32 << 30
	x := newIndexer(size, 1<<20)
	for offset := int64(0); offset < size; offset += 64 << 10 {
		x.add(Block{Bit: offset, Offset: offset}, false, nil)
	}
	if len(x.index.Blocks) > maxBlocks || len(x.index.Checkpoints) > maxCheckpoints {
		t.Errorf("got %d blocks and %d checkpoints", len(x.index.Blocks), len(x.index.Checkpoints))
	}
}

// FuzzInflate expects the same success or failure, and content, as klauspost's inflater.
func FuzzInflate(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(buildRandomStream(seed, 1<<seed*4).encoded)
		var encoded bytes.Buffer
		errortest.Must(f, Compress(&encoded, bytes.NewReader(sampleContent(seed, 1<<seed*20))))
		f.Add(encoded.Bytes())
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		const limit = 4 << 20
		expected, unused, expectedErr := referenceInflate(encoded, limit)
		if len(expected) == limit {
			return
		}
		if expectedErr != nil {
			// Decoding itself must fail, not just the comparison of sizes after it.
			_, err := Inflate(section(encoded), 2*limit, 0, io.Discard)
			expectError(t, err, "the compressed data")
			return
		}
		sink, expectedSum := &recordingSink{hash: sha256.New(), inlineChunkCount: -1}, sha256.Sum256(expected)
		_, err := Inflate(section(encoded[:len(encoded)-unused]), int64(len(expected)), 0, sink)
		errortest.Must(t, err)
		expectBytes(t, sink.content.Bytes(), expected)
		expectBytes(t, sink.hash.Sum(nil), expectedSum[:])
	})
}
