package patch

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	before        = "import os\n\ndef f():\n    return 1\n\ndef g():\n    pass\n"
	after         = "import os\n\ndef f():\n    return 2\n\ndef g():\n    pass\n"
	oneHunk       = "@@ -1,7 +1,7 @@\n import os\n \n def f():\n-    return 1\n+    return 2\n \n def g():\n     pass\n"
	fileHeader    = "--- a/pkg/a.py\n+++ b/pkg/a.py\n"
	gitDiff       = "diff --git a/pkg/a.py b/pkg/a.py\nindex 1111111..2222222 100755\n" + fileHeader + oneHunk
	mailHeader    = "From 1234567890123456789012345678901234567890 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Fix\n\n- a point\n---\n pkg/a.py | 2 +-\n\n"
	mailSignature = "-- \n2.43.0\n\n"
	newFile       = "diff --git a/pkg/n.py b/pkg/n.py\nnew file mode 100644\n--- /dev/null\n+++ b/pkg/n.py\n@@ -0,0 +1 @@\n+new\n"
	testFile      = "diff --git a/tests/t.py b/tests/t.py\nnew file mode 100644\n--- /dev/null\n+++ b/tests/t.py\n@@ -0,0 +1 @@\n+test\n"
	rename        = "diff --git a/pkg/a.py b/pkg/b.py\nsimilarity index 100%\nrename from pkg/a.py\nrename to pkg/b.py\n"
)

func toCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func treeWith(content string) memoryTree { return memoryTree{"pkg/a.py": content} }

func formatBinaryDiff(old, updated string) string {
	return formatter{oldPrefix: "a/", newPrefix: "b/", findRoot: func(string) string { return "" }}.formatChanges(diffTrees(treeWith(old), treeWith(updated)))
}

func TestApplyAcceptsValidPatches(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(toCRLF(gitDiff))
	if err != nil {
		t.Fatal(err)
	}
	const date, epoch = "\t2024-05-01 10:00:00.000000000 +0200\n", "\t1970-01-01 01:00:00.000000000 +0100\n"
	withNew := memoryTree{"pkg/a.py": before, "pkg/n.py": "new\n"}
	for name, c := range map[string]struct {
		patch          string
		from, expected memoryTree // default to treeWith(before) and treeWith(after)
		options        *Options
	}{
		"git diff, whose index mode changes nothing": {patch: gitDiff},
		"executable bit is preserved":                {patch: fileHeader + oneHunk, from: treeWith("x:" + before), expected: treeWith("x:" + after)},
		"format-patch":                               {patch: mailHeader + gitDiff + mailSignature},
		"format-patch with trimmed spaces":           {patch: strings.ReplaceAll(mailHeader+gitDiff+mailSignature, " \n", "\n")},
		"series": {
			patch:    mailHeader + gitDiff + mailSignature + mailHeader + strings.NewReplacer("n 2", "n 3", "n 1", "n 2").Replace(gitDiff) + mailSignature,
			expected: treeWith(strings.Replace(before, "1", "3", 1)),
		},
		"diff -u with dates":                  {patch: "diff -ru a/pkg/a.py b/pkg/a.py\n--- a/pkg/a.py" + date + "+++ b/pkg/a.py" + date + oneHunk},
		"dates after spaces":                  {patch: strings.ReplaceAll("--- a/pkg/a.py"+date+"+++ b/pkg/a.py"+date, "\t", "    ") + oneHunk},
		"files dated 1970":                    {patch: "--- a/pkg/a.py" + epoch + "+++ b/pkg/a.py" + epoch + oneHunk},
		".orig":                               {patch: "--- ./pkg/a.py.orig\n+++ ./pkg/a.py\n" + oneHunk},
		".new":                                {patch: "--- ./pkg/a.py\n+++ ./pkg/a.py.new\n" + oneHunk, options: &Options{Strip: new(0)}},
		"backslashes":                         {patch: strings.ReplaceAll(fileHeader, "/", `\`) + oneHunk},
		"absolute paths":                      {patch: "--- /tmp/old/pkg/a.py\n+++ /tmp/new/pkg/a.py\n" + oneHunk, options: &Options{Strip: new(3)}},
		"--no-prefix":                         {patch: strings.NewReplacer("a/pkg", "pkg", "b/pkg", "pkg").Replace(gitDiff), options: &Options{Strip: new(0)}},
		"--no-index":                          {patch: strings.NewReplacer("a/pkg", "a/old/pkg", "b/pkg", "b/new/pkg").Replace(gitDiff), options: &Options{Strip: new(2)}},
		"CRLF patch":                          {patch: toCRLF(mailHeader + gitDiff + mailSignature)},
		"BOM":                                 {patch: "\ufeff" + gitDiff},
		"UTF-16":                              {patch: utf16},
		"no final newline":                    {patch: strings.TrimSuffix(gitDiff, "\n")},
		"CRLF, no final newline":              {patch: strings.TrimSuffix(toCRLF(gitDiff), "\r\n")},
		"blank context trimmed":               {patch: strings.ReplaceAll(gitDiff, "\n \n", "\n\n")},
		"blank last line trimmed":             {patch: fileHeader + "@@ -3,3 +3,3 @@\n def f():\n-    return 1\n+    return 2"},
		"CRLF member":                         {patch: gitDiff, from: treeWith(toCRLF(before)), expected: treeWith(toCRLF(after))},
		"CRLF member and patch":               {patch: toCRLF(gitDiff), from: treeWith(toCRLF(before)), expected: treeWith(toCRLF(after))},
		"patch of a CRLF copy":                {patch: fileHeader + toCRLF(oneHunk)},
		"mixed member":                        {patch: gitDiff, from: treeWith(strings.Replace(before, "\n", "\r\n", 1)), expected: treeWith(strings.Replace(after, "\n", "\r\n", 1))},
		"moved down":                          {patch: gitDiff, from: treeWith("# one\n# two\n" + before), expected: treeWith("# one\n# two\n" + after)},
		"moved up, CRLF":                      {patch: strings.Replace(gitDiff, "-1,7 +1,7", "-90,7 +90,7", 1), from: treeWith(toCRLF(before)), expected: treeWith(toCRLF(after))},
		"two matches, one at the stated line": {patch: gitDiff, from: treeWith(before + before), expected: treeWith(after + before)},
		"hunks swapped upstream": {
			patch: fileHeader + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n z\n@@ -4,3 +4,3 @@\n c\n-d\n+D\n z\n", from: treeWith("c\nd\nz\na\nb\nz\n"), expected: treeWith("c\nD\nz\na\nB\nz\n"),
		},
		"member without a final newline": {
			patch: fileHeader + "@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+c\n", from: treeWith("z\na\nb"), expected: treeWith("z\na\nc\n"),
		},
		"add":                 {patch: newFile, expected: withNew},
		"spaces after a name": {patch: strings.ReplaceAll(newFile, "n.py\n", "n.py  \n"), expected: withNew},
		"add by diff -N":      {patch: "--- a/pkg/n.py" + epoch + "+++ b/pkg/n.py" + date + "@@ -0,0 +1 @@\n+new\n", expected: withNew},
		"add by a bare hunk":  {patch: "--- a/pkg/n.py\n+++ b/pkg/n.py\n@@ -0,0 +1 @@\n+new\n", expected: withNew},
		"add an empty file":   {patch: "diff --git a/e b/e\nnew file mode 100755\nindex 0000000..e69de29\n", expected: memoryTree{"pkg/a.py": before, "e": "x:"}},
		"delete by diff -N":   {patch: "--- a/pkg/n.py" + date + "+++ b/pkg/n.py" + epoch + "@@ -1 +0,0 @@\n-new\n", from: withNew, expected: treeWith(before)},
		"rename":              {patch: rename, from: treeWith("x:" + before), expected: memoryTree{"pkg/b.py": "x:" + before}},
		"rename and change":   {patch: strings.Replace(rename, "100%", "80%", 1) + "--- a/pkg/a.py\n+++ b/pkg/b.py\n" + oneHunk, expected: memoryTree{"pkg/b.py": after}},
		"copy of a file that the commit also changes": {
			patch: gitDiff + strings.ReplaceAll(rename, "rename", "copy"), expected: memoryTree{"pkg/a.py": after, "pkg/b.py": before},
		},
		"copy in a later commit": {
			patch: gitDiff + mailHeader + strings.ReplaceAll(rename, "rename", "copy"), expected: memoryTree{"pkg/a.py": after, "pkg/b.py": after},
		},
		"mode":   {patch: "diff --git a/pkg/a.py b/pkg/a.py\nold mode 100644\nnew mode 100755\n", expected: treeWith("x:" + before)},
		"binary": {patch: toCRLF(strings.TrimSpace(formatBinaryDiff("\x00a", "\x00b"))), from: treeWith("\x00a"), expected: treeWith("\x00b")},
		"quoted name": {
			patch: "diff --git \"a/\\303\\251 x\" \"b/\\303\\251 x\"\nold mode 100755\nnew mode 100644\n", from: memoryTree{"é x": "x:1"}, expected: memoryTree{"é x": "1"},
		},
		"include skips other files, even unsupported ones": {
			patch:   testFile + gitDiff + strings.Replace(testFile, "100644", "120000", 1) + "Binary files a/docs/x.png and b/docs/x.png differ\n",
			options: &Options{Strip: new(1), Include: []string{"pkg/**"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree, expected, options := treeWith(before), treeWith(after), Options{Strip: new(1)}
			if c.from != nil {
				tree = maps.Clone(c.from)
			}
			if c.expected != nil {
				expected = c.expected
			}
			if c.options != nil {
				options = *c.options
			}
			// Inference must give the same result as the correct strip level.
			for _, options.Strip = range []*int{options.Strip, nil} {
				actual := maps.Clone(tree)
				if err := applyText(actual, c.patch, options); err != nil || !maps.Equal(actual, expected) {
					t.Errorf("with inference %t: got %q and error %v, expected %q", options.Strip == nil, actual, err, expected)
				}
			}
		})
	}
}

func TestApplyRejectsInvalidPatches(t *testing.T) {
	inSrc := strings.NewReplacer("a/pkg", "a/src/pkg", "b/pkg", "b/src/pkg").Replace
	for name, c := range map[string]struct {
		patch, expected string
		from            memoryTree
		include         []string
	}{
		"changed context": {patch: gitDiff, from: treeWith("#\n" + strings.Replace(before, "g()", "g(x)", 1)), expected: "fix.patch:5: pkg/a.py: hunk 1 does not match; " +
			"the nearest match is at line 2\n  expected: \"def g():\"\n  found:    \"def g(x):\" (line 7)"},
		"changed spaces":                   {patch: gitDiff, from: treeWith(strings.Replace(before, "os", "os ", 1)), expected: "whitespace differs"},
		"no similar lines":                 {patch: gitDiff, from: treeWith("other\n"), expected: "no similar lines"},
		"ambiguous":                        {patch: gitDiff, from: treeWith("#\n" + before + before), expected: "ambiguous: it is not at line 1, and matches at lines 2, 9"},
		"already applied":                  {patch: gitDiff, from: treeWith("#\n" + after), expected: "already applied, at line 2"},
		"applied, with a duplicate":        {patch: gitDiff, from: treeWith(after + before), expected: "already applied, at line 1"},
		"append applied":                   {patch: fileHeader + "@@ -1,2 +1,3 @@\n a\n b\n+c\n", from: treeWith("a\nb\nc\n"), expected: "already applied"},
		"prepend applied":                  {patch: fileHeader + "@@ -1,2 +1,3 @@\n+z\n a\n b\n", from: treeWith("z\na\nb\n"), expected: "already applied"},
		"would join lines":                 {patch: fileHeader + "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n", from: treeWith("a\nb\nd\n"), expected: "more lines follow"},
		"append after upstream appended":   {patch: fileHeader + "@@ -1,2 +1,3 @@\n a\n b\n+c\n", from: treeWith("a\nb\nd\n"), expected: "more lines follow"},
		"prepend after upstream prepended": {patch: fileHeader + "@@ -1,2 +1,3 @@\n+z\n a\n b\n", from: treeWith("y\na\nb\n"), expected: "other lines precede"},
		"include drops a member":           {patch: gitDiff + newFile, include: []string{"pkg/n.py"}, expected: "would drop the change to member pkg/a.py"},
		"no context":                       {patch: fileHeader + "@@ -2,0 +3 @@\n+x\n", expected: "no context"},
		"overlap":                          {patch: gitDiff + oneHunk, expected: "overlaps"},
		"src layout":                       {patch: inSrc(gitDiff), expected: "remove `patch_strip`"},
		"src layout, new file":             {patch: inSrc(newFile), expected: "remove `patch_strip`"},
		"src layout, with include":         {patch: inSrc(gitDiff), include: []string{"pkg/**"}, expected: "remove `patch_strip`"},
		"no prefix":                        {patch: "--- pkg/a.py\n+++ pkg/a.py\n" + oneHunk, expected: "remove `patch_strip`"},
		"no prefix, new file":              {patch: "--- /dev/null\n+++ pkg/n.py\n@@ -0,0 +1 @@\n+new\n", expected: "remove `patch_strip`"},
		"nothing left to strip":            {patch: "--- a.py\n+++ a.py\n" + oneHunk, expected: "remove `patch_strip`"},
		"misspelled member":                {patch: strings.ReplaceAll(gitDiff, "a.py", "aa.py"), expected: `did you mean "pkg/a.py"`},
		"include matches nothing":          {patch: gitDiff, include: []string{"pkg/**", "pgk/a.py"}, expected: `"pgk/a.py" matches nothing`},
		"rename across include":            {patch: strings.ReplaceAll(rename, "pkg/b", "tests/b"), include: []string{"pkg/**"}, expected: "one side"},
		"counts too small":                 {patch: fileHeader + "@@ -3,2 +3,2 @@\n def f():\n-    return 1\n+    return 2\n+    lost\n", expected: "fix.patch:7: this line is past the end"},
		"lines after a blank":              {patch: gitDiff + "\n+lost\n", expected: "past the end"},
		"counts too large":                 {patch: strings.Replace(gitDiff, "+1,7", "+1,8", 1) + newFile, expected: "truncated"},
		"truncated in the changes":         {patch: gitDiff[:strings.Index(gitDiff, "+    return")], expected: "truncated"},
		"truncated in the context":         {patch: strings.TrimSuffix(gitDiff, "     pass\n"), expected: "truncated"},
		"truncated after a header":         {patch: gitDiff + strings.TrimSuffix(newFile, "@@ -0,0 +1 @@\n+new\n"), expected: "truncated"},
		"truncated after plain names":      {patch: gitDiff + "diff -u a b\n" + fileHeader, expected: "truncated"},
		"text between hunks":               {patch: gitDiff + "oops\n" + oneHunk, expected: "corrupt"},
		"hunk alone":                       {patch: oneHunk, expected: "belongs to no file"},
		"empty":                            {patch: "\n", expected: "changes nothing"},
		"no effect":                        {patch: "diff --git a/pkg/a.py b/pkg/a.py\nold mode 100755\nnew mode 100644\n", expected: "changes nothing"},
		"CR line endings":                  {patch: strings.ReplaceAll(gitDiff, "\n", "\r"), expected: "CR-only"},
		"a web page":                       {patch: "<!DOCTYPE html>\n", expected: "contains no unified diff"},
		"merge":                            {patch: gitDiff + "diff --cc pkg/b.py\n", expected: "merge"},
		"symlink":                          {patch: strings.Replace(newFile, "100644", "120000", 1), expected: "symlink"},
		"path outside":                     {patch: strings.ReplaceAll(newFile, "pkg/", "../"), expected: "not a path inside the wheel"},
		"new file exists":                  {patch: strings.ReplaceAll(newFile, "n.py", "a.py"), expected: "already has it"},
		"rename onto a member":             {patch: rename, from: memoryTree{"pkg/a.py": "1", "pkg/b.py": "2"}, expected: "already has it"},
		"rename applied":                   {patch: rename, from: memoryTree{"pkg/b.py": before}, expected: "already applied"},
		"delete of different contents":     {patch: "--- a/pkg/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-import os\n", expected: "expects different contents"},
		"binary without data":              {patch: "diff --git a/pkg/a.py b/pkg/a.py\nindex 1111111..2222222\nBinary files a/pkg/a.py and b/pkg/a.py differ\n", expected: "--binary"},
		"diff -r without -N":               {patch: gitDiff + "Only in b/pkg: n.py\n", expected: "diff -ruN"},
		"binary for another file":          {patch: formatBinaryDiff("\x00a", "\x00b"), expected: "for different contents"},
		"binary applied":                   {patch: formatBinaryDiff("\x00a", "\x00b"), from: treeWith("\x00b"), expected: "already applied"},
	} {
		t.Run(name, func(t *testing.T) {
			from := treeWith(before)
			if c.from != nil {
				from = c.from
			}
			tree := maps.Clone(from)
			err := applyText(tree, c.patch, Options{Strip: new(1), Include: c.include})
			if err == nil || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("got error %v, expected it to contain %q", err, c.expected)
			}
			if !maps.Equal(tree, from) {
				t.Errorf("a rejected patch changed the tree to %q", tree)
			}
		})
	}
}

func TestCopiesCountTowardSizeLimit(t *testing.T) {
	var copies strings.Builder
	for i := range 200 {
		copies.WriteString(strings.NewReplacer("rename", "copy", "b.py", strconv.Itoa(i)).Replace(rename))
	}
	err := applyText(treeWith(strings.Repeat("x", 1<<20)), copies.String(), Options{})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 128 MiB") {
		t.Errorf("got error %v", err)
	}
}

func TestApplyPartial(t *testing.T) {
	const stale = "@@ -3,2 +3,2 @@\n c\n-d\n+D\n"
	tree := memoryTree{"pkg/a.py": "a\nb\nc\nchanged\n", "pkg/n.py": "new\n"}
	patches := []File{newPatch(fileHeader+"@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"+stale+newFile, Options{}), {Name: "empty.patch"}}
	rejects, err := ApplyPartial(tree, wheelInfo, patches...)
	if err != nil {
		t.Fatal(err)
	}
	if got := tree["pkg/a.py"]; got != "a\nB\nc\nchanged\n" {
		t.Errorf("got %q", got)
	}
	if len(rejects) != 2 || rejects[0].Text != stale || rejects[0].Resolution != Unresolved || rejects[1].Text != newFile || rejects[1].Resolution != AlreadyApplied {
		t.Errorf("got rejects %#v", rejects)
	}
}

func TestDiffstatDetectsTruncation(t *testing.T) {
	withStat := func(rows string) string {
		return strings.Replace(mailHeader, " pkg/a.py | 2 +-\n", rows+" 9 files changed\n", 1)
	}
	twoFiles := withStat(" pkg/a.py | 2 +-\n .../deep/b.py | 1 +\n")
	for name, c := range map[string]struct{ patch, expectedMissing string }{
		"between files":           {twoFiles + gitDiff, ".../deep/b.py"},
		"with CRLF":               {toCRLF(twoFiles + gitDiff), ".../deep/b.py"},
		"between hunks":           {withStat(" pkg/a.py | 4 ++--\n") + gitDiff, "pkg/a.py"},
		"before a binary file":    {withStat(" pkg/a.py | 2 +-\n pkg/x.so | Bin 0 -> 9 bytes\n") + gitDiff, "pkg/x.so"},
		"after a rename":          {withStat(" pkg/a.py | 2 +-\n pkg/{a.py => b.py} | 0\n pkg/c.py | 1 +\n") + gitDiff + rename, "pkg/c.py"},
		"before a commit's diffs": {mailHeader + gitDiff + mailSignature + mailHeader, "pkg/a.py"},
		"complete":                {mailHeader + gitDiff, ""},
		"signature follows":       {twoFiles + gitDiff + mailSignature, ""},
		"first file deleted":      {withStat(" pkg/0.py | 1 +\n pkg/a.py | 2 +-\n") + gitDiff, ""},
		"tests deleted":           {withStat(" pkg/a.py | 2 +-\n tests/x.py | 1 +\n") + gitDiff, ""},
		"refreshed by commit":     {twoFiles + "diff --git a/pkg/a.py b/pkg/a.py\n" + fileHeader + oneHunk, ""},
	} {
		err := applyText(treeWith(before), c.patch, Options{})
		if (err != nil) != (c.expectedMissing != "") || err != nil && !strings.Contains(err.Error(), "is truncated: it ends before changes to "+c.expectedMissing) {
			t.Errorf("%s: got error %v, expected one only for a missing %q", name, err, c.expectedMissing)
		}
	}
}
