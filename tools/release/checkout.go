package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// checkout is the git work tree that is released.
type checkout struct {
	dir   string
	files tree
}

// tree maps slash-separated paths to files.
type tree map[string]file

type file struct {
	data       []byte
	executable bool
}

// readCheckout reads every file of the enclosing work tree that git does not ignore.
func readCheckout() (checkout, error) {
	root, err := checkout{}.run(nil, "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return checkout{}, fmt.Errorf("a release is built in a git checkout of rules_rewheel: %w", err)
	}
	c := checkout{dir: strings.TrimSpace(root), files: tree{}}
	listing, err := c.run(nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return checkout{}, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		path := filepath.Join(c.dir, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist): // Deleted, but not yet committed.
			continue
		case err != nil:
			return checkout{}, err
		case !info.Mode().IsRegular():
			return checkout{}, fmt.Errorf("%s is not a regular file, and the archive supports only regular files; remove it or add it to .gitignore", path)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return checkout{}, err
		}
		c.files[name] = file{data, info.Mode()&0o100 != 0}
	}
	return c, nil
}

func (c checkout) checkClean() error {
	changes, err := c.run(nil, "git", "status", "--porcelain", "--untracked-files=all")
	if err == nil && changes != "" {
		return fmt.Errorf("%s differs from its last commit:\n%scommit these files, or pass --allow-dirty to release them as they are", c.dir, changes)
	}
	return err
}

// run returns a program's standard output. env is added to the environment.
func (c checkout) run(env []string, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = c.dir, os.Stderr
	command.Env = append(command.Environ(), env...)
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return string(output), nil
}
