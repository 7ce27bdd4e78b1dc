package wheel

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
	"rules_rewheel/tools/testutil/ziptest"
)

const largeMember = "demo/large"

// planWriting returns spans in descending order, which PlanFunc allows.
func planWriting(text string) PlanFunc {
	return func(*Member, io.ReaderAt) (*rope.Overlay, error) {
		return &rope.Overlay{Spans: []rope.Span{{Offset: 50, Data: []byte("x")}, {Offset: 5, Data: []byte(text)}}, Tail: []byte("tail")}, nil
	}
}

func buildLargeWheel(word string) []byte {
	return wheeltest.Wheel{Filename: demo().Filename, Files: map[string]string{largeMember: strings.Repeat(word, maxInMemorySize/4)}}.Bytes()
}

type countingReader struct {
	io.ReaderAt
	readCount atomic.Int64
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.readCount.Add(1)
	return r.ReaderAt.ReadAt(p, offset)
}

func TestSpeculativeHashIsUsedOnlyIfCorrect(t *testing.T) {
	path := saveWheel(t, buildLargeWheel("magic"))
	var expected []byte
	for name, speculate := range map[string]PlanFunc{
		"correct": planWriting("new"),
		"correct but for the tail": func(m *Member, contents io.ReaderAt) (*rope.Overlay, error) {
			overlay, err := planWriting("new")(m, contents)
			overlay.Tail = []byte("other")
			return overlay, err
		},
		"incorrect":     planWriting("old"),
		"out of bounds": planWriting(strings.Repeat("x", 2*maxInMemorySize)),
		"failed":        func(*Member, io.ReaderAt) (*rope.Overlay, error) { return nil, errors.New("invalid header") },
	} {
		w := mustOpen(t, path, Options{})
		errortest.Must(t, w.ApplyOverlays(w.Members(), "magic", planWriting("new"), speculate))

		// Without a speculative hash, the member has to be inflated again.
		counter := &countingReader{ReaderAt: w.source}
		w.source = counter
		_, err := w.SHA256(largeMember)
		errortest.Must(t, err)
		if used := counter.readCount.Load() == 0; used != strings.HasPrefix(name, "correct") {
			t.Errorf("%s speculation: used = %t", name, used)
		}

		var out bytes.Buffer
		_, err = w.Write(&out)
		errortest.Must(t, err)
		if expected == nil {
			expected = out.Bytes()
			_, err = wheeltest.ReadValidated(saveWheel(t, expected))
			errortest.Must(t, err)
		} else if !bytes.Equal(out.Bytes(), expected) {
			t.Errorf("%s speculation: the output differs", name)
		}
	}
}

func TestSpeculationValidatesTheMember(t *testing.T) {
	archive := ziptest.Parse(buildLargeWheel("magic"))
	*archive.Member(largeMember) = *ziptest.Parse(buildLargeWheel("MAGIC")).Member(largeMember)
	w := mustOpen(t, saveWheel(t, archive.Bytes()), Options{})
	_, err := w.members[largeMember].computeSpeculativeHash("MAGIC", planWriting("new"))
	errortest.Expect(t, err, "RECORD gives")
}
