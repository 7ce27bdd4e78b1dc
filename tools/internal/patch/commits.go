package patch

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// commit is a run of file diffs under one message.
type commit struct {
	id        string
	isLog     bool      // the header is git log's, which lists the newest commit first by default
	date      time.Time // zero unless the header has git log's default date format
	fileDiffs []*fileDiff
}

var commitHeaderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(From|commit) ([0-9a-f]{64}|[0-9a-f]{40})\b.*\n(?:(?:Merge|Author):.*\n)*(?:Date: +(.*\d))?`)
})

func (d *fileDiff) startsCommit() bool { return strings.TrimSpace(d.preamble) != "" }

func splitCommits(diffs []*fileDiff) []commit {
	var commits []commit
	for _, d := range diffs {
		if len(commits) == 0 || d.startsCommit() {
			commits = append(commits, parseCommitHeader(d.preamble))
		}
		last := &commits[len(commits)-1]
		last.fileDiffs = append(last.fileDiffs, d)
	}
	return commits
}

func parseCommitHeader(preamble string) (c commit) {
	for _, match := range commitHeaderPattern().FindAllStringSubmatch(preamble, -1) {
		// A mail's body is not indented, so it can quote another commit's header.
		if match[1] == "commit" && c.id != "" && !c.isLog {
			continue
		}
		c.id, c.isLog = match[2], match[1] == "commit"
		c.date, _ = time.Parse("Mon Jan 2 15:04:05 2006 -0700", match[3]) // the date is optional
	}
	if strings.Trim(c.id, "0") == "" { // git format-patch --zero-commit
		c.id = ""
	}
	return c
}

// findNewestID returns the id of the newest of commits, which are in an order that applies.
func findNewestID(commits []commit) string {
	if len(commits) == 0 {
		return ""
	}
	if first, last := commits[0], commits[len(commits)-1]; first.date.After(last.date) {
		return first.id
	}
	return commits[len(commits)-1].id
}
