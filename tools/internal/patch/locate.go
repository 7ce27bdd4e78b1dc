package patch

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
)

// applyHunks locates every hunk in the original lines, so that one hunk's result is never another's
// context, and then writes the result in one pass. If merge is set, it also writes the rejected hunks that can be merged.
func applyHunks(text *lineBuffer, d *fileDiff, merge bool) (*lineBuffer, []rejectedHunk) {
	t := &lineIndex{lineBuffer: text, addedDefinitions: d.listAddedDefinitions()}
	splices, isOccupied := map[int]splice{}, map[int]bool{}
	reserve := func(start int, s splice) bool {
		end := start + max(s.lineCount, 1)
		for index := start; index < end; index++ {
			if isOccupied[index] {
				return false
			}
		}
		for index := start; index < end; index++ {
			isOccupied[index] = true
		}
		splices[start] = s
		return true
	}
	var rejectedHunks []rejectedHunk
	var mismatches []int // the expected index of each rejected hunk
	isOtherVersion := sync.OnceValue(func() bool { return !matchesBlobID(text.join(), d.parsed.OldOIDPrefix) })
	offset := 0
	for i, h := range d.hunks {
		statedIndex := int(min(max(h.OldPosition-1, 0), 1<<30))
		expected := statedIndex + offset
		index, failure := t.locateHunk(h, expected)
		// If the added lines begin like the context after them, a hunk still matches once it is applied. It
		// adds a duplicate on purpose only if the file may be the one that the patch was generated from.
		if growth := len(h.new) - len(h.old); failure == nil && growth > 0 {
			switch {
			case t.matchesAt(h.new, index) && (h.TrailingContext == 0 || h.addsDistinctLine() && isOtherVersion()):
				failure = newAppliedReject(index)
			case t.matchesAt(h.new, index-growth) && (h.LeadingContext == 0 || h.addsDistinctLine() && isOtherVersion()):
				index, failure = index-growth, newAppliedReject(index-growth)
			}
		}
		switch {
		case failure == nil && reserve(index, splice{len(h.old), t.renderHunk(h, index)}):
			offset = index - statedIndex
			continue
		case failure == nil:
			failure = &rejectedHunk{reason: fmt.Sprintf("matches at line %d, where it overlaps an earlier hunk", index+1)}
		case failure.resolution == AlreadyApplied:
			offset = index - statedIndex + len(h.new) - len(h.old)
		}
		failure.hunk, failure.number = h, i+1
		rejectedHunks, mismatches = append(rejectedHunks, *failure), append(mismatches, expected)
	}
	for i, expected := range mismatches {
		rejected := &rejectedHunks[i]
		if rejected.resolution != Unresolved || rejected.hunk.padded {
			continue
		}
		m, ok := t.mergeAtOwnLocation(rejected.hunk, expected)
		if ok && (m.resolution == AlreadyApplied || merge && reserve(m.start, splice{m.end - m.start, m.lines})) {
			verb := map[Resolution]string{AlreadyApplied: "is already applied,", Merged: "has different context", Marked: "conflicts"}[m.resolution]
			rejected.reason, rejected.resolution = fmt.Sprintf("%s at line %d", verb, m.start+1), m.resolution
		}
	}
	return text.applySplices(splices), rejectedHunks
}

// applyHunksToBytes is applyHunks for a file that is not yet split into lines.
func applyHunksToBytes(data []byte, d *fileDiff, merge bool) ([]byte, []rejectedHunk) {
	if err := limits.CheckLines("the member", data); err != nil {
		return nil, []rejectedHunk{{reason: err.Error() + "; use `replace` to supply its new contents"}}
	}
	text, rejectedHunks := applyHunks(newLineBuffer(data), d, merge)
	return text.join(), rejectedHunks
}

// mergeAtOwnLocation merges h into the block that resembles it. If several do, only a conflict is an
// acceptable result, since the user then reviews the location.
func (t *lineIndex) mergeAtOwnLocation(h *hunk, expected int) (mergedHunk, bool) {
	blocks := t.findSimilarBlocks(h, expected)
	if len(blocks) == 0 {
		return mergedHunk{}, false
	}
	merged, ok := t.mergeHunk(h, slices.MinFunc(blocks, func(a, b int) int { return distance(a, expected) - distance(b, expected) }))
	return merged, ok && (len(blocks) == 1 || merged.resolution == Marked)
}

// locateHunk returns the line index where h applies: expected if it matches there, or else the unique match.
// For a hunk that is already applied, it returns the index of the result.
func (t *lineIndex) locateHunk(h *hunk, expected int) (int, *rejectedHunk) {
	if len(h.old) == 0 {
		switch {
		case t.lineCount == 0:
			return 0, nil
		case t.lineCount == len(h.new) && t.matchesAt(h.new, 0):
			return 0, newAppliedReject(0)
		}
		return 0, &rejectedHunk{reason: "has no context, so its position cannot be verified; generate the patch with context lines, not with -U0"}
	}

	candidates := []int{expected}
	if !t.appliesAt(h, expected) {
		switch {
		case h.endsFile():
			candidates = []int{t.lineCount - len(h.old)}
		case h.startsFile():
			candidates = []int{0}
		default:
			candidates = t.findMatches(h.old)
		}
		candidates = slices.DeleteFunc(candidates, func(index int) bool { return !t.appliesAt(h, index) })
		if index, ok := t.findAppliedResult(h, candidates, expected); ok && t.isOwnLocation(h, index, expected) {
			return index, newAppliedReject(index)
		} else if ok && len(candidates) > 0 {
			return 0, &rejectedHunk{reason: fmt.Sprintf("is ambiguous: its result is at line %d, and it matches at lines %s; add more context lines", index+1, formatLineNumbers(candidates))}
		}
	}
	switch {
	case len(candidates) == 0 && h.padded:
		return 0, &rejectedHunk{reason: "is missing its last lines: " + lineCountHint}
	case len(candidates) == 0:
		return 0, &rejectedHunk{reason: "does not match" + t.describeNearestMatch(h, expected)}
	case len(candidates) > 1:
		return 0, &rejectedHunk{reason: fmt.Sprintf("is ambiguous: it is not at line %d, and matches at lines %s; add more context lines", expected+1, formatLineNumbers(candidates))}
	}
	return candidates[0], nil
}

func newAppliedReject(index int) *rejectedHunk {
	return &rejectedHunk{reason: fmt.Sprintf("is already applied, at line %d", index+1), resolution: AlreadyApplied}
}

// addsDistinctLine reports whether h adds a line that its old lines lack, unlike a hunk that extends a run of equal lines.
func (h *hunk) addsDistinctLine() bool {
	old := slices.Sorted(slices.Values(h.old))
	return slices.ContainsFunc(h.new, func(line string) bool {
		_, found := slices.BinarySearch(old, line)
		return !found
	})
}

func (t *lineIndex) appliesAt(h *hunk, index int) bool {
	return t.matchesAt(h.old, index) && (!h.startsFile() || index == 0) && (!h.endsFile() || index+len(h.old) == t.lineCount)
}

// findAppliedResult finds the hunk's result that is closest to expected, if it is closer than every candidate.
func (t *lineIndex) findAppliedResult(h *hunk, candidates []int, expected int) (int, bool) {
	if len(h.new) == 0 || h.LeadingContext+h.TrailingContext == 0 && len(candidates) > 0 {
		return 0, false
	}
	matches := []int{expected}
	if !t.matchesAt(h.new, expected) {
		matches = t.findMatches(h.new)
		slices.SortStableFunc(matches, func(a, b int) int { return distance(a, expected) - distance(b, expected) })
	}
	for _, index := range matches {
		// Without added lines or context on both sides, the result is only context, which an unpatched file can also contain.
		if h.LinesAdded == 0 && (h.LeadingContext == 0 && index > 0 || h.TrailingContext == 0 && index+len(h.new) < t.lineCount) {
			continue
		}
		isBetterMatch := func(candidate int) bool {
			overlaps := index < candidate+len(h.old) && candidate < index+len(h.new)
			return overlaps && !h.endsFile() && !h.startsFile() || distance(candidate, expected) < distance(index, expected) || candidate == index
		}
		if !slices.ContainsFunc(candidates, isBetterMatch) && !t.contradictsHeading(h, index) {
			return index, true
		}
	}
	return 0, false
}

// isOwnLocation reports whether the result at index is h's, and not a similar block that always had those lines:
// it is at the expected line, or no similar block lacks the change.
func (t *lineIndex) isOwnLocation(h *hunk, index, expected int) bool {
	if index == expected {
		return true
	}
	if h.LeadingContext+h.TrailingContext == 0 && len(h.new) < t.lineCount {
		return false
	}
	results := t.findMatches(h.new)
	return !slices.ContainsFunc(t.findSimilarBlocks(h, expected), func(block int) bool {
		return !slices.ContainsFunc(results, func(result int) bool {
			return block == result || block == result+len(h.new)-len(h.old) || distance(block, result) < len(h.old)/2
		})
	})
}

// renderHunk returns the result of h at index. New lines are verbatim if the hunk's old lines have the file's line endings.
// Otherwise the patch's line endings were converted, and the file's are preserved.
func (t *lineIndex) renderHunk(h *hunk, index int) (lines []string) {
	convert := !slices.Equal(h.old, t.getLines(index, index+len(h.old)))
	for _, line := range h.Lines {
		body, end := cutLineEnding(line.Line)
		switch {
		case line.Old():
			if line.New() {
				lines = append(lines, t.getLine(index))
			}
			index++
		case convert && end != "":
			lines = append(lines, body+t.detectLineEnding(index))
		default:
			lines = append(lines, line.Line)
		}
	}
	return lines
}

func formatLineNumbers(candidates []int) string {
	var numbers []string
	for _, index := range candidates {
		numbers = append(numbers, strconv.Itoa(index+1))
	}
	return textutil.JoinTruncated(numbers)
}

func distance(a, b int) int { return max(a-b, b-a) }
