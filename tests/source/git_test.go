//go:build integration

package source_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	// Git quotes this name in its listings, and would interpret it as a glob.
	member        = "demo/cœur [1],\"x\".py"
	path          = "src/" + member
	fixedContents = "ANSWER = 42\n"
)

type checkout struct {
	harness.Repository
	base, fix string
	env       []string
}

func newCheckout(t *testing.T, initOptions ...string) *checkout {
	c := &checkout{Repository: harness.NewRepository(t, initOptions...)}
	c.base = c.Commit(t, map[string]string{path: "ANSWER = 41\n", "docs/index.md": "Docs\n"})
	c.fix = c.Commit(t, map[string]string{path: fixedContents})
	return c
}

func (c *checkout) writeFile(t *testing.T, name, text string) {
	harness.WriteFiles(t, c.Dir, map[string]string{name: text})
}

// applyRecipe returns the member's contents in the patched wheel, or the command's error.
func (c *checkout) applyRecipe(t *testing.T) (string, error) {
	dir := t.TempDir()
	upstream, err := wheeltest.Wheel{Filename: "demo-1.0-py3-none-any.whl", Files: map[string]string{member: "ANSWER = 41\n"}}.Write(dir)
	if err != nil {
		t.Fatal(err)
	}
	harness.WriteFiles(t, dir, map[string]string{"recipe.toml": fmt.Sprintf(
		"[source]\ncommit = %q\nbase_commit = %q\nstrip_prefix = \"src\"\nfiles = { %q = \"%x\" }\n", c.fix, c.base, path, sha256.Sum256([]byte(fixedContents)))})
	_, err = harness.Command{Dir: dir, Env: c.env}.TryRun(t.Context(), harness.BuildRewheel(t),
		"apply", upstream, "--recipe=recipe.toml", "--source-checkout="+c.Dir, "--output-dir=out")
	if err != nil {
		return "", err
	}
	output := filepath.Join(dir, "out", filepath.Base(upstream))
	provenance := harness.ReadFile(t, output+".provenance.json")
	if !strings.Contains(provenance, strings.ToLower(c.fix)) && !strings.Contains(provenance, c.fix) {
		t.Errorf("the provenance lacks the commit:\n%s", provenance)
	}
	w, err := wheeltest.ReadValidated(output)
	return w.Files[member], err
}

func TestAcceptedCheckouts(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T, *checkout){
		"clean":               func(*testing.T, *checkout) {},
		"SHA-256 object ids":  func(t *testing.T, c *checkout) { *c = *newCheckout(t, "--object-format=sha256") },
		"uppercase commit ID": func(_ *testing.T, c *checkout) { c.fix = strings.ToUpper(c.fix) },
		"sparse":              func(t *testing.T, c *checkout) { c.RunGit(t, "sparse-checkout", "set", "--sparse-index", "src") },
		"other files edited":  func(t *testing.T, c *checkout) { c.writeFile(t, "docs/index.md", "x"); c.RunGit(t, "add", "docs") },
		"CRLF":                func(t *testing.T, c *checkout) { c.writeFile(t, path, "ANSWER = 42\r\n") },
		"shallow": func(t *testing.T, c *checkout) {
			clone := t.TempDir()
			c.RunGit(t, "clone", "--depth=1", "file://"+c.Dir, clone)
			c.Dir = clone
		},
		"linked worktree": func(t *testing.T, c *checkout) {
			worktree := t.TempDir()
			c.RunGit(t, "worktree", "add", "--detach", worktree)
			c.Dir = worktree
		},
		"replace refs": func(t *testing.T, c *checkout) { c.RunGit(t, "replace", "--graft", c.fix) },
		"GIT_ variables": func(t *testing.T, c *checkout) {
			other := harness.NewRepository(t).Dir
			c.env = []string{"GIT_DIR=" + other + "/.git", "GIT_INDEX_FILE=" + other + "/index", "GIT_OBJECT_DIRECTORY=" + other, "GIT_GLOB_PATHSPECS=1"}
		},
		"hooks": func(t *testing.T, c *checkout) {
			trace := filepath.Join(t.TempDir(), "ran")
			c.RunGit(t, "config", "core.fsmonitor", "touch "+trace+" #")
			t.Cleanup(func() {
				if _, err := os.Stat(trace); err == nil {
					t.Error("the checkout's hook ran")
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t)
			prepare(t, c)
			if got, err := c.applyRecipe(t); err != nil || got != fixedContents {
				t.Fatalf("got %q, %v", got, err)
			}
		})
	}
}

func TestRejectedCheckouts(t *testing.T) {
	for expectedError, prepare := range map[string]func(*testing.T, *checkout){
		"HEAD is ":                    func(t *testing.T, c *checkout) { c.Commit(t, nil) },
		"expected source.base_commit": func(_ *testing.T, c *checkout) { c.base = c.fix },
		"SHA-256 mismatch":            func(t *testing.T, c *checkout) { c.writeFile(t, path, "edited\n") },
		"git rev-parse":               func(t *testing.T, c *checkout) { c.writeFile(t, ".git/HEAD", "") },
		"has staged changes": func(t *testing.T, c *checkout) {
			c.writeFile(t, path, "staged\n")
			c.RunGit(t, "add", "--all")
			c.writeFile(t, path, fixedContents)
		},
		"HEAD has different contents": func(t *testing.T, c *checkout) {
			c.base, c.fix = c.fix, c.Commit(t, map[string]string{path: "later\n"})
			c.writeFile(t, path, fixedContents)
		},
		"is not in the commit at HEAD": func(t *testing.T, c *checkout) {
			c.RunGit(t, "rm", "-r", "src")
			c.base, c.fix = c.fix, c.Commit(t, nil)
			c.writeFile(t, path, fixedContents)
		},
		// As on Windows, where git checks a symlink out as a plain file.
		"has mode 120000": func(t *testing.T, c *checkout) {
			c.RunGit(t, "update-index", "--cacheinfo", "120000", c.RunGit(t, "rev-parse", "HEAD:"+path), path)
			c.RunGit(t, "commit", "--amend", "--no-edit")
			c.fix = c.RunGit(t, "rev-parse", "HEAD")
		},
	} {
		t.Run(expectedError, func(t *testing.T) {
			c := newCheckout(t)
			prepare(t, c)
			if _, err := c.applyRecipe(t); err == nil || !strings.Contains(err.Error(), expectedError) {
				t.Fatalf("got %v", err)
			}
		})
	}
}
