//go:build !purego

package deflate

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"rules_rewheel/tools/testutil/errortest"
)

type decodeResult struct {
	content   []byte
	index     Index
	errorText string
}

// decodeInSegments uses a prefetcher unless segmentSize is 0. It also returns how many chunks ended in a tokenized block.
func decodeInSegments(t rapid.TB, encoded []byte, size, segmentSize int64) (result decodeResult, replayedCount int) {
	if !useAssemblyLoop {
		t.Fatal("the tokenizer needs BMI2 and AVX2; use -tags purego on this processor")
	}
	d := newDecoder(section(encoded), Checkpoint{}, streamEnd(size))
	defer d.release()
	d.indexer = newIndexer(size, windowSize)
	if segmentSize > 0 {
		d.prefetcher = &prefetcher{src: d.src, segmentSize: segmentSize, maxPercentage: math.MaxInt64, isActive: true}
	}
	for out := new(buffer); d.state != finished; {
		data, err := d.decodeChunk(out, 5000)
		if slices.Max(out[windowSize+5000+outputSlack:][:1000]) != 0 {
			t.Fatal("the decoder wrote more than outputSlack past its limit")
		}
		if err != nil {
			return decodeResult{errorText: err.Error()}, replayedCount
		}
		if result.content = append(result.content, data...); d.state == inTokenizedBlock {
			replayedCount++
		}
	}
	result.index = d.indexer.index
	return result, replayedCount
}

func expectSerialResult(t rapid.TB, encoded []byte, size, segmentSize int64) (replayedCount int) {
	actual, replayedCount := decodeInSegments(t, encoded, size, segmentSize)
	expected, _ := decodeInSegments(t, encoded, size, 0)
	if actual.errorText != expected.errorText {
		t.Fatalf("got the error %q, expected %q", actual.errorText, expected.errorText)
	}
	expectBytes(t, actual.content, expected.content)
	if !reflect.DeepEqual(actual.index, expected.index) {
		t.Fatal("the index differs from the serial decoder's")
	}
	return replayedCount
}

// buildPaddedStream ends in stored blocks, since the tokenizer leaves the last inputSize bytes to the serial decoder.
func buildPaddedStream(seed uint64, size int) stream {
	builder := buildRandomBlocks(seed, size, false)
	builder.writeStoredBlock(make([]byte, 60_000), false)
	builder.writeStoredBlock(make([]byte, 10_000), true)
	return builder.stream()
}

func TestPrefetcherMatchesSerialDecoder(t *testing.T) {
	replayedCount := 0
	rapid.Check(t, func(t *rapid.T) {
		s := buildPaddedStream(rapid.Uint64().Draw(t, "seed"), 200_000)
		size, segmentSize := s.size(), rapid.Int64Range(500, 15_000).Draw(t, "segmentSize")
		switch offset := rapid.IntRange(0, len(s.encoded)-1).Draw(t, "offset"); rapid.IntRange(0, 5).Draw(t, "damage") {
		case 0:
			s.encoded[offset] ^= rapid.ByteRange(1, 255).Draw(t, "mask")
		case 1:
			s.encoded = s.encoded[:offset]
		case 2:
			size = int64(offset)
		}
		replayedCount += expectSerialResult(t, s.encoded, size, segmentSize)
	})
	if replayedCount == 0 {
		t.Error("no stream was tokenized")
	}
}

func TestPrefetcherIgnoresBlocksInsideStoredData(t *testing.T) {
	var builder streamBuilder
	for part := range slices.Chunk(mustCompress(t, sampleContent(1, 2<<20)), 65_000) {
		builder.writeStoredBlock(part, false)
	}
	builder.writeStoredBlock(nil, true)
	s := builder.stream()
	if _, err := findBlock(s.section(), 1000); err != nil {
		t.Fatalf("the stored data has no false block: %v", err)
	}
	if replayedCount := expectSerialResult(t, s.encoded, s.size(), 10_000); replayedCount > 0 {
		t.Errorf("%d chunks came from false blocks", replayedCount)
	}
}

func TestPrefetcherWithMoreSymbolsThanFit(t *testing.T) {
	for name, writeSymbol := range map[string]func(*streamBuilder){
		"literals": func(builder *streamBuilder) { builder.writeLiteral('a') },
		"matches":  func(builder *streamBuilder) { builder.writeMatch(3, 1) },
	} {
		var builder streamBuilder
		builder.writeStoredBlock(make([]byte, 40_000), false)
		for range 100 {
			builder.startDynamicBlock(buildCodeLengths(258, map[int]int{'a': 1, endOfBlock: 2, 257: 2}), []int{1}, false)
			for range maxTokens / 20 {
				writeSymbol(&builder)
			}
			builder.endBlock()
		}
		builder.writeStoredBlock(nil, true)
		if s := builder.stream(); expectSerialResult(t, s.encoded, s.size(), 120_000) == 0 {
			t.Errorf("%s: nothing was tokenized", name)
		}
	}
}

func TestPrefetcherWithExtremeBlocks(t *testing.T) {
	// With these, a literal, a length and a distance each have a code that fills its table's index.
	literalLengths := buildCodeLengths(usableLiteralSymbols, map[int]int{
		0: 1, 1: 2, 2: 3, 3: 4, 4: 5, 5: 6, 6: 7, 267: 9, 285: 9, endOfBlock: 9, 257: tokenLiteralBits, 0xff: tokenLiteralBits,
	})
	distanceLengths := buildCodeLengths(usableDistanceSymbols, map[int]int{0: 1, 1: 2, 2: 3, 3: 4, 4: 5, 5: 6, 28: tokenDistanceBits, 29: tokenDistanceBits})
	for name, writeSymbols := range map[string]func(*streamBuilder, *rand.Rand){
		"most bits in a round": func(builder *streamBuilder, random *rand.Rand) {
			for range random.IntN(4) {
				builder.writeLiteral(0xff)
			}
			builder.writeMatch(3, windowSize-random.IntN(windowSize/2))
		},
		"most content in a window": func(builder *streamBuilder, random *rand.Rand) {
			if random.IntN(32) == 0 {
				builder.writeMatch(258, windowSize)
			}
			builder.writeMatch(16, windowSize)
		},
		"more blocks than a lane keeps": func(builder *streamBuilder, random *rand.Rand) {
			builder.endBlock()
			builder.startFixedBlock(false)
			for range random.IntN(10) {
				builder.writeLiteral(byte(random.Uint32()))
			}
		},
	} {
		builder, random := new(streamBuilder), newRandom(1)
		builder.writeStoredBlock(sampleContent(1, 40_000), false)
		for len(builder.pending) < 300_000 {
			builder.startDynamicBlock(literalLengths, distanceLengths, false)
			for range 1000 {
				writeSymbols(builder, random)
			}
			builder.endBlock()
		}
		builder.writeStoredBlock(nil, true)
		s := builder.stream()
		actual, replayedCount := decodeInSegments(t, s.encoded, s.size(), 10_000)
		if expectBytes(t, actual.content, s.content); replayedCount == 0 {
			t.Errorf("%s: nothing was tokenized", name)
		}
	}
}

func TestPrefetcherSelectsPartsByCompressionRatio(t *testing.T) {
	p := newPrefetcher(section(make([]byte, minPrefetchedSize)), Block{})
	defer p.close()
	var position Block
	for _, sample := range []struct {
		percentage int64
		isActive   bool
	}{{30, false}, {75, true}, {100, false}, {55, true}, {45, false}} {
		const sampleSize = sampledSegmentCount * segmentBytes
		position = Block{Bit: position.Bit + 8*sampleSize, Offset: position.Offset + sampleSize*100/sample.percentage}
		if p.findBlock(position); p.isActive != sample.isActive {
			t.Errorf("after a sample of %d%%, isActive is %v", sample.percentage, p.isActive)
		}
	}
}

// slotSink counts the writes during which batches hold every slot, and fails after failAfter of those.
type slotSink struct {
	recordingSink
	prefetchingCount, failAfter int
}

func (s *slotSink) Write(p []byte) (int, error) {
	if batchSlots.TryAcquire(1) {
		batchSlots.Release(1)
	} else if s.prefetchingCount++; s.prefetchingCount == s.failAfter {
		return 0, errors.New("disk full")
	}
	return s.recordingSink.Write(p)
}

func buildLargeLiteralStream(t *testing.T) stream {
	random, part := newRandom(1), make([]byte, chunkSize)
	for i := range part {
		part[i] = byte(random.IntN(100))
	}
	content, encoded := bytes.Repeat(part, minPrefetchedSize*4/3/len(part)), new(bytes.Buffer)
	encoder, err := flate.NewWriter(encoded, flate.HuffmanOnly)
	errortest.Must(t, err)
	_, err = encoder.Write(content)
	errortest.Must(t, errors.Join(err, encoder.Close()))
	return stream{encoded.Bytes(), content}
}

func areAllSlotsFree() bool {
	if !batchSlots.TryAcquire(batchSlotCount) {
		return false
	}
	batchSlots.Release(batchSlotCount)
	return true
}

func TestReaderPrefetchesUntilItIsIdle(t *testing.T) {
	s := buildLargeLiteralStream(t)
	synctest.Test(t, func(t *testing.T) {
		r, actual := NewLazyReader(s.section(), s.size(), 1<<20), make([]byte, 1000)
		for _, offset := range []int64{8 << 20, 16 << 20} {
			_, err := r.ReadAt(actual, offset)
			errortest.Must(t, err)
			if expectBytes(t, actual, s.content[offset:][:len(actual)]); areAllSlotsFree() {
				t.Errorf("no batch is ahead of the read at offset %d", offset)
			}
			time.Sleep(2 * cursorIdleTimeout)
			if !areAllSlotsFree() {
				t.Fatal("an idle reader holds a slot")
			}
		}
	})
}

func TestInflatePrefetchesALargeStreamOfLiterals(t *testing.T) {
	s := buildLargeLiteralStream(t)
	expectedSum := sha256.Sum256(s.content)

	// A failed call must release its slots.
	_, err := Inflate(s.section(), s.size(), 0, &slotSink{hash: sha256.New(), failAfter: 1})
	expectError(t, err, "disk full")
	if !areAllSlotsFree() {
		t.Fatal("a batch still holds a slot")
	}

	sink := &slotSink{hash: sha256.New(), inlineChunkCount: 30}
	_, err = Inflate(s.section(), s.size(), 0, sink)
	errortest.Must(t, err)
	if expectBytes(t, sink.hash.Sum(nil), expectedSum[:]); sink.prefetchingCount == 0 {
		t.Error("no batch was started")
	}
}

func FuzzPrefetcher(f *testing.F) {
	f.Add(uint64(1), uint32(0), []byte{}, uint16(0))
	f.Add(uint64(2), uint32(50_000), []byte{4, 0, 255}, uint16(5000))
	f.Fuzz(func(t *testing.T, seed uint64, offset uint32, corruption []byte, segmentSize uint16) {
		s := buildPaddedStream(seed%64, 150_000)
		copy(s.encoded[int(offset)%len(s.encoded):], corruption)
		expectSerialResult(t, s.encoded, s.size(), 500+int64(segmentSize/4))
	})
}
