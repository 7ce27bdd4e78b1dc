package memberpath

import (
	"slices"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	for _, name := range []string{"a", "a/", "a/b:c", "..a/b..", " a,b/é ", strings.Repeat("a", 4096)} {
		if err := Check(name); err != nil {
			t.Error(err)
		}
	}
	for name, expected := range map[string]string{
		"": "empty", "/": "absolute", "c:a": "drive", `a\b`: "backslash", "\xff": "UTF-8", strings.Repeat("a", 4097): "limit",
		"..": "path component", "a/../": "path component", "./a": "path component", "a//": "path component",
		"a\r": "control", "a\u0085": "control", "a\u2029": "control",
	} {
		if err := Check(name); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.20q: got %v, expected %q", name, err, expected)
		}
	}
}

// Tests every triple of names. The names include characters that sort before and after the slash.
func TestFindConflictsMatchesBruteForce(t *testing.T) {
	names := []string{"a", "A", "a/", "a.b", "a.b/c", "a/b", "A/b", "a/B", "a/b/", "a/b/c", "ab", "ab/c", "b"}
	for _, ignoreCase := range []bool{false, true} {
		isConflict := func(file, other string) bool {
			if ignoreCase {
				file, other = strings.ToLower(file), strings.ToLower(other)
			}
			return !strings.HasSuffix(file, "/") && (file == other || strings.HasPrefix(other, file+"/"))
		}
		for n := range len(names) * len(names) * len(names) {
			set := []string{names[n%len(names)], names[n/len(names)%len(names)], names[n/len(names)/len(names)]}
			found := FindConflicts(set, ignoreCase)
			if slices.ContainsFunc(found, func(c Conflict) bool { return !isConflict(c.File, c.Other) }) {
				t.Fatalf("%q: %q contains names that do not conflict", set, found)
			}
			for i, name := range set {
				conflicts := slices.ContainsFunc(slices.Concat(set[:i], set[i+1:]), func(other string) bool { return isConflict(name, other) || isConflict(other, name) })
				if reported := slices.ContainsFunc(found, func(c Conflict) bool { return c.File == name || c.Other == name }); reported != conflicts {
					t.Fatalf("%q: got %q, which misclassifies %q", set, found, name)
				}
			}
		}
	}
}
