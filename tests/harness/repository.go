//go:build integration

package harness

import (
	"os"
	"strings"
	"testing"
)

// Repository is a temporary git repository, isolated from the user's git configuration.
type Repository struct{ Dir string }

// NewRepository runs git init, with any options, in a new directory.
func NewRepository(t testing.TB, options ...string) Repository {
	t.Helper()
	r := Repository{Dir: t.TempDir()}
	r.RunGit(t, append([]string{"init", "--initial-branch=main"}, options...)...)
	return r
}

// RunGit runs a git command, and returns its output without the final newline.
func (r Repository) RunGit(t testing.TB, args ...string) string {
	t.Helper()
	env := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	return strings.TrimSpace(Command{Dir: r.Dir, Env: env}.Run(t, "git", args...))
}

// Commit writes files, commits everything, and returns the commit ID.
func (r Repository) Commit(t testing.TB, files map[string]string) string {
	t.Helper()
	WriteFiles(t, r.Dir, files)
	r.RunGit(t, "add", "--all")
	r.RunGit(t, "commit", "--allow-empty", "--message=Change")
	return r.RunGit(t, "rev-parse", "HEAD")
}
