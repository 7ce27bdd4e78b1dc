package patch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// findLine returns the indexes of the lines that equal line, ignoring surrounding whitespace.
func (t *lineIndex) findLine(line string) []int {
	if t.byTrimmedLine == nil {
		t.byTrimmedLine = map[string][]int{}
		for index, line := range t.getLines(0, t.lineCount) {
			if isDefinition(line) {
				t.definitions = append(t.definitions, index)
			}
			trimmed := strings.TrimSpace(line)
			t.byTrimmedLine[trimmed] = append(t.byTrimmedLine[trimmed], index)
		}
	}
	return t.byTrimmedLine[strings.TrimSpace(line)]
}

// alignment is an index at which voteCount of a hunk's old lines match.
type alignment struct{ index, voteCount int }

// findAlignments returns the alignments of h's distinctive lines, best first, and the number of those lines.
func (t *lineIndex) findAlignments(h *hunk, expected int) (alignments []alignment, voterCount int) {
	votes := map[int]int{}
	for i, line := range h.old {
		if indexes := t.findLine(line); strings.TrimSpace(line) != "" && len(indexes) <= maxMatches {
			voterCount++
			for _, index := range indexes {
				votes[index-i]++
			}
		}
	}
	for _, index := range slices.Sorted(maps.Keys(votes)) {
		alignments = append(alignments, alignment{index, votes[index]})
	}
	slices.SortStableFunc(alignments, func(a, b alignment) int {
		return cmp.Or(b.voteCount-a.voteCount, distance(a.index, expected)-distance(b.index, expected))
	})
	return alignments, voterCount
}

// findSimilarBlocks returns the start of each separate block that may be h's location, best first: the best
// alignment, and every other that has half of h's lines.
func (t *lineIndex) findSimilarBlocks(h *hunk, expected int) (blocks []int) {
	alignments, voterCount := t.findAlignments(h, expected)
	for _, a := range alignments {
		if len(blocks) > 0 && 2*a.voteCount < voterCount || len(blocks) == maxMatches {
			break
		}
		if !slices.ContainsFunc(blocks, func(block int) bool { return h.isSameBlock(block, a.index) }) && !t.contradictsHeading(h, a.index) {
			blocks = append(blocks, a.index)
		}
	}
	return blocks
}

// isSameBlock reports whether two alignments differ only by lines that were added or removed inside the hunk.
func (h *hunk) isSameBlock(a, b int) bool { return distance(a, b) < max(len(h.old), len(h.new)) }

// contradictsHeading reports whether the file has the definition that h's @@ line names, and index is under another one.
func (t *lineIndex) contradictsHeading(h *hunk, index int) bool {
	heading := strings.TrimSpace(h.Comment)
	occurrences := t.findLine(heading)
	if !isDefinition(heading) || len(occurrences) == 0 {
		return false
	}
	start := 0 // of the top-level definition that encloses index
	if count, _ := slices.BinarySearch(t.definitions, index); count > 0 {
		start = t.definitions[count-1]
	}
	next, _ := slices.BinarySearch(occurrences, start)
	isUnderHeading := next < len(occurrences) && occurrences[next] < index
	return !isUnderHeading && !t.addedDefinitions[strings.TrimSpace(t.getLine(start))]
}

// isDefinition matches the lines that every diff program takes as a heading in Python code.
func isDefinition(line string) bool { return hasAnyPrefix(line, "def ", "async def ", "class ") }

// listAddedDefinitions returns the definitions that d adds. Once they are applied, they can precede a hunk instead of its heading.
func (d *fileDiff) listAddedDefinitions() map[string]bool {
	added := map[string]bool{}
	for _, h := range d.hunks {
		for _, line := range h.Lines {
			if !line.Old() && isDefinition(line.Line) {
				added[strings.TrimSpace(line.Line)] = true
			}
		}
	}
	return added
}
