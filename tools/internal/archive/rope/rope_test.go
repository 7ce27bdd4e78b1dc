package rope

import (
	"bytes"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/iotest"
)

func randomBytes(random *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

func TestOverlayMatchesInMemoryEdit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 500 {
		base := randomBytes(random, random.IntN(200))
		expected := slices.Clone(base)
		overlay := Overlay{Padding: random.Int64N(5), Tail: randomBytes(random, random.IntN(5))}
		for offset := random.IntN(40); offset <= len(base); offset += random.IntN(40) {
			span := Span{Offset: int64(offset), Data: randomBytes(random, random.IntN(min(30, len(base)-offset)+1))}
			if len(span.Data) == 0 {
				offset++
			}
			overlay.Spans = slices.Insert(overlay.Spans, 0, span)
			offset += copy(expected[span.Offset:], span.Data)
		}
		expected = slices.Concat(expected, make([]byte, overlay.Padding), overlay.Tail)

		view, err := overlay.Apply(bytes.NewReader(base), int64(len(base)))
		if err != nil {
			t.Fatal(err)
		}
		if err := iotest.TestReader(io.NewSectionReader(view, 0, view.Size()), expected); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		if crc, err := overlay.CRC32(bytes.NewReader(base), int64(len(base)), crc32.ChecksumIEEE(base)); err != nil || crc != crc32.ChecksumIEEE(expected) {
			t.Fatalf("round %d: CRC %08x, %v; expected %08x", round, crc, err, crc32.ChecksumIEEE(expected))
		}
		var streamed bytes.Buffer
		err = overlay.Stream(&streamed, func(w io.Writer) error {
			for chunk := range slices.Chunk(base, 1+round%37) {
				if _, err := w.Write(chunk); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil || !bytes.Equal(streamed.Bytes(), expected) {
			t.Fatalf("round %d: streamed %x, %v; expected %x", round, streamed.Bytes(), err, expected)
		}
	}
}

// drawResizingOverlay returns an overlay for base, and its result.
func drawResizingOverlay(random *rand.Rand, base []byte) (*Overlay, []byte) {
	overlay := &Overlay{Padding: random.Int64N(2), Tail: randomBytes(random, random.IntN(3))}
	var edited []byte
	var end int
	for offset := random.IntN(40); offset <= len(base); offset = end + random.IntN(40) {
		span := Span{Offset: int64(offset), Data: randomBytes(random, random.IntN(min(4, len(base)-offset)+1)), ZeroCount: random.Int64N(3)}
		span.DeletedCount = random.Int64N(min(20, int64(len(base))-span.end()) + 1)
		overlay.Spans = append(overlay.Spans, span)
		edited, end = slices.Concat(edited, base[end:offset], span.Data, make([]byte, span.ZeroCount)), int(span.end())
	}
	return overlay, slices.Concat(edited, base[end:], make([]byte, overlay.Padding), overlay.Tail)
}

func TestComposedOverlaysMatchInMemoryEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for round := range 500 {
		base := randomBytes(random, random.IntN(200))
		first, expected := drawResizingOverlay(random, base)
		second, expected := drawResizingOverlay(random, expected)
		third, expected := drawResizingOverlay(random, expected)
		overlay := Compose(Compose(nil, first), Compose(second, Compose(third, nil)))

		view, err := overlay.Apply(bytes.NewReader(base), int64(len(base)))
		if err != nil {
			t.Fatal(err)
		}
		if err := iotest.TestReader(io.NewSectionReader(view, 0, view.Size()), expected); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		var streamed bytes.Buffer
		err = overlay.Stream(&streamed, func(w io.Writer) error {
			_, err := io.Copy(w, iotest.HalfReader(io.LimitReader(bytes.NewReader(base), int64(len(base)))))
			return err
		})
		if err != nil || !bytes.Equal(streamed.Bytes(), expected) {
			t.Fatalf("round %d: streamed %x, %v; expected %x", round, streamed.Bytes(), err, expected)
		}

		changes, err := overlay.ListChanges(int64(len(base)))
		var rebuilt []byte
		var offset int64
		for _, change := range changes {
			rebuilt, offset = append(rebuilt, base[offset:change.Offset]...), change.Offset+change.OldLength
			rebuilt = append(rebuilt, expected[len(rebuilt):][:change.NewLength]...)
		}
		if rebuilt = append(rebuilt, base[offset:]...); err != nil || !bytes.Equal(rebuilt, expected) {
			t.Fatalf("round %d: changes %v, %v give %x; expected %x", round, changes, err, rebuilt, expected)
		}
	}
}

func TestOverlayRejectsInvalidSpans(t *testing.T) {
	for _, spans := range [][]Span{
		{{Data: []byte("ab")}, {Offset: 1, Data: []byte("c")}}, {{Offset: 3, Data: []byte("ab")}}, {{Offset: -1, Data: []byte("a")}},
		{{Offset: 1, DeletedCount: 4}}, {{DeletedCount: 2}, {Offset: 1, ZeroCount: 1}}, {{ZeroCount: -1}},
	} {
		if _, err := (&Overlay{Spans: spans}).Apply(bytes.NewReader([]byte("1234")), 4); err == nil {
			t.Errorf("%v was accepted", spans)
		}
	}
}

func TestSpoolSpillsToFileAndRemovesIt(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	spool := Spool{memorySize: memoryBudget - chunkSize}
	expected := randomBytes(rand.New(rand.NewPCG(3, 4)), 3*chunkSize+5)
	builder := spool.NewBuilder()
	for chunk := range slices.Chunk(expected, chunkSize/2) {
		if _, err := builder.Write(chunk); err != nil {
			t.Fatal(err)
		}
	}
	built, err := builder.Finish()
	if err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(io.NewSectionReader(built, 0, built.Size()))
	if err != nil || !bytes.Equal(got, expected) || spool.fileSize != 2*chunkSize+5 {
		t.Fatalf("read %d bytes, %v, with %d in the file", len(got), err, spool.fileSize)
	}
	spool.Close()
	if remaining, _ := os.ReadDir(dir); len(remaining) > 0 {
		t.Errorf("temporary files remain: %v", remaining)
	}
}
