package patch

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMerge(t *testing.T) {
	// In these texts, a space separates lines.
	expand := strings.NewReplacer(" ", "\n", "<", treeMarker, "=", separatorMarker, ">", patchMarker, "def_", "def ").Replace
	const (
		replace   = "@@ -11,7 +11,7 @@\n a\n b\n c\n-old\n+new\n d\n e\n f\n"
		appending = "@@ -1,3 +1,4 @@\n a\n b\n c\n+new\n"
		duplicate = "index 1111111..2222222\n" + fileHeader + "@@ -1,2 +1,4 @@\n a\n+b\n+new\n b\n"
	)
	inSecond := strings.Replace(replace, "@@\n", "@@ def second\n", 1)
	for name, c := range map[string]struct {
		hunk, file, expected string // expected defaults to file
		resolution           Resolution
	}{
		"changed context":             {replace, "a B c old d e f ", "a B c new d e f ", Merged},
		"changed adjacent lines":      {replace, "z a b C old D e f z ", "z a b C new D e f z ", Merged},
		"inserted and removed lines":  {replace, "a x y b c old e f ", "a x y b c new e f ", Merged},
		"CRLF":                        {replace, "a\r B\r c\r old\r d\r e\r f\r ", "a\r B\r c\r new\r d\r e\r f\r ", Merged},
		"conflict":                    {replace, "a b c other d e f ", "a b c < other = new > d e f ", Marked},
		"removed upstream":            {replace, "a b c d e f ", "a b c < = new > d e f ", Marked},
		"both append":                 {appending, "a b c d", "a b c < d = new > ", Marked},
		"applied":                     {replace, "a b c new d e f ", "", AlreadyApplied},
		"applied, with other context": {replace, "a b C new d e f ", "", AlreadyApplied},
		"applied, and still matches":  {duplicate, "a b new b ", "", AlreadyApplied},
		"applied in both blocks":      {replace, "a b c new d e f a b c new d e f ", "", AlreadyApplied},
		"result in a similar block":   {replace, "a b c new d e f z z a b c other d e f ", "a b c new d e f z z a b c < other = new > d e f ", Marked},
		"result in another function":  {inSecond, "def_first a b c new d e f def_second rewritten ", "", Unresolved},
		"two blocks could merge":      {replace, "a B c old d e f a b c old d E f ", "", Unresolved},
		"heading selects a block":     {inSecond, "def_second a B c old d e f def_third a b c old d E f ", "def_second a B c new d e f def_third a b c old d E f ", Merged},
		"too few common lines":        {replace, "x y z old u v w ", "", Unresolved},
	} {
		t.Run(name, func(t *testing.T) {
			text := fileHeader + c.hunk
			if strings.HasPrefix(c.hunk, "index") {
				text = "diff --git a/pkg/a.py b/pkg/a.py\n" + c.hunk
			}
			if c.expected == "" {
				c.expected = c.file
			}
			tree := treeWith(expand(c.file))
			if err := applyText(tree, text, Options{}); err == nil || strings.Contains(err.Error(), "already applied") != (c.resolution == AlreadyApplied) {
				t.Errorf("a strict application gave error %v", err)
			}
			merged, err := Merge(tree, wheelInfo, newPatch(text, Options{}))
			rejects := merged.Rejects
			if err != nil || len(rejects) != 1 || rejects[0].Resolution != c.resolution || tree["pkg/a.py"] != expand(c.expected) {
				t.Errorf("got %q, rejects %#v and error %v; expected %q", tree["pkg/a.py"], rejects, err, expand(c.expected))
			}
		})
	}
}

// TestDiffLinesIsMinimal compares the edit count with the longest common subsequence, computed by dynamic programming.
func TestDiffLinesIsMinimal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 40)
		old, updated := lines.Draw(t, "old"), lines.Draw(t, "updated")
		lengths := make([]int, len(updated)+1)
		for _, line := range old {
			previous := slices.Clone(lengths)
			for i := range updated {
				if lengths[i+1] = max(lengths[i], previous[i+1]); line == updated[i] {
					lengths[i+1] = previous[i] + 1
				}
			}
		}
		result, retainedCount := slices.Clone(old), len(old)
		for _, e := range slices.Backward(diffLines(old, updated)) {
			result, retainedCount = slices.Replace(result, e.start, e.end, updated[e.newStart:e.newEnd]...), retainedCount-(e.end-e.start)
		}
		if !slices.Equal(result, updated) || retainedCount != lengths[len(updated)] {
			t.Fatalf("got %q with %d common lines, expected %d", result, retainedCount, lengths[len(updated)])
		}
	})
}

func TestHunksStaySmallBeyondCostLimit(t *testing.T) {
	var old, updated []byte
	for i := range 30_000 {
		line := []byte{byte('a' + i*i%23), '\n'}
		if old = append(old, line...); i%10 != 0 {
			updated = append(updated, line...)
		}
	}
	hunks := FormatHunks(old, updated)
	tree := treeWith(string(old))
	if err := applyText(tree, fileHeader+hunks, Options{}); err != nil || tree["pkg/a.py"] != string(updated) {
		t.Fatalf("the hunks do not reproduce the file; error %v", err)
	}
	if count := strings.Count(hunks, "\n+") + strings.Count(hunks, "\n-"); count > 3100 {
		t.Errorf("3000 removed lines gave %d changed lines", count)
	}
}
