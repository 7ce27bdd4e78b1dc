package elffile

import (
	"cmp"
	"slices"
	"sort"

	"rules_rewheel/tools/internal/archive/rope"
)

// writeLog holds overwritten spans in write order. A later write takes precedence.
type writeLog []rope.Span

// applyTo applies the writes to data, which holds the file's contents starting at offset.
func (w writeLog) applyTo(data []byte, offset int64) {
	for _, span := range w {
		from, to := max(span.Offset, offset), min(span.Offset+int64(len(span.Data)), offset+int64(len(data)))
		if from < to {
			copy(data[from-offset:to-offset], span.Data[from-span.Offset:])
		}
	}
}

// mergeSpans coalesces the writes into sorted, non-adjacent spans.
func (w writeLog) mergeSpans() []rope.Span {
	var spans []rope.Span
	for _, span := range slices.SortedFunc(slices.Values(w), func(a, b rope.Span) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if n := len(spans); n == 0 || span.Offset > spans[n-1].Offset+int64(len(spans[n-1].Data)) {
			spans = append(spans, rope.Span{Offset: span.Offset})
		}
		last := &spans[len(spans)-1]
		missing := span.Offset - last.Offset + int64(len(span.Data)-len(last.Data))
		last.Data = append(last.Data, make([]byte, max(missing, 0))...)
	}
	for _, span := range w {
		buffer := spans[sort.Search(len(spans), func(i int) bool { return spans[i].Offset > span.Offset })-1]
		copy(buffer.Data[span.Offset-buffer.Offset:], span.Data)
	}
	return spans
}
