// Package glob selects slash-separated names: * stays within a directory, and ** crosses directories.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rules_rewheel/tools/internal/base/textutil"
)

// Validate rejects a malformed pattern.
func Validate(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid glob", pattern)
	}
	return nil
}

// Filter is Index.Filter for a single pattern.
func Filter(pattern string, names []string) ([]string, error) { return NewIndex(names).Filter(pattern) }

// Select is Index.Select for a single pattern.
func Select(pattern string, names []string) ([]string, error) { return NewIndex(names).Select(pattern) }

// findLiteralAffixes returns a prefix and a suffix of every name that pattern matches.
// They exclude the slash beside a wildcard, because a/** matches a, and **/a does too.
func findLiteralAffixes(pattern string) (prefix, suffix string) {
	const specialCharacters = `*?[]{}\`
	start := strings.IndexAny(pattern, specialCharacters)
	if start < 0 {
		return pattern, pattern
	}
	return strings.TrimRight(pattern[:start], "/"), strings.TrimLeft(pattern[strings.LastIndexAny(pattern, specialCharacters)+1:], "/")
}

// Index matches many patterns against one list of names. A pattern visits only the names that have its literal prefix.
type Index struct{ names []string }

// NewIndex returns an index of a copy of names.
func NewIndex(names []string) Index {
	return Index{slices.Compact(slices.Sorted(slices.Values(names)))}
}

// Filter returns the sorted names that match pattern. A pattern that equals one of the names selects
// only that name, so names such as "a[1].json" need no escaping.
func (x Index) Filter(pattern string) ([]string, error) {
	if _, found := slices.BinarySearch(x.names, pattern); found {
		return []string{pattern}, nil
	}
	if err := Validate(pattern); err != nil {
		return nil, err
	}
	prefix, suffix := findLiteralAffixes(pattern)
	start, _ := slices.BinarySearch(x.names, prefix)
	var matches []string
	for _, name := range x.names[start:] {
		if !strings.HasPrefix(name, prefix) {
			break
		} else if strings.HasSuffix(name, suffix) && doublestar.MatchUnvalidated(pattern, name) {
			matches = append(matches, name)
		}
	}
	return matches, nil
}

// Select is like Filter, but fails with a suggestion if nothing matches.
func (x Index) Select(pattern string) ([]string, error) {
	matches, err := x.Filter(pattern)
	if err != nil || len(matches) > 0 {
		return matches, err
	}
	hint := textutil.DidYouMean(pattern, x.names)
	for _, wider := range []string{"**/" + pattern, path.Join(pattern, "**")} {
		if found, _ := x.Filter(wider); len(found) > 0 {
			hint = textutil.DidYouMean(wider, []string{wider})
		}
	}
	return nil, fmt.Errorf("%q matches nothing%s", pattern, hint)
}

// Set matches many names against one list of patterns. A name visits only the patterns whose literal prefix it has.
type Set struct{ patternsByPrefix map[string][]string }

// NewSet returns a set of patterns, which must be valid.
func NewSet(patterns []string) Set {
	set := Set{map[string][]string{}}
	for _, pattern := range patterns {
		prefix, _ := findLiteralAffixes(pattern)
		set.patternsByPrefix[prefix] = append(set.patternsByPrefix[prefix], pattern)
	}
	return set
}

// Matches reports whether any pattern equals or matches name.
func (s Set) Matches(name string) bool {
	for length := 0; length <= len(name) && len(s.patternsByPrefix) > 0; length++ {
		for _, pattern := range s.patternsByPrefix[name[:length]] {
			if pattern == name || doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
	}
	return false
}
