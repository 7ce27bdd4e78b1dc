// Package memberpath validates archive member names, and maps them to install schemes.
package memberpath

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
)

// Check rejects a name that could escape the extraction directory or corrupt a RECORD row. A directory name may end in a
// slash.
func Check(name string) error {
	if violation := findViolation(name); violation != "" {
		return fmt.Errorf("member name %.200q %s", name, violation)
	}
	return nil
}

func findViolation(name string) string {
	switch {
	case name == "":
		return "is empty"
	case len(name) > limits.Name:
		return fmt.Sprintf("is over the limit of %d bytes", limits.Name)
	case !utf8.ValidString(name):
		return "is not UTF-8"
	case name[0] == '/':
		return "is an absolute path"
	case strings.Contains(name, `\`):
		return "has a backslash"
	case len(name) > 1 && name[1] == ':':
		return "starts with a drive letter"
	case !textutil.IsSingleLine(name):
		return "has a control character"
	}
	for component := range strings.SplitSeq(strings.TrimSuffix(name, "/"), "/") {
		if component == "" || component == "." || component == ".." {
			return fmt.Sprintf("has the path component %q", component)
		}
	}
	return ""
}

// Conflict is two names that cannot both be installed: the same path, or a file and a path under it.
type Conflict struct{ File, Other string }

func (c Conflict) Error() string {
	switch {
	case c.File == c.Other:
		return fmt.Sprintf("member %q occurs twice", c.File)
	case strings.HasPrefix(c.Other, c.File+"/"):
		return fmt.Sprintf("%q is both a file and the directory of %q", c.File, c.Other)
	}
	return fmt.Sprintf("members %q and %q conflict on case-insensitive file systems", c.File, c.Other)
}

// FindConflicts compares names exactly or, with ignoreCase, as macOS and Windows do. Every conflicting file is in at least
// one result. Duplicate directory entries are allowed.
func FindConflicts(names []string, ignoreCase bool) []Conflict {
	type keyedName struct{ key, name string }
	sorted := make([]keyedName, len(names))
	for i, name := range names {
		if sorted[i] = (keyedName{name, name}); ignoreCase {
			sorted[i].key = strings.ToLower(name)
		}
	}
	slices.SortStableFunc(sorted, func(a, b keyedName) int { return strings.Compare(a.key, b.key) }) // fast on nearly sorted input

	var (
		conflicts []Conflict
		prefixes  []keyedName // the files whose keys are prefixes of the current key, shortest first
	)
	for _, current := range sorted {
		for len(prefixes) > 0 && !strings.HasPrefix(current.key, prefixes[len(prefixes)-1].key) {
			prefixes = prefixes[:len(prefixes)-1]
		}
		for _, file := range slices.Backward(prefixes) {
			if rest := current.key[len(file.key):]; rest == "" || rest[0] == '/' {
				conflicts = append(conflicts, Conflict{file.name, current.name})
				break
			}
		}
		isDuplicate := len(prefixes) > 0 && prefixes[len(prefixes)-1].key == current.key
		if !isDuplicate && !strings.HasSuffix(current.key, "/") {
			prefixes = append(prefixes, current)
		}
	}
	return conflicts
}
