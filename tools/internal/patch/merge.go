package patch

import (
	"bytes"
	"slices"
	"strings"
)

const (
	treeMarker      = "<<<<<<< upstream"
	separatorMarker = "======="
	patchMarker     = ">>>>>>> patch"
)

// maxRegionGrowth bounds the lines that upstream may have added within a hunk, and so the work per hunk.
const maxRegionGrowth = 1000

// FindConflictMarker returns the 1-based number of the first line of data that opens or closes a conflict, or 0.
func FindConflictMarker(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if trimmed := bytes.TrimSpace(line); string(trimmed) == treeMarker || string(trimmed) == patchMarker {
			return number
		}
	}
	return 0
}

// mergedHunk is the result of a three-way merge: lines replaces the file's range from start to end.
type mergedHunk struct {
	start, end int
	lines      []string
	resolution Resolution
}

// mergeHunk merges h into the lines near index. The base is h's old lines, so the patch needs no history.
// It returns false if too few of those lines remain to identify the location.
func (t *lineIndex) mergeHunk(h *hunk, index int) (mergedHunk, bool) {
	base := normalizeLines(h.old)
	start, end := t.findRegion(h, base, index)
	if end-start > len(h.old)+len(h.new)+maxRegionGrowth {
		return mergedHunk{}, false
	}
	region := normalizeLines(t.getLines(start, end))
	upstreamEdits := splitLineReplacements(diffLines(base, region))
	retainedCount := countNonBlank(base)
	for _, e := range upstreamEdits {
		retainedCount -= countNonBlank(base[e.start:e.end])
	}
	if retainedCount == 0 || 3*retainedCount < countNonBlank(base) {
		return mergedHunk{}, false
	}

	patched, patchEdits := normalizeLines(h.new), h.listEdits()
	result := mergedHunk{start: start, end: end, resolution: AlreadyApplied}
	add := func(lines ...string) {
		for _, line := range lines {
			if body, ending := cutLineEnding(line); ending != "" {
				line = body + t.detectLineEnding(start)
			}
			result.lines = append(result.lines, line)
		}
	}
	next, upstreamShift, patchShift := 0, 0, 0 // an index in region; each side's index minus the base's
	for len(patchEdits) > 0 {
		if len(upstreamEdits) > 0 && !upstreamEdits[0].overlaps(patchEdits[0]) && upstreamEdits[0].end <= patchEdits[0].start {
			upstreamShift, upstreamEdits = upstreamEdits[0].newEnd-upstreamEdits[0].end, upstreamEdits[1:]
			continue
		}
		// span grows to cover the edits of both sides that overlap each other.
		span, isContested := patchEdits[0], false
		upstreamStartShift, patchStartShift := upstreamShift, patchShift
		for {
			var e lineEdit
			if len(patchEdits) > 0 && patchEdits[0].overlaps(span) {
				e, patchEdits = patchEdits[0], patchEdits[1:]
				patchShift = e.newEnd - e.end
			} else if len(upstreamEdits) > 0 && upstreamEdits[0].overlaps(span) {
				e, upstreamEdits = upstreamEdits[0], upstreamEdits[1:]
				upstreamShift, isContested = e.newEnd-e.end, true
			} else {
				break
			}
			span.start, span.end = min(span.start, e.start), max(span.end, e.end)
		}
		from, to := span.start+upstreamStartShift, span.end+upstreamShift
		ours, theirs := region[from:to], patched[span.start+patchStartShift:span.end+patchShift]
		result.lines, next = append(result.lines, t.getLines(start+next, start+from)...), to
		switch {
		case slices.Equal(ours, theirs):
			result.lines = append(result.lines, t.getLines(start+from, start+to)...)
		case !isContested:
			add(theirs...)
			result.resolution = max(result.resolution, Merged)
		default:
			add(slices.Concat([]string{treeMarker + "\n"}, ours, []string{separatorMarker + "\n"}, theirs, []string{patchMarker + "\n"})...)
			result.resolution = Marked
		}
	}
	result.lines = append(result.lines, t.getLines(start+next, end)...)
	for i, line := range result.lines {
		if !strings.HasSuffix(line, "\n") && (i < len(result.lines)-1 || end < t.lineCount) {
			result.lines[i] += t.detectLineEnding(start)
		}
	}
	return result, true
}

// findRegion returns the range of lines near index that corresponds to base.
func (t *lineIndex) findRegion(h *hunk, base []string, index int) (start, end int) {
	// The narrowest margin that retains the most lines keeps blank lines from matching distant ones.
	bestCount := -1
	for _, margin := range []int{0, contextLines, len(base) + len(h.new)} {
		from, to := min(max(index-margin, 0), t.lineCount), min(max(index+len(base)+margin, 0), t.lineCount)
		edits, count := diffLines(base, normalizeLines(t.getLines(from, to))), countNonBlank(base)
		left, right := from, to
		for _, e := range edits {
			count -= countNonBlank(base[e.start:e.end])
			// Lines beyond the base's ends are not changes to it.
			if surplus := max(e.newEnd-e.newStart-(e.end-e.start), 0); e.start == 0 {
				left += surplus
			} else if e.end == len(base) {
				right -= surplus
			}
		}
		if count > bestCount {
			start, end, bestCount = left, right, count
		}
	}
	if h.startsFile() {
		start = 0
	}
	if h.endsFile() {
		end = t.lineCount
	}
	return start, end
}

// listEdits returns the changes that turn h.old into h.new.
func (h *hunk) listEdits() []lineEdit {
	var oldChanged, newChanged []bool
	for _, line := range h.Lines {
		if line.Old() {
			oldChanged = append(oldChanged, !line.New())
		}
		if line.New() {
			newChanged = append(newChanged, !line.Old())
		}
	}
	return collectEdits(oldChanged, newChanged)
}

// overlaps reports whether two edits change a common line, or one inserts inside the other or at the same index.
func (e lineEdit) overlaps(other lineEdit) bool {
	return e.start < other.end && other.start < e.end || e.start == other.start && e.end == other.end
}

// splitLineReplacements splits each edit that keeps the line count, so that a changed context line does not conflict with its neighbor.
func splitLineReplacements(edits []lineEdit) (split []lineEdit) {
	for _, e := range edits {
		if e.end-e.start != e.newEnd-e.newStart {
			split = append(split, e)
			continue
		}
		for i := range e.end - e.start {
			split = append(split, lineEdit{e.start + i, e.start + i + 1, e.newStart + i, e.newStart + i + 1})
		}
	}
	return split
}

// normalizeLines converts CRLF to LF.
func normalizeLines(lines []string) []string {
	normalized := slices.Clone(lines)
	for i, line := range lines {
		if body, ending := cutLineEnding(line); ending == "\r\n" {
			normalized[i] = body + "\n"
		}
	}
	return normalized
}

func countNonBlank(lines []string) (count int) {
	for _, line := range lines {
		if strings.TrimSpace(line) != "" {
			count++
		}
	}
	return count
}
