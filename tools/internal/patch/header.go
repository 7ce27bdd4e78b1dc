package patch

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const gitHeader = "diff --git "

// header identifies the file that a fileDiff changes. Paths are unstripped, and empty on a side
// where the file does not exist.
type header struct {
	oldPath, newPath   string
	rename, copy       bool
	isGit              bool
	prefixed           bool // the paths start with git's synthetic prefixes, such as a/ and b/
	hasOldFileLine     bool // a --- line is present
	oldEpoch, newEpoch bool // diff -N gives a missing file the Unix epoch as its timestamp
}

// countHeaderLines counts the lines before the hunks or the binary data.
func countHeaderLines(lines []string) int {
	if !strings.HasPrefix(lines[0], gitHeader) {
		return 2
	}
	length := 1
	for length < len(lines) && hasAnyPrefix(lines[length], "--- ", "+++ ", "index ", "old mode ", "new mode ", "new file mode ",
		"deleted file mode ", "rename from ", "rename to ", "copy from ", "copy to ", "similarity index ", "dissimilarity index ") {
		length++
	}
	return length
}

// parseHeader parses the paths, and returns the remaining header lines as attributes.
func parseHeader(lines []string) (h header, attributes string) {
	pair, isGit := strings.CutPrefix(strings.TrimRight(lines[0], " \r\n"), gitHeader)
	if h.isGit = isGit; isGit {
		h.oldPath, h.newPath = splitPathPair(pair)
		h.prefixed = h.oldPath != h.newPath
		lines = lines[1:]
	}
	var from, to string
	var others strings.Builder
	for _, line := range lines {
		line = strings.TrimRight(line, " \r\n") // a tab follows a name that really ends in a space
		switch keyword, value, _ := strings.Cut(line, " "); keyword {
		case "---":
			h.hasOldFileLine = true
			h.oldPath, h.oldEpoch = parseTimestampedPath(value, isGit)
		case "+++":
			h.newPath, h.newEpoch = parseTimestampedPath(value, isGit)
		case "rename", "copy":
			h.rename, h.copy = keyword == "rename", keyword == "copy"
			if name, ok := strings.CutPrefix(value, "from "); ok {
				from = name
			} else {
				to = strings.TrimPrefix(value, "to ")
			}
		default:
			others.WriteString(line + "\n")
		}
	}
	if h.rename || h.copy {
		if from == "" || to == "" {
			return header{}, ""
		}
		// The from and to lines omit the prefix that the strip level counts.
		h.oldPath, h.newPath = unquotePath(from), unquotePath(to)
		if h.prefixed = pair != from+" "+to; h.prefixed {
			h.oldPath, h.newPath = "a/"+h.oldPath, "b/"+h.newPath
		}
	}
	return h, others.String()
}

// splitPathPair separates the two paths of a "diff --git" line, in which spaces are not quoted.
func splitPathPair(pair string) (string, string) {
	if quoted, err := strconv.QuotedPrefix(pair); err == nil && pair[0] == '"' {
		return unquotePath(quoted), unquotePath(strings.TrimSpace(pair[len(quoted):]))
	}
	index := len(pair) / 2
	if index == len(pair) || pair[index] != ' ' {
		index = max(strings.Index(pair, " b/"), strings.Index(pair, ` "`))
	}
	if index < 0 {
		first, second, _ := strings.Cut(pair, " ")
		return first, second
	}
	return pair[:index], unquotePath(pair[index+1:])
}

// spacedTimestampPattern matches a timestamp whose leading tab was converted to spaces.
var spacedTimestampPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` +(\d{4}-\d\d-\d\d|\w{3} \w{3} +\d+) \d\d:\d\d:\d\d`)
})

func parseTimestampedPath(value string, isGit bool) (path string, epoch bool) {
	path, date, tabbed := strings.Cut(value, "\t")
	if !isGit && !tabbed {
		if index := spacedTimestampPattern().FindStringIndex(value); index != nil {
			path, date = value[:index[0]], value[index[0]:]
		}
	}
	if path = unquotePath(path); path == "/dev/null" {
		return "", false
	}
	if !isGit {
		path = strings.ReplaceAll(path, `\`, "/") // as diff writes paths on Windows
	}
	date = strings.TrimSpace(date)
	return path, hasAnyPrefix(date, "1970-01-01", "1969-12-31") || strings.HasSuffix(date, " 1970") || strings.HasSuffix(date, " 1969")
}

func unquotePath(path string) string {
	if unquoted, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return unquoted
	}
	return path
}

// parseNoticePath returns the path in an "Only in" or "Binary files" line of `diff -r`, or "".
func parseNoticePath(line string) string {
	line = strings.TrimRight(line, "\r\n")
	path := ""
	if rest, ok := strings.CutPrefix(line, "Only in "); ok {
		// The checks for spaces exclude sentences in a commit message.
		if directory, name, ok := strings.Cut(rest, ": "); ok && !strings.Contains(name, " ") && (strings.Contains(directory, "/") || !strings.Contains(directory, " ")) {
			path = strings.TrimSuffix(directory, "/") + "/" + name
		}
	} else if rest, ok := strings.CutPrefix(line, "Binary files "); ok && strings.HasSuffix(rest, " differ") {
		old, updated, _ := strings.Cut(strings.TrimSuffix(rest, " differ"), " and ")
		path = cmp.Or(strings.TrimPrefix(updated, "/dev/null"), old)
	}
	if strings.Contains(path, "__pycache__") {
		return ""
	}
	return path
}
