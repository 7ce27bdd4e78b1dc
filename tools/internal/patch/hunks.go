package patch

import (
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// FormatHunks returns the hunks of a unified diff between two texts, without a file header.
func FormatHunks(before, after []byte) string {
	old, updated := splitLines(string(before)), splitLines(string(after))
	var out strings.Builder
	for edits := diffLines(old, updated); len(edits) > 0; {
		count := 1
		for count < len(edits) && edits[count].start-edits[count-1].end <= 2*contextLines {
			count++
		}
		out.WriteString(buildFragment(old, updated, edits[:count]).String())
		edits = edits[count:]
	}
	return out.String()
}

func buildFragment(old, updated []string, edits []lineEdit) *gitdiff.TextFragment {
	f := &gitdiff.TextFragment{}
	add := func(op gitdiff.LineOp, lines []string) {
		for _, line := range lines {
			f.Lines = append(f.Lines, gitdiff.Line{Op: op, Line: line})
		}
	}
	first, last := edits[0], edits[len(edits)-1]
	leading, trailing := min(contextLines, first.start), min(contextLines, len(old)-last.end)
	next := first.start - leading
	for _, edit := range edits {
		add(gitdiff.OpContext, old[next:edit.start])
		add(gitdiff.OpDelete, old[edit.start:edit.end])
		add(gitdiff.OpAdd, updated[edit.newStart:edit.newEnd])
		next = edit.end
	}
	add(gitdiff.OpContext, old[next:next+trailing])
	f.OldPosition, f.OldLines = toHunkRange(first.start-leading, last.end+trailing)
	f.NewPosition, f.NewLines = toHunkRange(first.newStart-leading, last.newEnd+trailing)
	return f
}

// toHunkRange returns a 1-based range. An empty range has the position of the preceding line.
func toHunkRange(start, end int) (position, count int64) {
	return int64(min(start+1, end)), int64(end - start)
}
