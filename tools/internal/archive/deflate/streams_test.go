package deflate

import (
	"bytes"
	stdflate "compress/flate"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/rapidtest"

	"github.com/klauspost/compress/flate"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { rapidtest.Main(m, 100) }

// A stream is a test input together with what it decodes to.
type stream struct{ encoded, content []byte }

func (s stream) size() int64 { return int64(len(s.content)) }

func (s stream) section() *io.SectionReader { return section(s.encoded) }

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func (s stream) buildIndex(t rapid.TB, spacing int64) Index {
	t.Helper()
	index, err := Inflate(s.section(), s.size(), spacing, io.Discard)
	errortest.Must(t, err)
	return index
}

func expectError(t rapid.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, expected one with %q", err, text)
	}
}

func expectBytes(t rapid.TB, got, expected []byte) {
	t.Helper()
	if !bytes.Equal(got, expected) {
		at := 0
		for at < min(len(got), len(expected)) && got[at] == expected[at] {
			at++
		}
		t.Fatalf("got %d bytes, expected %d; they differ from offset %d", len(got), len(expected), at)
	}
}

// referenceInflate decodes all of encoded with klauspost's inflater, up to limit bytes.
func referenceInflate(encoded []byte, limit int64) (content []byte, unused int, err error) {
	src := bytes.NewReader(encoded)
	content, err = io.ReadAll(io.LimitReader(flate.NewReader(src), limit))
	return content, src.Len(), err
}

func expectStream(t rapid.TB, s stream) {
	t.Helper()
	content, unused, err := referenceInflate(s.encoded, s.size()+1)
	errortest.Must(t, err)
	expectBytes(t, content, s.content)
	if unused != 0 {
		t.Fatalf("%d bytes follow the stream", unused)
	}
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// sampleContent mixes random bytes, text and repeats, so that encoders use every kind of block.
func sampleContent(seed uint64, size int) []byte {
	random := newRandom(seed)
	content := make([]byte, 0, size)
	for len(content) < size {
		alphabet := []uint64{4, 26, 26, 256}[random.IntN(4)]
		for range 1 + random.IntN(1<<random.IntN(12)) {
			content = append(content, byte(random.Uint64()%alphabet))
		}
		for range random.IntN(200) {
			content = appendMatch(content, 3+random.IntN(1<<random.IntN(8)), 1+random.IntN(min(len(content), windowSize)))
		}
	}
	return content[:size]
}

func appendMatch(content []byte, length, distance int) []byte {
	for ; length > 0; length -= distance {
		content = append(content, content[len(content)-distance:][:min(length, distance)]...)
	}
	return content
}

type flusher interface {
	io.WriteCloser
	Flush() error
}

// drawStream draws a stream from one of three encoders: the standard library's, klauspost's or a streamBuilder.
func drawStream(t *rapid.T) stream {
	seed := rapid.Uint64().Draw(t, "seed")
	size := newRandom(seed).IntN(rapid.SampledFrom([]int{1, 300, 40_000, 150_000, 150_000, 400_000}).Draw(t, "size"))
	level := rapid.IntRange(flate.HuffmanOnly, 7).Draw(t, "level")
	var encoded bytes.Buffer
	var encoder flusher
	var err error
	switch rapid.SampledFrom([]string{"builder", "standard", "klauspost"}).Draw(t, "encoder") {
	case "builder":
		return buildRandomStream(seed, size)
	case "standard":
		encoder, err = stdflate.NewWriter(&encoded, level)
	default:
		encoder, err = flate.NewWriter(&encoded, level)
	}
	errortest.Must(t, err)
	content := sampleContent(seed, size)
	for part := range slices.Chunk(content, rapid.SampledFrom([]int{900, 20_000, 1 << 20}).Draw(t, "flush")) {
		_, err = encoder.Write(part)
		errortest.Must(t, err)
		errortest.Must(t, encoder.Flush())
	}
	errortest.Must(t, encoder.Close())
	return stream{encoded.Bytes(), content}
}

// A streamBuilder writes streams symbol by symbol, to cover what encoders rarely or never produce.
type streamBuilder struct {
	bitWriter
	content             []byte
	literals, distances []code
}

type code struct {
	bits   uint64
	length int64
}

func buildCanonicalCodes(lengths []int) []code {
	codes, next := make([]code, len(lengths)), uint16(0)
	for length := 1; length <= maxCodeLength; length++ {
		for symbol := range lengths {
			if lengths[symbol] == length {
				codes[symbol] = code{uint64(bits.Reverse16(next) >> (16 - length)), int64(length)}
				next++
			}
		}
		next <<= 1
	}
	return codes
}

func (builder *streamBuilder) stream() stream { return stream{builder.pending, builder.content} }

func (builder *streamBuilder) writeHeader(kind uint64, final bool) {
	if kind <<= 1; final {
		kind |= 1
	}
	builder.putBits(kind, 3)
}

func (builder *streamBuilder) writeStoredBlock(data []byte, final bool) {
	builder.writeHeader(storedBlock, final)
	builder.bitPosition = 0
	builder.putBits(uint64(len(data))|^uint64(len(data))<<16, 32)
	builder.pending = append(builder.pending, data...)
	builder.content = append(builder.content, data...)
}

func repeatLength(count, length int) []int { return slices.Repeat([]int{length}, count) }

func (builder *streamBuilder) startFixedBlock(final bool) {
	builder.writeHeader(fixedBlock, final)
	builder.literals = buildCanonicalCodes(slices.Concat(repeatLength(144, 8), repeatLength(112, 9), repeatLength(24, 7), repeatLength(8, 8)))
	builder.distances = buildCanonicalCodes(repeatLength(32, 5))
}

// startDynamicBlock encodes each code length in four bits.
func (builder *streamBuilder) startDynamicBlock(literals, distances []int, final bool) {
	builder.writeHeader(dynamicBlock, final)
	builder.putBits(uint64(len(literals)-257), 5)
	builder.putBits(uint64(len(distances)-1), 5)
	builder.putBits(15, 4)
	builder.putBits(0, 3*3)
	for range 16 {
		builder.putBits(4, 3)
	}
	for _, length := range slices.Concat(literals, distances) {
		builder.putBits(uint64(bits.Reverse8(uint8(length))>>4), 4)
	}
	builder.literals, builder.distances = buildCanonicalCodes(literals), buildCanonicalCodes(distances)
}

func (builder *streamBuilder) writeSymbol(codes []code, symbol int) {
	builder.putBits(codes[symbol].bits, codes[symbol].length)
}

func (builder *streamBuilder) writeLiteral(b byte) {
	builder.writeSymbol(builder.literals, int(b))
	builder.content = append(builder.content, b)
}

func (builder *streamBuilder) endBlock() { builder.writeSymbol(builder.literals, endOfBlock) }

func (builder *streamBuilder) writeMatch(length, distance int) {
	if length == 258 {
		builder.writeSymbol(builder.literals, 285)
	} else {
		builder.writeRangeValue(builder.literals[257:], length-3, 2)
	}
	builder.writeRangeValue(builder.distances, distance-1, 1)
	if distance <= len(builder.content) {
		builder.content = appendMatch(builder.content, length, distance)
	}
}

// writeRangeValue writes a length or distance: its bit length and top bits select the symbol, and the rest are extra bits.
func (builder *streamBuilder) writeRangeValue(codes []code, value, topBits int) {
	extra := max(0, bits.Len(uint(value))-topBits-1)
	builder.writeSymbol(codes, extra<<topBits+value>>extra)
	builder.putBits(uint64(value), int64(extra))
}

// randomCode returns the lengths of a complete code, many of them the longest allowed.
func randomCode(random *rand.Rand, symbols int) []int {
	lengths := []int{1, 1}
	for len(lengths) < symbols {
		if i := max(0, len(lengths)-1-random.IntN(1<<random.IntN(9))); lengths[i] < maxCodeLength {
			lengths[i]++
			lengths = append(lengths, lengths[i])
		}
	}
	random.Shuffle(symbols, func(i, j int) { lengths[i], lengths[j] = lengths[j], lengths[i] })
	return lengths
}

// buildRandomStream has at least size bytes of content, in blocks of all kinds and sizes.
func buildRandomStream(seed uint64, size int) stream {
	return buildRandomBlocks(seed, size, true).stream()
}

func buildRandomBlocks(seed uint64, size int, endsStream bool) *streamBuilder {
	random, builder := newRandom(seed), new(streamBuilder)
	for isLast := false; !isLast; {
		end := len(builder.content) + random.IntN(1+min(size, 1<<random.IntN(17)-1))
		isLast = end >= size
		final := isLast && endsStream
		switch random.IntN(4) {
		case 0:
			builder.writeStoredBlock(sampleContent(random.Uint64(), end-len(builder.content)), final)
			continue
		case 1:
			builder.startFixedBlock(final)
		default:
			builder.startDynamicBlock(randomCode(random, usableLiteralSymbols), randomCode(random, usableDistanceSymbols), final)
		}
		for matchWeight := random.IntN(10); len(builder.content) < end; {
			if len(builder.content) == 0 || random.IntN(9) >= matchWeight {
				builder.writeLiteral(byte(random.Uint64()))
				continue
			}
			length := min(258, 3+random.IntN(1<<random.IntN(10)))
			builder.writeMatch(length, min(len(builder.content), windowSize, 1+random.IntN(1<<random.IntN(18))))
		}
		builder.endBlock()
	}
	return builder
}
