package patch

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// generateSeries returns a text, git's patches of it in a src layout, and the result. Both texts have a first line
// that the patches do not count, so that each hunk is found by a search.
func generateSeries(lineCount, patchCount int) (first string, patches []File, last string) {
	generator := rand.New(rand.NewPCG(1, 1))
	var lines []string
	for index := range lineCount {
		lines = append(lines, fmt.Sprintf("line %d\n", index))
	}
	first = "offset\n" + strings.Join(lines, "")
	for number := range patchCount {
		start := 1 + generator.IntN(len(lines)-20)
		old := slices.Clone(lines[start : start+2+generator.IntN(8)])
		var added []string
		for index := range 1 + generator.IntN(8) {
			added = append(added, fmt.Sprintf("patch %d, line %d\n", number, index))
		}
		text := fmt.Sprintf("diff --git a/src/pkg/a.py b/src/pkg/a.py\nindex 1111111..2222222 100644\n--- a/src/pkg/a.py\n+++ b/src/pkg/a.py\n@@ -%d,%d +%[1]d,%[3]d @@\n %s",
			start+1, len(old), len(added)+2, old[0])
		for _, line := range old[1 : len(old)-1] {
			text += "-" + line
		}
		patches = append(patches, newPatch(text+"+"+strings.Join(added, "+")+" "+old[len(old)-1], Options{}))
		lines = slices.Replace(lines, start+1, start+len(old)-1, added...)
	}
	return first, patches, "offset\n" + strings.Join(lines, "")
}

func TestSeriesDoesNotCopyTheMemberForEachPatch(t *testing.T) {
	const patchCount = 1000
	first, patches, expected := generateSeries(100_000, patchCount)
	for name, apply := range map[string]func(Tree) error{
		"Apply": func(tree Tree) error { _, err := Apply(tree, wheelInfo, patches); return err },
		"Merge": func(tree Tree) error { _, err := Merge(tree, wheelInfo, patches...); return err },
	} {
		tree := treeWith(first)
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		err := apply(tree)
		runtime.ReadMemStats(&end)
		if err != nil || tree["pkg/a.py"] != expected {
			t.Errorf("%s: the result is wrong, with error %v", name, err)
		}
		if perPatch := int(end.TotalAlloc-start.TotalAlloc) / patchCount; perPatch > len(first)/5 {
			t.Errorf("%s allocated %d bytes for each patch of a member of %d bytes", name, perPatch, len(first))
		}
	}
}

func TestSeriesDetectsPatchesWithoutEffect(t *testing.T) {
	first, patches, _ := generateSeries(3000, 3)
	const change, revert = "@@ -3,3 +3,3 @@\n line 1\n-line 2\n+LINE 2\n line 3\n", "@@ -3,3 +3,3 @@\n line 1\n-LINE 2\n+line 2\n line 3\n"
	for expected, last := range map[string]File{
		"is already applied": patches[2],
		"changes nothing":    newPatch(fileHeader+change+fileHeader+revert, Options{}),
	} {
		if _, err := Apply(treeWith(first), wheelInfo, append(slices.Clip(patches), last)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}

// putRecorder records the names that are put into a tree.
type putRecorder struct {
	memoryTree
	names []string
}

func (r *putRecorder) Put(name string, data []byte) error {
	r.names = append(r.names, name)
	return r.memoryTree.Put(name, data)
}

// edit omits a large binary unless it was put, and commit would then drop the second patch's change.
func TestMergePutsAFileThatALaterPatchRestores(t *testing.T) {
	const modeChange = "diff --git a/pkg/a.py b/pkg/a.py\nold mode %s\nnew mode %s\n"
	tree := &putRecorder{memoryTree: treeWith("\x00")}
	_, err := Merge(tree, wheelInfo, newPatch(fmt.Sprintf(modeChange, "100644", "100755"), Options{}), newPatch(fmt.Sprintf(modeChange, "100755", "100644"), Options{}))
	if err != nil || !slices.Equal(tree.names, []string{"pkg/a.py"}) {
		t.Errorf("put %q with error %v", tree.names, err)
	}
}
