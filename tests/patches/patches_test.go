//go:build integration

// Package patches_test exchanges patches with git and diff.
package patches_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

func generateLines(word string) (text string) {
	for i := range 300 {
		text += fmt.Sprintln(word, i*i)
	}
	return text
}

var (
	before = map[string]string{
		"pkg/code.py":        generateLines("code"),
		"pkg/renamed.py":     generateLines("renamed"),
		"pkg/left.py":        generateLines("left"),
		"pkg/right.py":       generateLines("right"),
		"pkg/deleted.py":     "deleted\n",
		"pkg/windows.bat":    "one\r\ntwo\r\n",
		"pkg/no_newline.txt": "no newline",
		"pkg/é, and a b.txt": "one\n",
		"pkg/run.sh":         "true\n",
		"pkg/data.bin":       "\x00" + generateLines("data"),
	}
	after = map[string]string{
		"pkg/code.py":        strings.NewReplacer("code 4\n", "", "code 900\n", "-- a\n++ b\n").Replace(generateLines("code")),
		"pkg/copy.py":        generateLines("code") + "more\n",
		"pkg/sub/renamed.py": generateLines("renamed") + "more\n",
		"pkg/left.py":        generateLines("right"),
		"pkg/right.py":       generateLines("left") + "more\n",
		"pkg/new.py":         "new\n",
		"pkg/windows.bat":    "one\r\nthree\r\n",
		"pkg/no_newline.txt": "still no newline",
		"pkg/é, and a b.txt": "two\n",
		"pkg/run.sh":         "true\n",
		"pkg/data.bin":       "\x00\x01" + generateLines("data"),
	}
)

// setUpTrees writes the directories old and new, and a wheel with the contents of old.
func setUpTrees(t *testing.T) (shell harness.Command, wheel string) {
	dir := t.TempDir()
	harness.WriteFiles(t, filepath.Join(dir, "old"), before)
	harness.WriteFiles(t, filepath.Join(dir, "new"), after)
	if err := os.Chmod(filepath.Join(dir, "new/pkg/run.sh"), 0o755); err != nil {
		t.Fatal(err)
	}
	wheel, err := wheeltest.Wheel{Filename: "pkg-1.0-py3-none-any.whl", Files: before}.Write(dir)
	if err != nil {
		t.Fatal(err)
	}
	return harness.Command{Dir: dir, Env: []string{
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + dir, "TZ=EST5", "WHEEL=" + wheel, "REWHEEL=" + harness.BuildRewheel(t),
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}}, wheel
}

func TestPatchesFromOtherPrograms(t *testing.T) {
	const history = `export GIT_DIR=$PWD/repo; git init -q; save() { git -C $1 --work-tree=. add -A; git --work-tree=$1 commit -qm "$1" -m "- why"; }
		cp -R old half; cp new/pkg/code.py half/pkg; save old; save half; save new; `
	for name, c := range map[string]struct {
		script, strip string
		noModes       bool
	}{
		"git diff":     {script: history + "git diff --binary -C HEAD~2 HEAD", strip: "1"},
		"no prefix":    {script: history + "git diff --binary -C --no-prefix HEAD~2 HEAD", strip: "0"},
		"format-patch": {script: history + "git format-patch --stdout -C -C -2", strip: "1"},
		"git log":      {script: history + "git log --reverse --binary --stat -U1 -2", strip: "1"},
		"newest first": {script: history + "git log -p --binary -2", strip: "1"},
		"rewrites":     {script: history + "git diff --binary -B -M HEAD~2 HEAD", strip: "1"},
		"no index":     {script: "git diff --binary --no-index old new || true", strip: "2"},
		"diff -ruN":    {script: "diff -aruN old new || true", strip: "1", noModes: true},
	} {
		t.Run(name, func(t *testing.T) {
			shell, wheel := setUpTrees(t)
			harness.WriteFiles(t, shell.Dir, map[string]string{"fix.patch": shell.Run(t, "bash", "-ec", c.script)})
			for _, flags := range [][]string{{"--patch-strip", c.strip}, nil} {
				got, err := wheeltest.ReadValidated(harness.Apply(t, wheel, append(flags, "--patch", filepath.Join(shell.Dir, "fix.patch"))...))
				if err != nil {
					t.Fatal(err)
				}
				maps.DeleteFunc(got.Files, func(name, _ string) bool { return strings.Contains(name, ".dist-info/") })
				if !maps.Equal(got.Files, after) {
					t.Errorf("with flags %q: got %.40q, expected %.40q", flags, got.Files, after)
				}
				if mode := got.Modes["pkg/run.sh"].Perm(); !c.noModes && mode != fs.FileMode(0o755) {
					t.Errorf("with flags %q: pkg/run.sh has the mode %o", flags, mode)
				}
			}
		})
	}
}

func TestGitAppliesCommittedPatch(t *testing.T) {
	shell, _ := setUpTrees(t)
	shell.Run(t, "bash", "-ec", `mv new/pkg/sub/renamed.py new/pkg/sub/longer.py; cp old/pkg/renamed.py "new/pkg/sub/just moved.py"
		"$REWHEEL" edit "$WHEEL"; rm -r pkg.edit/pkg; cp -pR new/pkg pkg.edit; "$REWHEEL" commit "$WHEEL" --new fix.patch
		git -C old apply ../fix.patch; git diff --no-index --exit-code old new`)
}

func TestCommittedPatchIsAsSmallAsGits(t *testing.T) {
	generator := rand.New(rand.NewPCG(1, 1))
	var old, updated strings.Builder
	for range 20_000 {
		line := fmt.Sprintf("%d,\n", generator.IntN(50))
		old.WriteString(line)
		if generator.IntN(100) == 0 {
			fmt.Fprintf(&updated, "%d,\n", generator.IntN(50))
		}
		if generator.IntN(100) > 0 {
			updated.WriteString(line)
		}
	}
	shell, _ := setUpTrees(t)
	harness.WriteFiles(t, shell.Dir, map[string]string{"old.csv": old.String(), "new.csv": updated.String()})
	countChanges := func(script string) int {
		text := shell.Run(t, "bash", "-ec", script)
		return strings.Count(text, "\n+") + strings.Count(text, "\n-")
	}
	actual := countChanges(`"$REWHEEL" edit "$WHEEL" --add pkg/table.csv=old.csv; cp new.csv pkg.edit/pkg/table.csv
		"$REWHEEL" commit "$WHEEL" --add pkg/table.csv=old.csv --new fix.patch; cat fix.patch`)
	if expected := countChanges("git diff --no-index old.csv new.csv || true"); actual < 100 || actual > expected {
		t.Errorf("the patch changes %d lines, and git's changes %d", actual, expected)
	}
}
