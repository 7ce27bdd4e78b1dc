package patch

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/rapidtest"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { rapidtest.Main(m, 100) }

func treeGenerator() *rapid.Generator[memoryTree] {
	sections := rapid.SampledFrom([]string{
		"a\n", "a\n", "b\n", "c\n", "d\n", "e\n", "\n", "a\r\n", "b\r\r\n", "\r", "tail", "\xff\n", "\ufeff",
		"-- a\n", "++ b\n", "@@ -1 +1 @@\n", "- \n", "diff --git a/a b/a\n", "\\ No newline at end of file\n",
	})
	contents := rapid.Custom(func(t *rapid.T) string {
		mode := rapid.SampledFrom([]string{"", "", "x:"}).Draw(t, "mode")
		return mode + strings.Join(rapid.SliceOfN(sections, 0, 30).Draw(t, "pieces"), "") + rapid.SampledFrom([]string{"", "", "", "", "\x00"}).Draw(t, "end")
	})
	paths := rapid.SampledFrom([]string{"top.py", "pkg/a.py", "pkg/a.py.orig", "pkg/with space", "pkg/last ", "a/x b/y", `pkg/é,"q".json`})
	return rapid.Map(rapid.MapOf(paths, contents), func(m map[string]string) memoryTree { return m })
}

func TestWriteApplyRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := treeGenerator().Draw(t, "from"), treeGenerator().Draw(t, "to")
		if moved, ok := from["top.py"]; ok && rapid.Bool().Draw(t, "rename") {
			delete(to, "top.py")
			to["pkg/moved here"] = moved
		}
		to["pkg/always.py"] = "new\n"
		options := Options{Strip: new(rapid.IntRange(0, 3).Draw(t, "strip"))}
		written, err := Write(from, wheelInfo, diffTrees(from, to), File{Options: options})
		if err != nil {
			t.Fatal(err)
		}
		if err := applyText(from, string(written.Text), options); err != nil || !maps.Equal(from, to) {
			t.Fatalf("got %q and error %v, expected %q, from\n%s", from, err, to, written.Text)
		}
	})
}

func TestWritePreservesMappingAndOmittedParts(t *testing.T) {
	inLib := strings.NewReplacer("a/pkg", "a/lib/pkg", "b/pkg", "b/lib/pkg").Replace
	previous := newPatch(toCRLF(mailHeader+testFile+inLib(gitDiff)+mailSignature), Options{})
	written, err := Write(treeWith("1\n"), wheelInfo, diffTrees(treeWith("1\n"), treeWith("2\n")), previous)
	if err != nil {
		t.Fatal(err)
	}
	expected := mailHeader + testFile + inLib("diff --git a/pkg/a.py b/pkg/a.py\n"+fileHeader) + "@@ -1,1 +1,1 @@\n-1\n+2\n" + mailSignature
	if string(written.Text) != expected || len(written.Retained) != 1 || written.CommitCount != 1 {
		t.Errorf("got %+v:\n%s\nexpected:\n%s", written.Retained, written.Text, expected)
	}
}

func TestHunksStaySmallAfterManyEdits(t *testing.T) {
	var old, updated []byte
	for i := range 20_000 {
		old = fmt.Appendf(old, "line %d\n", i)
		if updated = fmt.Appendf(updated, "line %d\n", i); i%20 == 0 {
			updated = append(updated, "added\n"...)
		}
	}
	if hunks := FormatHunks(old, updated); strings.Contains(hunks, "\n-") || strings.Count(hunks, "\n+") != 1000 {
		t.Errorf("1000 added lines gave %d added and %d removed", strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-"))
	}
}
