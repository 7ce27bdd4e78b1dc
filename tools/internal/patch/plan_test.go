package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// formatDiffs returns git's diffs for paths. A path's contents change from "old" to "new", unless it starts with + for a new file.
func formatDiffs(paths ...string) (text string) {
	for _, path := range paths {
		if path, isNew := strings.CutPrefix(path, "+"); isNew {
			text += strings.ReplaceAll(newFile, "pkg/n.py", path)
		} else {
			text += fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n-old\n+new\n", path)
		}
	}
	return text
}

func TestPathMapping(t *testing.T) {
	withBlobID := strings.Replace(formatDiffs("lib3/pkg/a.py"), "---", "index "+computeBlobID([]byte("old\n"))[:7]+"..1234567 100644\n---", 1)
	withoutPrefixes := strings.NewReplacer(" a/", " ", " b/", " ").Replace
	importer := strings.Replace(formatDiffs("pkg/a.py"), "+new", "+from helper import new", 1)
	for name, c := range map[string]struct {
		patch            string
		options          Options
		isSdist          bool
		changed, omitted string // space-separated, in order
		expectedError    string
	}{
		"src":                       {patch: formatDiffs("CHANGES.rst", "src/pkg/a.py", "+src/pkg/sub/n.py", "+tests/pkg/n.py", "tests/pkg/a.py"), changed: "pkg/a.py pkg/sub/n.py", omitted: "CHANGES.rst tests/pkg/n.py tests/pkg/a.py"},
		"flat":                      {patch: formatDiffs("pkg/a.py", "setup.py", "+tests/n.py", "+tools/pkg/n.py"), changed: "pkg/a.py", omitted: "setup.py tests/n.py tools/pkg/n.py"},
		"flat, with only new tests": {patch: formatDiffs("pkg/a.py", "+tests/test_n.py"), changed: "pkg/a.py tests/test_n.py"},
		"monorepo":                  {patch: formatDiffs("api/src/ns/api/a.py", "+api/src/ns/n.py", "sdk/src/ns/sdk/a.py"), changed: "ns/sdk/a.py", omitted: "api/src/ns/api/a.py api/src/ns/n.py"},
		"two roots":                 {patch: formatDiffs("python/pkg/a.py", "modules/top.py"), changed: "pkg/a.py top.py"},
		"only a new file":           {patch: formatDiffs("+python/pkg/n.py"), changed: "pkg/n.py"},
		"new package in src":        {patch: formatDiffs("src/pkg/a.py", "+src/extra/__init__.py", "+src/extra/data.json", "+src/notes.txt"), changed: "extra/__init__.py extra/data.json pkg/a.py", omitted: "src/notes.txt"},
		"new module, imported":      {patch: importer + formatDiffs("+helper.py", "+noxfile.py", "README.md"), changed: "helper.py pkg/a.py", omitted: "noxfile.py README.md"},
		"tests inside the package":  {patch: formatDiffs("pkg/a.py", "pkg/tests/a.py", "+pkg/tests/n.py", "pkg/README.md"), changed: "pkg/a.py", omitted: "pkg/tests/a.py pkg/tests/n.py pkg/README.md"},
		"data directory":            {patch: formatDiffs("src/pure/a.py", "bin/tool"), changed: "pkg-1.data/purelib/pure/a.py pkg-1.data/scripts/tool"},
		"relative to the wheel":     {patch: formatDiffs("pkg/a.py", "+extra.pth", "+other/pkg/n.py"), changed: "extra.pth other/pkg/n.py pkg/a.py"},
		"no prefix":                 {patch: withoutPrefixes(formatDiffs("src/pkg/a.py", "+tests/pkg/n.py")), changed: "pkg/a.py", omitted: "tests/pkg/n.py"},
		"RECORD":                    {patch: withoutPrefixes(formatDiffs("pkg/a.py", "pkg-1.dist-info/RECORD")), changed: "pkg/a.py", omitted: "pkg-1.dist-info/RECORD"},
		"strip keeps tests out":     {patch: formatDiffs("src/pkg/a.py", "+tests/pkg/n.py"), options: Options{Strip: new(2)}, changed: "pkg/a.py", omitted: "tests/pkg/n.py"},
		"blob id selects a root":    {patch: formatDiffs("lib/pkg/a.py") + withBlobID, changed: "pkg/a.py", omitted: "lib/pkg/a.py"},
		"exclude selects a root":    {patch: formatDiffs("lib/pkg/a.py", "lib3/pkg/a.py"), options: Options{Exclude: []string{"lib/**"}}, changed: "pkg/a.py", omitted: "lib/pkg/a.py"},
		"exclude names a member":    {patch: formatDiffs("src/pkg/a.py", "src/top.py"), options: Options{Include: []string{"pkg/*"}, Exclude: []string{"top.py"}}, changed: "pkg/a.py", omitted: "src/top.py"},
		"compiled source, excluded": {patch: formatDiffs("pkg/a.py", "csrc/a.cu", "tests/a.c"), options: Options{Exclude: []string{"csrc/**"}}, changed: "pkg/a.py", omitted: "csrc/a.cu tests/a.c"},
		"sdist":                     {patch: formatDiffs("pkg/a.py", "+csrc/n.c", ".github/ci.yml"), isSdist: true, changed: "csrc/n.c pkg/a.py", omitted: ".github/ci.yml"},

		"ambiguous":                {patch: formatDiffs("lib/pkg/a.py", "lib3/pkg/a.py"), expectedError: "pkg in the wheel can be lib/pkg or lib3/pkg"},
		"compiled source":          {patch: formatDiffs("src/pkg/a.py", "csrc/a.cu"), expectedError: `"csrc/a.cu": this is compiled source`},
		"new compiled source":      {patch: formatDiffs("src/pkg/a.py", "+src/pkg/n.pyx"), expectedError: "compiled source"},
		"missing module":           {patch: formatDiffs("src/pkg/a.py", "src/pkg/later.py"), expectedError: "pkg/later.py: the wheel has no such member"},
		"other version's metadata": {patch: formatDiffs("pkg/a.py", "pkg-0.dist-info/METADATA"), expectedError: "no such member"},
		"only tests":               {patch: formatDiffs("tests/pkg/a.py"), expectedError: "omitted tests/pkg/a.py"},
		"include drops a member":   {patch: formatDiffs("src/pkg/a.py", "src/top.py"), options: Options{Include: []string{"pkg/**"}}, expectedError: "would drop the change to member top.py"},
		"exclude matches nothing":  {patch: formatDiffs("pkg/a.py"), options: Options{Exclude: []string{"docs/**"}}, expectedError: "matches nothing"},
		"rename out of a package":  {patch: strings.ReplaceAll(rename, "pkg/b", "tests/b") + formatDiffs("README.md"), expectedError: "only one side"},
		"sdist has no other root":  {patch: formatDiffs("src/pkg/a.py"), isSdist: true, expectedError: "src/pkg/a.py: the wheel has no such member"},
	} {
		t.Run(name, func(t *testing.T) {
			tree, info := memoryTree{}, wheelInfo
			for _, name := range []string{"pkg/a.py", "top.py", "ns/sdk/a.py", "pkg-1.dist-info/METADATA", "pkg-1.data/purelib/pure/a.py", "pkg-1.data/scripts/tool"} {
				tree[name] = "old\n"
			}
			info.IsBuilt = !c.isSdist
			reports, err := Apply(tree, info, []File{newPatch(c.patch, c.options)})
			if (err != nil) != (c.expectedError != "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
				t.Fatalf("got error %v, expected %q", err, c.expectedError)
			}
			var omitted []string
			for _, report := range reports {
				for _, omission := range report.Omitted {
					omitted = append(omitted, omission.Path)
				}
			}
			changed := slices.DeleteFunc(tree.Names(), func(name string) bool { return tree[name] == "old\n" })
			if strings.Join(changed, " ") != c.changed || strings.Join(omitted, " ") != c.omitted {
				t.Errorf("changed %q and omitted %q, expected %q and %q", changed, omitted, c.changed, c.omitted)
			}
		})
	}
}

func TestEveryPatchHasStatus(t *testing.T) {
	tree := memoryTree{"pkg/a.py": "old\n", "pkg/b.py": "new\n", "pkg/c.py": "other\n"}
	original := maps.Clone(tree)
	deletion := "--- a/pkg/gone.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
	var patches []File
	for _, text := range []string{formatDiffs("pkg/c.py"), formatDiffs("src/pkg/b.py", "tests/b.py"), deletion, formatDiffs("pkg/a.py", "a.c"), formatDiffs("pkg/a.py")} {
		patches = append(patches, newPatch(text, Options{}))
	}
	_, err := Apply(tree, wheelInfo, patches)
	seriesErr, ok := errors.AsType[*SeriesError](err)
	if !ok || !maps.Equal(tree, original) {
		t.Fatalf("got error %v and tree %q", err, tree)
	}
	expected := []State{Conflicts, Upstreamed, Upstreamed, Conflicts, Applies}
	if !slices.EqualFunc(seriesErr.Statuses, expected, func(s Status, state State) bool { return s.State == state }) {
		t.Errorf("got %q, expected %q", seriesErr.Statuses, expected)
	}
}

func TestCommitOrder(t *testing.T) {
	versions := []string{"0\n", "1\n", "2\n"}
	formatCommit := func(header string, number int) string {
		old, updated := versions[number-1], versions[number]
		return fmt.Sprintf(header, strings.Repeat(updated[:1], 40)) + "diff --git a/pkg/a.py b/pkg/a.py\nindex " +
			computeBlobID([]byte(old)) + ".." + computeBlobID([]byte(updated)) + " 100644\n" + fileHeader + "@@ -1 +1 @@\n-" + old + "+" + updated
	}
	const log, mail = "commit %s (HEAD)\nAuthor: test\n\n    Change\n\n", "From %s Mon Sep 17 00:00:00 2001\nSubject: Change\n\n"
	for _, text := range []string{formatCommit(log, 2) + formatCommit(log, 1), formatCommit(log, 1) + formatCommit(log, 2), formatCommit(mail, 1) + formatCommit(mail, 2)} {
		tree := treeWith(versions[0])
		reports, err := Apply(tree, wheelInfo, []File{newPatch(text, Options{})})
		if err != nil || tree["pkg/a.py"] != versions[2] || reports[0].Commit != strings.Repeat("2", 40) {
			t.Fatalf("got %q, %v and error %v from\n%s", tree, reports, err, text)
		}
		if err := applyText(tree, text, Options{}); err == nil || !strings.Contains(err.Error(), "has all of its changes") {
			t.Errorf("a second application gave error %v", err)
		}
	}
}
