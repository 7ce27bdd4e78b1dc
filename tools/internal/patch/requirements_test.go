package patch

import (
	"fmt"
	"strings"
	"testing"
)

// formatBuildFileDiff returns a diff with one hunk. lines are separated by |.
func formatBuildFileDiff(path, heading, lines string) string {
	body := "\n" + strings.ReplaceAll(lines, "|", "\n")
	contextCount := strings.Count(body, "\n ")
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -9,%d +9,%d @@ %s%s\n",
		path, contextCount+strings.Count(body, "\n-"), contextCount+strings.Count(body, "\n+"), heading, body)
}

func TestOmittedRequirementChange(t *testing.T) {
	const metadata = "Name: pkg\nRequires-Dist: idna>=2\nRequires-Dist: six\nRequires-Dist: pytest; extra == 'test'\n"
	for name, c := range map[string]struct {
		path, heading, lines string
		edits, exclude       []string
		expectedError        string
	}{
		"key in the hunk":     {path: "pyproject.toml", lines: ` dependencies = [|+  "brotli>=1.2",  # why| ]`, expectedError: `requires "brotli>=1.2", which the wheel's METADATA does not; repeat it with ` + "`requires`"},
		"key in the heading":  {path: "pyproject.toml", heading: "dependencies = [", lines: `   "a",|-  "idna>=2",|+  "idna>=3",| ]`, expectedError: "`repins`"},
		"one line":            {path: "pyproject.toml", lines: ` [project]|-dependencies = ["six"]|+dependencies = ["six", "a[b]; os_name == 'nt'"]`, expectedError: "a[b]"},
		"setup.cfg":           {path: "setup.cfg", heading: "install_requires =", lines: `     a|+    brotli>=1.2|     b`, expectedError: "brotli"},
		"setup.py, no key":    {path: "setup.py", heading: "setup(", lines: `         'six',|+        'brotli',|     ],`, expectedError: "brotli"},
		"setup.py":            {path: "setup.py", lines: `     install_requires=[|+        'brotli',|     ],`, expectedError: "brotli"},
		"setup.py variable":   {path: "setup.py", lines: ` requires = [|+    'brotli',| ]`, expectedError: "brotli"},
		"Poetry":              {path: "pyproject.toml", heading: `python = "^3.9"`, lines: ` six = "*"|+brotli = { version = "^1.2" }`, expectedError: "brotli>=1.2"},
		"requirements file":   {path: "requirements/common.txt", lines: ` six|+brotli == 1.2`, expectedError: "brotli"},
		"recipe adds it":      {path: "pyproject.toml", lines: ` dependencies = [|+  "Brotli",`, edits: []string{"brotli>=1"}},
		"recipe drops it":     {path: "pyproject.toml", lines: ` dependencies = [|+  "nvidia-cublas",`, edits: []string{"nvidia_*"}},
		"recipe edits others": {path: "pyproject.toml", lines: ` dependencies = [|+  "brotli",`, edits: []string{"six>=1"}, expectedError: "brotli"},
		"excluded":            {path: "pyproject.toml", lines: ` dependencies = [|+  "brotli",`, exclude: []string{"pyproject.toml"}},
		"already declared":    {path: "pyproject.toml", lines: ` dependencies = [|+  "idna >= 2",`},
		"removal":             {path: "pyproject.toml", lines: ` dependencies = [|-  "six",| ]`},
		"after the list":      {path: "pyproject.toml", heading: "dependencies = [", lines: `   "six",| ]|+keywords = ["http"]|+version = "2.0"`},
		"extra":               {path: "pyproject.toml", heading: "test = [", lines: `   "six",|+  "mock",`},
		"tool environment":    {path: "pyproject.toml", lines: ` [tool.hatch.envs.test]| dependencies = [|+  "mock",`},
		"build requirement":   {path: "pyproject.toml", lines: `-requires = ["six"]|+requires = ["six>=1"]`},
		"unknown list":        {path: "setup.py", lines: `         'pytest',|+        'mock',`},
		"test requirements":   {path: "requirements-dev.txt", lines: ` six|+mock`},
		"another project":     {path: "other/pyproject.toml", lines: ` dependencies = [|+  "brotli",`},
	} {
		t.Run(name, func(t *testing.T) {
			tree, info := memoryTree{"pkg/a.py": "old\n", "pkg-1.dist-info/METADATA": metadata}, wheelInfo
			info.RequirementEdits = c.edits
			text := formatDiffs("src/pkg/a.py") + formatBuildFileDiff(c.path, c.heading, c.lines)
			_, err := Apply(tree, info, []File{newPatch(text, Options{Exclude: c.exclude})})
			if (err != nil) != (c.expectedError != "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("got error %v, expected %q", err, c.expectedError)
			}
			if isPatched := tree["pkg/a.py"] == "new\n"; isPatched != (err == nil) {
				t.Errorf("the tree is %q after error %v", tree, err)
			}
		})
	}
}
