package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// FuzzLocateHunk compares the indexed search with a linear scan. Each input byte represents a line.
func FuzzLocateHunk(f *testing.F) {
	f.Add("abcabd", "ab", "d", "x", "", uint8(0))
	f.Add("aaaaaa", "a", "a", "", "a", uint8(9))
	f.Add("zabxcd", "ab", "", "x", "cd", uint8(0))
	f.Fuzz(func(t *testing.T, file, leading, removed, added, trailing string, position uint8) {
		formatLines := func(prefix, letters string) (text string) {
			for _, letter := range []byte(letters) {
				text += prefix + strings.Repeat("l", int(letter%5)) + "\n"
			}
			return text
		}
		old, updated := formatLines("", leading+removed+trailing), formatLines("", leading+added+trailing)
		if old == updated || old == "" || len(file) > 200 || len(old)+len(updated) > 400 {
			return
		}
		lines, length := splitLines(formatLines("", file)), strings.Count(old, "\n")
		var candidates []int
		for index := 0; index+length <= len(lines); index++ {
			violatesAnchor := leading == "" && trailing != "" && position == 0 && index > 0 || leading != "" && trailing == "" && index+length < len(lines)
			if !violatesAnchor && strings.Join(lines[index:index+length], "") == old {
				candidates = append(candidates, index)
			}
		}
		if slices.Contains(candidates, int(position)) {
			candidates = []int{int(position)}
		}

		header := fmt.Sprintf("@@ -%d,%d +1,%d @@\n", int(position)+1, length, strings.Count(updated, "\n"))
		tree := treeWith(formatLines("", file))
		text := fileHeader + header + formatLines(" ", leading) + formatLines("-", removed) + formatLines("+", added) + formatLines(" ", trailing)
		if _, err := Merge(maps.Clone(tree), wheelInfo, newPatch(text, Options{})); err != nil {
			t.Fatal(err)
		}
		err := applyText(tree, text, Options{})
		switch {
		case err != nil && strings.Contains(err.Error(), "already applied"):
			if !strings.Contains("\n"+formatLines("", file), "\n"+formatLines("", added)) {
				t.Fatalf("the file lacks the hunk's added lines: %v", err)
			}
		case err != nil && strings.Contains(err.Error(), "its result is at"):
			if !strings.Contains("\n"+formatLines("", file), "\n"+updated) {
				t.Fatalf("the file lacks the hunk's result: %v", err)
			}
		case (err == nil) != (len(candidates) == 1):
			t.Fatalf("the hunk matches at %v, but the error is %v", candidates, err)
		case err == nil:
			expected := strings.Join(lines[:candidates[0]], "") + updated + strings.Join(lines[candidates[0]+length:], "")
			if tree["pkg/a.py"] != expected {
				t.Fatalf("got %q, expected %q", tree["pkg/a.py"], expected)
			}
		}
	})
}

// FuzzPatch checks that any input either fails without effect or writes only inside the tree.
func FuzzPatch(f *testing.F) {
	for _, seed := range []string{
		mailHeader + gitDiff + newFile + mailSignature, toCRLF(fileHeader + oneHunk), rename, formatBinaryDiff(before, "\x00"),
		mailHeader + gitDiff + mailHeader + strings.NewReplacer("n 2", "n 3", "n 1", "n 2").Replace(gitDiff),
		gitDiff + formatBuildFileDiff("pyproject.toml", "dependencies = [", ` a = "1"| [project]|+dependencies = ["b"]`),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree := treeWith(before)
		err := applyText(tree, text, Options{})
		if unchanged := maps.Equal(tree, treeWith(before)); unchanged != (err != nil) {
			t.Fatalf("the tree is %q after error %v", tree, err)
		}
		for name := range tree {
			if strings.Contains("/"+name+"/", "/../") || strings.HasPrefix(name, "/") {
				t.Fatalf("the patch wrote %q", name)
			}
		}
	})
}
