package deflate

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/errortest"
)

type memoryOutput struct {
	bytes.Buffer
	src         []byte
	copiedBytes int
}

func (m *memoryOutput) CopyOriginal(offset, length int64) error {
	n, err := m.Write(m.src[offset : offset+length])
	m.copiedBytes += n
	return err
}

func (m *memoryOutput) stream(content []byte) stream { return stream{m.Bytes(), content} }

func splice(s stream, index Index, content []byte, changed []Span) (*memoryOutput, error) {
	out := &memoryOutput{src: s.encoded}
	return out, Splice(out, s.section(), s.size(), index, bytes.NewReader(content), int64(len(content)), changed)
}

// applyEdit appends tail bytes and then inverts those within changed.
func applyEdit(old []byte, tail int, changed ...Span) []byte {
	content := slices.Concat(old, sampleContent(9, tail))
	for _, span := range changed {
		for i := span.Offset; i < span.Offset+span.Length; i++ {
			content[i] ^= 0xff
		}
	}
	return content
}

func drawEdit(t *rapid.T, old []byte) (content []byte, changed []Span) {
	tail := rapid.SampledFrom([]int{0, 0, 1, 5000}).Draw(t, "tail")
	random, size := newRandom(rapid.Uint64().Draw(t, "offsets")), int64(len(old)+tail)
	for range rapid.IntRange(0, 3).Draw(t, "spans") {
		offset := random.Int64N(size + 1)
		changed = append(changed, Span{Offset: offset, Length: min(size-offset, random.Int64N(1<<random.IntN(14)))})
	}
	return applyEdit(old, tail, changed...), changed
}

func mustSplice(t rapid.TB, s stream, content []byte, changed ...Span) *memoryOutput {
	t.Helper()
	out, err := splice(s, s.buildIndex(t, 30_000), content, changed)
	errortest.Must(t, err)
	expectStream(t, out.stream(content))
	return out
}

func TestSpliceEqualsAPlainEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawStream(t)
		for range 2 {
			content, changed := drawEdit(t, s.content)
			out := mustSplice(t, s, content, changed...)

			plain, err := InflateTo(make([]byte, s.size()), s.section())
			errortest.Must(t, err)
			slices.Reverse(changed)
			again, err := splice(s, plain, content, changed)
			errortest.Must(t, err)
			expectBytes(t, again.Bytes(), out.Bytes())
			s = out.stream(content)
		}
	})
}

func TestSpliceResizesSpans(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawStream(t)
		random := newRandom(rapid.Uint64().Draw(t, "offsets"))
		var content []byte
		var changed []Span
		var offset int64
		for range rapid.IntRange(1, 4).Draw(t, "spans") {
			start := offset + random.Int64N(s.size()-offset+1)
			length := min(s.size()-start, random.Int64N(1<<random.IntN(18)))
			replacement := sampleContent(5, random.IntN(1<<random.IntN(12)))
			content, offset = slices.Concat(content, s.content[offset:start], replacement), start+length
			changed = append(changed, Span{start, length, int64(len(replacement)) - length})
		}
		tail := sampleContent(6, rapid.SampledFrom([]int{0, 100}).Draw(t, "tail"))
		mustSplice(t, s, slices.Concat(content, s.content[offset:], tail), changed...)
	})
}

func TestSpliceCopiesBlocksAroundADeletion(t *testing.T) {
	const start, length = 500_000, 300_001
	s := largeStream()
	out := mustSplice(t, s, slices.Concat(s.content[:start], s.content[start+length:]), Span{start, length, -length})
	if out.copiedBytes < out.Len()*8/10 {
		t.Errorf("copied only %d of %d bytes", out.copiedBytes, out.Len())
	}
}

// writeBlockEndingAtBit appends a block longer than a window that ends at bitPosition within a byte.
func (builder *streamBuilder) writeBlockEndingAtBit(bitPosition int64, final bool) {
	builder.startFixedBlock(final)
	builder.writeLiteral('a')
	for range 140 {
		builder.writeMatch(258, 1)
	}
	for (builder.bitPosition+7)%8 != bitPosition {
		builder.writeLiteral(0xff) // nine bits
	}
	builder.endBlock()
}

func TestSpliceAtEveryPairOfBitPositions(t *testing.T) {
	randomBytes := sampleContent(2, 1000)
	for before := range int64(8) {
		for after := range int64(8) {
			var builder streamBuilder
			builder.writeBlockEndingAtBit(before, false)
			changed := Span{Offset: int64(len(builder.content)), Length: 1}
			builder.writeBlockEndingAtBit(after, false)
			// A stored block breaks if its bit position within a byte changes.
			withStored := streamBuilder{pending: slices.Clone(builder.pending), bitPosition: builder.bitPosition, content: slices.Clone(builder.content)}
			withStored.writeStoredBlock(randomBytes, false)
			withStored.writeStoredBlock(nil, true)
			if out := mustSplice(t, withStored.stream(), applyEdit(withStored.content, int(before%2), changed), changed); out.copiedBytes < len(randomBytes) {
				t.Errorf("bit positions %d and %d: copied only %d bytes", before, after, out.copiedBytes)
			}
			// Here the copied range starts with the BFINAL bit that an append must clear.
			builder.writeBlockEndingAtBit(before, true)
			mustSplice(t, builder.stream(), applyEdit(builder.content, 1, changed), changed)
		}
	}
}

func TestSpliceHandlesMaximumMatchDistance(t *testing.T) {
	var builder streamBuilder
	builder.writeStoredBlock(sampleContent(3, 10_000+windowSize), false)
	matchStart := len(builder.pending)
	builder.startFixedBlock(true)
	builder.writeMatch(3, windowSize)
	for _, b := range sampleContent(4, 1000) {
		builder.writeLiteral(b)
	}
	builder.endBlock()
	for offset, expectedCopied := range map[int64]int{9_999: len(builder.pending) - matchStart, 10_000: 0} {
		changed := Span{Offset: offset, Length: 1}
		if out := mustSplice(t, builder.stream(), applyEdit(builder.content, 0, changed), changed); out.copiedBytes != expectedCopied {
			t.Errorf("change at %d: copied %d bytes, expected %d", offset, out.copiedBytes, expectedCopied)
		}
	}
}

func TestSpliceWithoutChangesCopiesTheStream(t *testing.T) {
	s := buildRandomStream(6, 50_000)
	expectBytes(t, mustSplice(t, s, s.content).Bytes(), s.encoded)
}

// Users pin the hashes of their wheels, so this must never change.
func TestSpliceGolden(t *testing.T) {
	const expected = "62fb12c1caeaa55e5e8d165722e9dd780bf51ca5025a8e9a6fdc9b03bfe44f0c"
	s := largeStream()
	changed := []Span{{24, 40, 0}, {1_000_000, 500, 0}, {s.size() - 200_000, 8, 0}}
	out := mustSplice(t, s, applyEdit(s.content, 2*chunkSize+5, changed...), changed...)
	if got := digest.Of(out.Bytes()).String(); got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
	if out.copiedBytes < len(s.encoded)*8/10 {
		t.Errorf("copied only %d of %d bytes", out.copiedBytes, len(s.encoded))
	}
}

func TestSpliceRejectsImpossibleEdits(t *testing.T) {
	s := buildRandomStream(6, 1000)
	index := s.buildIndex(t, 1)
	_, err := splice(s, index, s.content[1:], nil)
	expectError(t, err, "would shrink")
	for _, span := range []Span{{-1, 1, 0}, {0, -1, 0}, {s.size(), 1, 0}, {0, 1, -2}, {0, 1, 1}} {
		_, err = splice(s, index, s.content, []Span{span})
		expectError(t, err, "cannot splice")
	}
	_, err = splice(s, Index{}, s.content, nil)
	expectError(t, err, "block index")
	err = Splice(&memoryOutput{src: s.encoded}, s.section(), s.size(), index, bytes.NewReader(s.content), s.size()+1, nil)
	expectError(t, err, "ends after")
}

// FuzzSplice expects klauspost's inflater to read the edited content from the spliced stream.
func FuzzSplice(f *testing.F) {
	for seed := range uint64(4) {
		var builder streamBuilder
		builder.writeBlockEndingAtBit(int64(seed), false)
		builder.writeBlockEndingAtBit(int64(seed+4), false)
		builder.writeStoredBlock([]byte("stored"), false)
		builder.writeBlockEndingAtBit(0, true)
		f.Add(builder.pending, uint32(seed*20_000), uint32(seed*30_000), uint16(seed), uint8(seed))
		f.Add(buildRandomStream(seed, 500).encoded, uint32(0), uint32(400), uint16(3), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, first, second uint32, length uint16, tail uint8) {
		const limit = 1 << 20
		old, unused, err := referenceInflate(encoded, limit)
		if err != nil || len(old) == limit {
			return
		}
		s := stream{encoded[:len(encoded)-unused], old}
		var changed []Span
		for _, position := range []uint32{first, second} {
			offset := int64(position) % (s.size() + 1)
			changed = append(changed, Span{Offset: offset, Length: min(int64(length), s.size()-offset)})
		}
		mustSplice(t, s, applyEdit(old, int(tail), changed...), changed...)
	})
}
