package patch

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// diffstatRow is a line such as " pkg/a.py | 12 ++--". git may shorten the name to ".../a.py".
type diffstatRow struct {
	name      string
	lineCount int64 // 0 for a binary file
}

var diffstatPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ (\S.*?) +\| +(?:(\d+)(?: +[-+]*)?|Bin\b.*)\s*$`) })

// parseDiffstat returns the last run of rows in text, and the lines that follow it.
func parseDiffstat(text string) (rows []diffstatRow, rest []string) {
	for line := range strings.Lines(text) {
		match := diffstatPattern().FindStringSubmatch(line)
		if match == nil {
			rest = append(rest, strings.ReplaceAll(line, "\r", ""))
			continue
		} else if len(rest) > 0 {
			rows, rest = nil, nil
		}
		lineCount, _ := strconv.ParseInt(match[2], 10, 64) // empty for a binary file
		rows = append(rows, diffstatRow{unquotePath(match[1]), lineCount})
	}
	return rows, rest
}

// describes compares the end of the row's name, which has the form a/{old => new}/b for a rename.
func (r diffstatRow) describes(d *fileDiff) bool {
	name := r.name
	if _, renamed, isRename := strings.CutLast(name, " => "); isRename {
		name = strings.Replace(renamed, "}", "", 1)
	}
	return strings.HasSuffix(d.displayPath(), strings.TrimPrefix(name, "..."))
}

// listMissingChanges returns the rows of the last diffstat whose changes would follow the end of the patch. A signature
// shows that the end is intact, and a patch without git's index lines was rewritten, so its diffstat may be stale.
func (doc *parsedPatch) listMissingChanges() []diffstatRow {
	if strings.TrimSpace(doc.trailer) != "" {
		rows, rest := parseDiffstat(doc.trailer)
		for index := range rest {
			if isSignature(rest[index:]) {
				return nil
			}
		}
		return rows
	}
	commits := splitCommits(doc.fileDiffs)
	if len(commits) == 0 {
		return nil
	}
	diffs := commits[len(commits)-1].fileDiffs
	isRewritten := slices.ContainsFunc(diffs, func(d *fileDiff) bool {
		return len(d.hunks) > 0 && (d.parsed.OldOIDPrefix == "" || d.parsed.OldMode == 0 && d.parsed.NewMode == 0)
	})
	rows, _ := parseDiffstat(diffs[0].preamble)
	last := len(diffs) - 1
	if isRewritten || last >= len(rows) || !rows[last].describes(diffs[last]) {
		return nil
	}
	var lineCount int64
	for _, h := range diffs[last].hunks {
		lineCount += h.LinesAdded + h.LinesDeleted
	}
	if lineCount > 0 && lineCount < rows[last].lineCount {
		return rows[last:]
	}
	return rows[last+1:]
}

// checkComplete detects a patch that was truncated between two hunks or files. Users delete tests and documents on purpose.
func (doc *parsedPatch) checkComplete() error {
	for _, row := range doc.listMissingChanges() {
		if name := strings.TrimPrefix(row.name, ".../"); !isAuxiliaryDirectory(path.Dir(name)) && !isAuxiliaryFile(name) {
			return fmt.Errorf("%s is truncated: it ends before changes to %s that its diffstat lists; download or generate it again, or delete the diffstat if you removed them on purpose", doc.Name, row.name)
		}
	}
	return nil
}
