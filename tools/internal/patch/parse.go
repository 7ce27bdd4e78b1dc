package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"rules_rewheel/tools/internal/base/glob"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

// contextLines is the default context of diff programs, and therefore the maximum number of blank
// lines that an editor can have trimmed from the end of a patch.
const contextLines = 3

// parsedPatch is a patch file split into file diffs and the surrounding text.
type parsedPatch struct {
	File
	includeSet, excludeSet glob.Set
	fileDiffs              []*fileDiff
	trailer                string // text after the last file diff
}

// fileDiff is the section of a patch that changes one file.
type fileDiff struct {
	header
	line                 int    // 1-based line number in the patch
	preamble             string // preceding text, such as a commit message
	text                 string
	parsed               *gitdiff.File
	hunks                []*hunk
	omittedContentsError string // error message, set if the patch names the file but omits its contents

	oldRepositoryPath, newRepositoryPath string // the paths without a/ and b/, or their equivalents

	// newPlan sets the remaining fields.
	source, target string // the member names of the two paths
	omitReason     string // empty if the file diff is to be applied
}

// parsePatch passes one file diff at a time to gitdiff. Given a whole patch, gitdiff skips the
// excess lines of a miscounted hunk and drops the first component of each path.
func parsePatch(file File) (*parsedPatch, error) {
	if err := file.Validate(); err != nil {
		return nil, err
	}
	text, err := userfile.DecodeText(file.Text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	if err := limits.CheckLines(file.Name, text); err != nil {
		return nil, err
	}
	lines := splitLines(string(text))
	if len(lines) == 1 && strings.Contains(strings.TrimSpace(lines[0]), "\r") {
		return nil, fmt.Errorf("%s has CR-only line endings; save it with LF or CRLF", file.Name)
	}
	if last := len(lines) - 1; last >= 0 && !strings.HasSuffix(lines[last], "\n") {
		lines[last] += "\n"
	}
	doc := &parsedPatch{File: file, includeSet: glob.NewSet(file.Include), excludeSet: glob.NewSet(file.Exclude)}
	preambleStart := 0 // index of the first line after the previous file diff
	for index := 0; index < len(lines); {
		if !startsFileDiff(lines[index:]) {
			if failure := diagnoseStrayLine(lines[index:]); failure != "" {
				return nil, fmt.Errorf("%s:%d: %s", file.Name, index+1, failure)
			}
			index++
			continue
		}
		d, consumed, err := parseFileDiff(lines[index:], index+1)
		if err != nil {
			return nil, fmt.Errorf("%s:%w", file.Name, err)
		}
		start := index
		for start > preambleStart && hasAnyPrefix(lines[start-1], "diff -", "Index: ", "==========") {
			start--
		}
		d.preamble = strings.Join(lines[preambleStart:start], "")
		d.text = strings.Join(lines[start:index], "") + d.text
		doc.fileDiffs = append(doc.fileDiffs, d)
		index += consumed
		preambleStart = index
	}
	doc.trailer = strings.Join(lines[preambleStart:], "")
	if len(doc.fileDiffs) == 0 && strings.TrimSpace(doc.trailer) != "" {
		first, _, _ := strings.Cut(strings.TrimSpace(doc.trailer), "\n")
		return nil, fmt.Errorf("%s contains no unified diff: expected the output of `git diff --no-color` or `diff -u`, found %.60q", file.Name, first)
	}
	setRepositoryPaths(doc.fileDiffs)
	return doc, doc.checkComplete()
}

// startsFileDiff needs no hunk line counts, since no hunk line matches these prefixes.
func startsFileDiff(lines []string) bool {
	return strings.HasPrefix(lines[0], gitHeader) || parseNoticePath(lines[0]) != "" ||
		len(lines) > 2 && startsWithFileNames(lines) && strings.HasPrefix(lines[2], "@@ -")
}

func startsWithFileNames(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ")
}

// diagnoseStrayLine returns an error message if a line between file diffs holds a change that would be ignored.
func diagnoseStrayLine(lines []string) string {
	switch {
	case hasAnyPrefix(lines[0], "diff --cc ", "diff --combined "):
		return "this is the combined diff of a merge; generate the patch against one parent"
	case strings.HasPrefix(lines[0], "@@ -"):
		return "this hunk belongs to no file: expected it after another hunk or after --- and +++ lines"
	case strings.HasPrefix(lines[0], "***************") && len(lines) > 1 && strings.HasPrefix(lines[1], "*** "):
		return "this is a context diff; generate the patch with `diff -u`"
	case startsWithFileNames(lines):
		return missingHunkMessage
	}
	return ""
}

func splitLines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
