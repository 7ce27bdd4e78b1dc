package glob_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"rules_rewheel/tools/internal/base/glob"
)

func TestIndexAndSetAgreeWithLinearSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	generateText := func(tokens ...string) string {
		var text strings.Builder
		for range 1 + random.IntN(5) {
			text.WriteString(tokens[random.IntN(len(tokens))])
		}
		return text.String()
	}
	var names []string
	for range 200 {
		names = append(names, generateText("a", "b", "a/b", "b/a", ".", "[a]"))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	index, matchCount := glob.NewIndex(names), 0
	for range 3000 {
		pattern := generateText("a", "b", "/", ".", "*", "**", "/**", "**/", "?", "[a]", "[", "{a,b/}", "{,a}", `\a`, `\[`)
		expected, expectedErr := filterLinearly(pattern, names)
		actual, err := index.Filter(pattern)
		if !slices.Equal(actual, expected) || (err == nil) != (expectedErr == nil) {
			t.Fatalf("Index.Filter(%q) = %q, %v; expected %q, %v", pattern, actual, err, expected, expectedErr)
		} else if err != nil {
			continue
		}
		matchCount += len(actual)
		set := glob.NewSet([]string{"other", pattern})
		for _, name := range names {
			if matches, _ := filterLinearly(pattern, []string{name}); set.Matches(name) != (len(matches) > 0) {
				t.Fatalf("Set.Matches(%q) with the pattern %q = %t", name, pattern, set.Matches(name))
			}
		}
	}
	if matchCount < 1000 {
		t.Errorf("the generated patterns gave only %d matches", matchCount)
	}
}

func filterLinearly(pattern string, names []string) ([]string, error) {
	if slices.Contains(names, pattern) {
		return []string{pattern}, nil
	} else if err := glob.Validate(pattern); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !doublestar.MatchUnvalidated(pattern, name) }), nil
}
