// Package versionfile rewrites the version declared in a Python file, without executing the file.
package versionfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pytoken"
)

// Rewrite replaces each version in source that equals from (ignoring local labels) with to, and each
// commit ID unless commitID is "". It preserves all other bytes, and fails if nothing changes.
func Rewrite(source []byte, from, to pep440.Version, commitID string) ([]byte, error) {
	if err := limits.Check("the file", int64(len(source)), limits.Metadata); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(commitID, isUnsafeInLiteral) {
		return nil, fmt.Errorf("`commit_id` %q is not valid: expected ASCII letters, digits and any of . _ + -", commitID)
	}
	r := rewriter{source: string(source), from: from, to: to}
	found, err := findAssignments(r.source)
	if err != nil {
		return nil, fmt.Errorf("%w; change this file with a patch instead", err)
	}
	r.quote = detectQuote(found)
	r.hasVersionString = slices.ContainsFunc(found, r.isOldString)
	versionFound, versionChanged := false, false
	for _, a := range found {
		if a.role == roleCommit {
			r.rewriteCommitID(a, commitID)
			continue
		}
		offsetBefore := r.copiedOffset
		versionFound = r.rewriteVersionString(a) || r.rewriteVersionTuple(a) || versionFound
		versionChanged = versionChanged || r.copiedOffset > offsetBefore
	}
	switch {
	case !versionFound:
		return nil, fmt.Errorf("expected an assignment such as __version__ = %q, found %s; specify the file that contains the version literal, or change this one with a patch", from, r.describeAssignments(found))
	case from == to && r.copiedOffset == 0:
		return nil, fmt.Errorf("nothing changes, since the version stays %s; set `local_version`, `version` or `commit_id`", from)
	case from != to && r.truncated && !r.hasVersionString:
		return nil, fmt.Errorf("the file has only a numeric tuple, which cannot represent the version %s: found %s; change it with a patch, or remove it from `version_files`", to, r.describeAssignments(found))
	case from != to && !versionChanged:
		return nil, fmt.Errorf("nothing changes for version %s: found %s; change this file with a patch, or remove it from `version_files`", to, r.describeAssignments(found))
	}
	return append(r.out, r.source[r.copiedOffset:]...), nil
}

// HasCommitID reports whether source has a commit ID assignment that Rewrite can replace.
func HasCommitID(source []byte) bool {
	found, err := findAssignments(string(source))
	return err == nil && slices.ContainsFunc(found, func(a assignment) bool {
		_, ok := a.commitToken()
		return ok
	})
}

// ListLabels returns the local labels of the version strings that source assigns.
func ListLabels(source []byte) (labels []string) {
	found, _ := findAssignments(string(source)) // Rewrite reports syntax errors
	for _, a := range found {
		_, content, _, _ := a.singleToken().SplitLiteral()
		if version, err := pep440.Parse(content); err == nil && a.role != roleCommit && version.Local() != "" {
			labels = append(labels, version.Local())
		}
	}
	return labels
}

func isUnsafeInLiteral(r rune) bool {
	return r > '~' || !pytoken.IsWordByte(byte(r)) && !strings.ContainsRune(".+-", r)
}

// rewriter copies source to out, applying replacements in offset order.
type rewriter struct {
	source   string
	from, to pep440.Version
	quote    string // quote character for newly inserted strings
	// hasVersionString is true if the version appears as a string literal, and so is not computed from a tuple.
	hasVersionString bool
	truncated        bool // a numeric tuple represents only part of the new version
	out              []byte
	copiedOffset     int // end of the last replacement in source
}

func (r *rewriter) replace(start, end int, text string) {
	if r.source[start:end] == text {
		return
	}
	r.out = append(append(r.out, r.source[r.copiedOffset:start]...), text...)
	r.copiedOffset = end
}

// replaceVersion preserves the file's formatting and local label if the version is unchanged.
func (r *rewriter) replaceVersion(start, end int, text string) {
	if r.from != r.to {
		r.replace(start, end, text)
	}
}

func (r *rewriter) isOldVersion(text string) bool {
	version, err := pep440.Parse(text)
	return err == nil && pep440.Compare(version.Public(), r.from.Public()) == 0
}

func (r *rewriter) isOldString(a assignment) bool {
	_, content, _, _ := a.singleToken().SplitLiteral()
	return a.role != roleCommit && r.isOldVersion(content)
}

// rewriteVersionString rewrites a's value if it is the old version as a string, and reports whether it is.
func (r *rewriter) rewriteVersionString(a assignment) bool {
	if !r.isOldString(a) {
		return false
	}
	value := a.singleToken()
	opening, content, quote, _ := value.SplitLiteral()
	if strings.HasPrefix(content, "v") {
		opening += "v"
	}
	version := r.to
	if a.role == rolePublicVersion {
		version = version.Public()
	}
	r.replaceVersion(value.Start, value.End(), opening+version.String()+quote)
	return true
}

func (r *rewriter) rewriteCommitID(a assignment, id string) {
	value, ok := a.commitToken()
	if !ok || id == "" {
		return
	}
	opening, _, quote, isString := value.SplitLiteral()
	if !isString {
		quote = r.quote
		if value.Text == "null" {
			quote = `"`
		}
		opening = quote
	}
	r.replace(value.Start, value.End(), opening+id+quote)
}

func (a assignment) commitToken() (pytoken.Token, bool) {
	if a.role != roleCommit || len(a.value) != 1 {
		return pytoken.Token{}, false
	}
	_, _, _, isString := a.value[0].SplitLiteral()
	return a.value[0], isString || a.value[0].Text == a.nullLiteral
}

// detectQuote returns the quote of the first string among the values, defaulting to ' like Python's repr.
func detectQuote(found []assignment) string {
	for _, a := range found {
		if _, _, quote, ok := a.singleToken().SplitLiteral(); ok {
			return quote[:1]
		}
	}
	return "'"
}

// describeAssignments lists the first few version variables for an error.
func (r *rewriter) describeAssignments(found []assignment) string {
	var described []string
	for _, a := range found {
		if a.role != roleCommit && len(a.value) > 0 && len(described) < 3 {
			end := min(a.value[len(a.value)-1].End(), len(r.source)) // the ellipsis token may extend past the end of source
			value := strings.Fields(r.source[a.value[0].Start:end])
			described = append(described, fmt.Sprintf("%s = %.60s", a.name, strings.Join(value, " ")))
		}
	}
	return cmp.Or(strings.Join(described, " and "), "none")
}
