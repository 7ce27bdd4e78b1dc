package rope

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// Overlay is an edit that keeps the order of the base's bytes: some are overwritten or deleted, and more are appended.
type Overlay struct {
	// Spans must not overlap.
	Spans []Span
	// Padding is the number of zero bytes between the old end and Tail.
	Padding int64
	Tail    []byte

	// previous, if set, is applied first. The offsets of Spans refer to its result.
	previous *Overlay
}

// Span overwrites the bytes at Offset with Data, and replaces the DeletedCount bytes after those with ZeroCount zeros.
type Span struct {
	Offset                  int64
	Data                    []byte
	DeletedCount, ZeroCount int64
}

// end returns the offset in the base of the first byte after the span.
func (s Span) end() int64 { return s.Offset + int64(len(s.Data)) + s.DeletedCount }

// Compose returns the overlay that applies first, and then second to the result. A nil overlay changes nothing.
func Compose(first, second *Overlay) *Overlay {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	composed := *second
	composed.previous = Compose(first, second.previous)
	return &composed
}

// WithoutTail returns a copy of o that lacks o.Tail.
func (o *Overlay) WithoutTail() *Overlay {
	truncated := *o
	truncated.Tail = nil
	return &truncated
}

// Apply returns the edited view of base, and sorts o.Spans. o may be nil.
func (o *Overlay) Apply(base io.ReaderAt, size int64) (*Rope, error) {
	edited := &Rope{}
	if o == nil {
		edited.Append(base, 0, size)
		return edited, nil
	}
	input, err := o.previous.Apply(base, size)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(o.Spans, func(a, b Span) int { return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.end(), b.end())) })
	var offset int64
	for _, span := range o.Spans {
		if span.Offset < offset || span.end() > input.size || min(span.DeletedCount, span.ZeroCount) < 0 {
			return nil, fmt.Errorf("overlay span at offset %d overlaps another span or exceeds the base size %d", span.Offset, input.size)
		}
		edited.appendRange(input, offset, span.Offset)
		edited.AppendBytes(span.Data)
		edited.Append(zeroReader{}, 0, span.ZeroCount)
		offset = span.end()
	}
	edited.appendRange(input, offset, input.size)
	edited.Append(zeroReader{}, 0, o.Padding)
	edited.AppendBytes(o.Tail)
	return edited, nil
}

// Change replaces OldLength bytes at Offset in the base with NewLength other bytes.
type Change struct{ Offset, OldLength, NewLength int64 }

// ListChanges returns, in order, what differs between a base of the given size and the edited bytes.
func (o *Overlay) ListChanges(size int64) ([]Change, error) {
	type baseReader struct{ io.ReaderAt }
	edited, err := o.Apply(baseReader{}, size)
	if err != nil {
		return nil, err
	}
	var changes []Change
	var oldOffset, newOffset int64
	for _, p := range append(edited.pieces, piece{source: baseReader{}, offset: size, start: edited.size}) {
		if _, isRetained := p.source.(baseReader); isRetained {
			if p.offset > oldOffset || p.start > newOffset {
				changes = append(changes, Change{oldOffset, p.offset - oldOffset, p.start - newOffset})
			}
			oldOffset, newOffset = p.offset+p.length, p.start+p.length
		}
	}
	return changes, nil
}

// Stream writes the edited bytes to out, for a base where sequential reads are faster than random access. Apply must have
// validated the overlay.
func (o *Overlay) Stream(out io.Writer, base func(io.Writer) error) error {
	if o == nil {
		return base(out)
	}
	w := &overlayWriter{out: out, spans: o.Spans}
	if err := o.previous.Stream(w, base); err != nil {
		return err
	}
	if err := w.writeReachedSpans(); err != nil {
		return err
	}
	if err := writeZeros(out, o.Padding); err != nil {
		return err
	}
	_, err := out.Write(o.Tail)
	return err
}

// overlayWriter forwards a stream to out, replacing the bytes that spans cover.
type overlayWriter struct {
	out   io.Writer
	spans []Span
	// offset counts the bytes received. Those before resumeOffset have been replaced.
	offset, resumeOffset int64
}

func (w *overlayWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if err := w.writeReachedSpans(); err != nil {
			return len(p) - len(rest), err
		}
		count := int64(len(rest))
		if w.offset < w.resumeOffset {
			count = min(count, w.resumeOffset-w.offset)
		} else {
			if len(w.spans) > 0 {
				count = min(count, w.spans[0].Offset-w.offset)
			}
			if _, err := w.out.Write(rest[:count]); err != nil {
				return len(p) - len(rest), err
			}
		}
		rest, w.offset = rest[count:], w.offset+count
	}
	return len(p), nil
}

func (w *overlayWriter) writeReachedSpans() error {
	for ; len(w.spans) > 0 && w.spans[0].Offset == w.offset; w.spans = w.spans[1:] {
		if _, err := w.out.Write(w.spans[0].Data); err != nil {
			return err
		}
		if err := writeZeros(w.out, w.spans[0].ZeroCount); err != nil {
			return err
		}
		w.resumeOffset = w.spans[0].end()
	}
	return nil
}

func writeZeros(out io.Writer, count int64) error {
	_, err := io.CopyN(out, io.NewSectionReader(zeroReader{}, 0, count), count)
	return err
}

type zeroReader struct{}

func (zeroReader) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}
