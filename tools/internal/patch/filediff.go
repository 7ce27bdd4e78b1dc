package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// parseFileDiff parses the file diff at the start of lines, and returns the number of lines consumed. An error starts with a line number.
func parseFileDiff(lines []string, first int) (*fileDiff, int, error) {
	if path := parseNoticePath(lines[0]); path != "" {
		const message = "the patch names this file but lacks its contents; generate it with `git diff --binary` or `diff -ruN`, or delete the line"
		return &fileDiff{oldPath: path, newPath: path, prefixed: hasAnyPrefix(path, "a/", "b/"), line: first, text: lines[0], parsed: &gitdiff.File{}, omittedContentsError: message}, 1, nil
	}
	body := countHeaderLines(lines)
	end := body
	for end < len(lines) && (!startsFileDiff(lines[end:]) || end == body && strings.HasPrefix(lines[end], "Binary files ")) {
		end++
	}
	atEnd := end == len(lines)
	lines = lines[:end]
	// Diff programs end header lines with LF, so a CR there was added later. Under an LF header, a CR belongs to the file's contents.
	if slices.ContainsFunc(lines[:body], func(line string) bool { return strings.HasSuffix(line, "\r\n") }) {
		lines = normalizeLines(lines)
	}

	d := &fileDiff{line: first}
	var attributes string
	d.header, attributes = parseHeader(lines[:body])
	if d.oldPath == "" && d.newPath == "" {
		return nil, 0, fmt.Errorf("%d: this header names no file", first)
	}
	source := gitHeader + "a/f b/f\n" + attributes
	lineShift := first + body - 1 - strings.Count(source, "\n")
	source += strings.Join(lines[body:], "")
	if atEnd {
		source += strings.Repeat("\n", contextLines)
	}
	files, _, err := gitdiff.Parse(strings.NewReader(source))
	if err != nil {
		return nil, 0, convertGitdiffError(err, first, lineShift, first+end-1)
	}
	d.parsed = files[0]

	consumed, err := d.parseBody(lines, body)
	if err != nil {
		return nil, 0, err
	}
	d.text = strings.Join(lines[:consumed], "")
	d.finalizeHeader()
	return d, consumed, nil
}

const (
	lineCountHint      = "the patch is truncated, or was edited without updating the counts in its @@ line"
	missingHunkMessage = "no hunk follows this file's header; the patch is truncated or corrupt"
)

func convertGitdiffError(err error, first, shift, last int) error {
	var line int
	_, _ = fmt.Sscanf(err.Error(), "gitdiff: line %d:", &line) // without a line number, the file diff's first line is reported
	reason := strings.TrimPrefix(err.Error(), fmt.Sprintf("gitdiff: line %d: ", line))
	if hasAnyPrefix(reason, "invalid line operation", "fragment header miscounts", "no content following", "fragment contains no changes") {
		reason = "a hunk's line count does not match its header: " + lineCountHint
	} else {
		reason = "the patch is corrupt: " + reason
	}
	return fmt.Errorf("%d: %s", min(max(first, line+shift), last), reason)
}

// parseBody maps gitdiff's fragments to patch lines, and rejects hunk lines that gitdiff did not consume.
func (d *fileDiff) parseBody(lines []string, index int) (int, error) {
	if d.parsed.IsBinary {
		return index + countBinaryLines(lines[index:], d.parsed), nil
	}
	for _, fragment := range d.parsed.TextFragments {
		start := index
		index++
		for _, line := range fragment.Lines {
			index++
			if line.NoEOL() {
				index++
			}
		}
		h, err := newHunk(fragment, d.line+start, index > len(lines))
		if err != nil {
			return 0, fmt.Errorf("%d: %w", d.line+start, err)
		}
		index = min(index, len(lines))
		h.text = strings.Join(lines[min(start, index):index], "")
		d.hunks = append(d.hunks, h)
	}
	if len(d.hunks) == 0 && d.requiresHunks() {
		return 0, fmt.Errorf("%d: %s", d.line, missingHunkMessage)
	}
	for next := index; next < len(lines) && !isSignature(lines[next:]); next++ {
		if strings.TrimSpace(lines[next]) == "" {
			continue
		}
		if hasAnyPrefix(lines[next], "+", "-", " ", `\`) {
			return 0, fmt.Errorf("%d: this line is past the end of its hunk: %s", d.line+next, lineCountHint)
		}
		break
	}
	return index, nil
}

func countBinaryLines(lines []string, diff *gitdiff.File) int {
	length := 1
	for _, fragment := range []*gitdiff.BinaryFragment{diff.BinaryFragment, diff.ReverseBinaryFragment} {
		if fragment != nil {
			length += strings.Count(fragment.String(), "\n")
		}
	}
	return min(length, len(lines))
}

// isSignature reports whether lines start with the mail signature of git format-patch.
func isSignature(lines []string) bool {
	return strings.TrimRight(lines[0], " \n") == "--" && len(lines) > 1 && !hasAnyPrefix(lines[1], "+", "-", " ", "@@")
}

// requiresHunks reports whether the header declares a content change.
func (d *fileDiff) requiresHunks() bool {
	switch parsed := d.parsed; {
	case d.hasOldFileLine:
		return true
	case parsed.IsNew:
		return !matchesBlobID(nil, parsed.NewOIDPrefix)
	case parsed.IsDelete:
		return false
	case d.rename || d.copy:
		return parsed.OldOIDPrefix != parsed.NewOIDPrefix || parsed.Score > 0 && parsed.Score < 100
	default:
		return parsed.NewMode == 0 || parsed.OldOIDPrefix != parsed.NewOIDPrefix
	}
}

// finalizeHeader clears the path of a side where the file does not exist, and detects omitted binary data.
func (d *fileDiff) finalizeHeader() {
	singleHunk := len(d.hunks) == 1
	switch {
	case d.parsed.IsNew || d.oldEpoch && singleHunk && len(d.hunks[0].old) == 0:
		d.oldPath = ""
	case d.parsed.IsDelete || d.newEpoch && singleHunk && len(d.hunks[0].new) == 0:
		d.newPath = ""
	}
	if d.parsed.IsBinary && d.parsed.BinaryFragment == nil && (d.newPath != "" || d.parsed.OldOIDPrefix == "") {
		d.omittedContentsError = "the patch says that this binary file differs but lacks its contents; generate it with `git diff --binary`"
	}
}

// hunk replaces the old lines with the new lines.
type hunk struct {
	*gitdiff.TextFragment
	old, new []string
	line     int // line number in the patch
	text     string
	padded   bool // the patch ended early, and the missing lines are assumed to be blank context
}

// startsFile reports whether the hunk's lack of leading context anchors it to the start of the file.
func (h *hunk) startsFile() bool {
	return h.LeadingContext == 0 && h.TrailingContext > 0 && h.OldPosition <= 1
}

// endsFile reports whether the hunk is anchored to the end of the file.
func (h *hunk) endsFile() bool {
	return h.TrailingContext == 0 && h.LeadingContext > 0 || len(h.new) > 0 && !strings.HasSuffix(h.new[len(h.new)-1], "\n")
}

func newHunk(fragment *gitdiff.TextFragment, line int, padded bool) (*hunk, error) {
	h := &hunk{TextFragment: fragment, line: line, padded: padded}
	for _, line := range fragment.Lines {
		if line.Old() {
			h.old = append(h.old, line.Line)
		}
		if line.New() {
			h.new = append(h.new, line.Line)
		}
	}
	if padded && h.TrailingContext > max(h.LeadingContext, contextLines) {
		return nil, errors.New("the patch ends inside this hunk: " + lineCountHint)
	}
	for _, side := range [][]string{h.old, h.new} {
		for i, line := range side {
			if line == "" || i < len(side)-1 && !strings.HasSuffix(line, "\n") {
				return nil, errors.New(`this hunk has "\ No newline at end of file" at a position that cannot be the end of a file`)
			}
		}
	}
	return h, nil
}
