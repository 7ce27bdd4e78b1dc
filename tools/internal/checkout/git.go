package checkout

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/recipe"
)

// gitState holds the output of read-only git plumbing commands.
type gitState struct {
	Head   string `json:"head"`   // rev-parse
	Commit string `json:"commit"` // cat-file, which names the parent even in a shallow clone
	Tree   string `json:"tree"`   // ls-tree
	Index  string `json:"index"`  // ls-files --stage
}

// pathsPerCommand keeps a command line within the Windows length limit.
const pathsPerCommand = 100

func readGitState(dir string, paths []string) (*gitState, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "GIT_") })
	env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	options := []string{
		"--git-dir=.git", "--work-tree=.", "--no-replace-objects", "--no-optional-locks", "--literal-pathspecs",
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.quotePath=true",
	}
	var firstErr error
	runGit := func(args ...string) string {
		if firstErr != nil {
			return ""
		}
		var stderr bytes.Buffer
		cmd := exec.Command("git", slices.Concat(options, args)...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
		output, err := cmd.Output()
		if err != nil {
			firstErr = fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
		}
		return string(output)
	}

	found := &gitState{Head: runGit("rev-parse", "--verify", "HEAD"), Commit: runGit("cat-file", "commit", "HEAD")}
	for batch := range slices.Chunk(paths, pathsPerCommand) {
		found.Tree += runGit(append([]string{"ls-tree", "--full-tree", "HEAD", "--"}, batch...)...)
		found.Index += runGit(append([]string{"ls-files", "--stage", "--"}, batch...)...)
	}
	return found, firstErr
}

func (g *gitState) checkCommits(pin *recipe.Source) error {
	if head := strings.TrimSpace(g.Head); pin.Commit != "" && !strings.EqualFold(head, pin.Commit) {
		return fmt.Errorf("HEAD is %s, expected %s; check that commit out, or update the pin", head, pin.Commit)
	}
	// A commit object starts with "tree ID", and then lists each "parent ID".
	parent := "absent"
	if words := strings.Fields(g.Commit); len(words) > 3 && words[2] == "parent" {
		parent = words[3]
	}
	if pin.BaseCommit != "" && !strings.EqualFold(parent, pin.BaseCommit) {
		return fmt.Errorf("HEAD's parent is %s, expected source.base_commit %s; correct the pin", parent, pin.BaseCommit)
	}
	return nil
}

// checkFiles verifies that each file matches HEAD and has no staged changes.
func (g *gitState) checkFiles(contents map[string][]byte) error {
	tree, index := parseListing(g.Tree), parseListing(g.Index)
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		entry, committed := tree[path]
		if !committed {
			return fmt.Errorf("%s is not in the commit at HEAD; commit it, and update the pin", path)
		}
		mode, object, _ := strings.Cut(entry, " ")
		if mode != "100644" && mode != "100755" {
			return fmt.Errorf("%s has mode %s at HEAD, expected a regular file; pin the file that it points to", path, mode)
		}
		id := g.computeBlobID(contents[path])
		if object != "blob "+id {
			return fmt.Errorf("%s has the pinned SHA-256, but HEAD has different contents (%s, expected blob %s); "+
				"commit the file, and update the pin", path, object, id)
		}
		if index[path] != mode+" "+id+" 0" {
			return fmt.Errorf("%s has staged changes or a conflict; unstage them with git restore --staged", path)
		}
	}
	return nil
}

func (g *gitState) computeBlobID(data []byte) string {
	if len(strings.TrimSpace(g.Head)) == 2*sha256.Size {
		return digest.GitBlob(sha256.New(), data)
	}
	return digest.GitBlob(sha1.New(), data)
}

// parseListing parses lines of "FIELDS<tab>PATH". It concatenates the fields of a repeated path, as in a merge conflict.
func parseListing(listing string) map[string]string {
	entries := map[string]string{}
	for line := range strings.Lines(listing) {
		fields, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if strings.HasPrefix(path, `"`) {
			path, _ = strconv.Unquote(path) // git uses C-style quoting, which Unquote accepts
		}
		entries[path] += fields
	}
	return entries
}
