package patch

import (
	"fmt"
	"index/suffixarray"
	"slices"
	"strings"
)

// maxMatches bounds the work per hunk in a repetitive file.
const maxMatches = 32

// lineIndex searches a file for line sequences, treating LF and CRLF as equal. Its indexes are built
// lazily and once, so that no hunk costs a pass over the file.
type lineIndex struct {
	*lineBuffer
	addedDefinitions map[string]bool // by the file diff that is being applied

	searchCost int // of findByRareLine so far, in blocks and lines
	suffixes   *suffixarray.Index
	starts     []int // offset of each line's preceding LF in the indexed bytes

	byTrimmedLine map[string][]int // line indexes, keyed by the line without surrounding whitespace
	definitions   []int            // indexes of the top-level definitions; built with byTrimmedLine
}

func cutLineEnding(line string) (body, end string) {
	body, hasNewline := strings.CutSuffix(line, "\n")
	if hasNewline {
		body = strings.TrimSuffix(body, "\r")
	}
	return body, line[len(body):]
}

func equalLines(a, b string) bool {
	bodyA, endA := cutLineEnding(a)
	bodyB, endB := cutLineEnding(b)
	return bodyA == bodyB && (endA == "") == (endB == "")
}

func (t *lineIndex) matchesAt(lines []string, index int) bool {
	return index >= 0 && index+len(lines) <= t.lineCount && slices.EqualFunc(lines, t.getLines(index, index+len(lines)), equalLines)
}

func (t *lineIndex) detectLineEnding(index int) string {
	for _, near := range []int{index - 1, index, index - 2} {
		if near >= 0 && near < t.lineCount {
			if _, end := cutLineEnding(t.getLine(near)); end != "" {
				return end
			}
		}
	}
	return "\n"
}

// findMatches returns up to maxMatches sorted indexes at which lines occur.
func (t *lineIndex) findMatches(lines []string) []int {
	if !strings.HasSuffix(lines[len(lines)-1], "\n") {
		if index := t.lineCount - len(lines); t.matchesAt(lines, index) {
			return []int{index}
		}
		return nil
	}
	if matches, ok := t.findByRareLine(lines); ok {
		return matches
	}
	if t.suffixes == nil {
		var joined []byte
		joined, t.starts = joinWithLF(t.getLines(0, t.lineCount))
		t.suffixes = suffixarray.New(joined)
	}
	pattern, _ := joinWithLF(lines)
	candidates := t.suffixes.Lookup(pattern, maxMatches)
	for i, offset := range candidates {
		candidates[i], _ = slices.BinarySearch(t.starts, offset)
	}
	slices.Sort(candidates)
	return candidates
}

// findByRareLine uses the blocks' indexes, which outlast an edit. It returns false if every line is
// frequent, or once its searches have cost about as much as a suffix array would.
func (t *lineIndex) findByRareLine(lines []string) (matches []int, ok bool) {
	for offset, line := range lines {
		if t.searchCost += len(t.blocks) + len(lines); t.searchCost > t.lineCount {
			break
		}
		if candidates := t.findCandidates(line, maxMatches); len(candidates) < maxMatches {
			for _, candidate := range candidates {
				if t.matchesAt(lines, candidate-offset) {
					matches = append(matches, candidate-offset)
				}
			}
			return matches, true
		}
	}
	return nil, false
}

// joinWithLF prepends an LF, so that a match can begin only at the start of a line.
func joinWithLF(lines []string) (joined []byte, starts []int) {
	joined, starts = []byte{'\n'}, make([]int, len(lines))
	for i, line := range lines {
		starts[i] = len(joined) - 1
		body, end := cutLineEnding(line)
		if joined = append(joined, body...); end != "" {
			joined = append(joined, '\n')
		}
	}
	return joined, starts
}

// describeNearestMatch reports the first difference at the position that shares the most lines with h.
func (t *lineIndex) describeNearestMatch(h *hunk, expected int) string {
	best, message := expected, ", and the file has no similar lines"
	if alignments, _ := t.findAlignments(h, expected); len(alignments) > 0 {
		best = alignments[0].index
		message = fmt.Sprintf("; the nearest match is at line %d", max(best, 0)+1)
	}
	for i, line := range h.old {
		switch index := best + i; {
		case index < 0:
			return fmt.Sprintf("%s\n  expected: %s\n  found:    the start of the file", message, quoteLine(line))
		case index >= t.lineCount:
			return fmt.Sprintf("%s\n  expected: %s\n  found:    the end of the file", message, quoteLine(line))
		case !equalLines(line, t.getLine(index)):
			if slices.Equal(strings.Fields(line), strings.Fields(t.getLine(index))) {
				message += ", where whitespace differs"
			}
			return fmt.Sprintf("%s\n  expected: %s\n  found:    %s (line %d)", message, quoteLine(line), quoteLine(t.getLine(index)), index+1)
		}
	}
	if h.startsFile() && best > 0 {
		return message + ", but the hunk starts the file and other lines precede it there"
	}
	return message + ", but the hunk ends the file and more lines follow there"
}

func quoteLine(line string) string {
	body, end := cutLineEnding(line)
	if end == "" {
		return fmt.Sprintf("%.200q with no newline", body)
	}
	return fmt.Sprintf("%.200q", body)
}
