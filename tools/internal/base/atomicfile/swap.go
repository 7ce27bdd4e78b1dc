package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A swap is a hidden directory that replaces several sibling files with one rename:
//
//	old/NAME, new/NAME   the previous and the new files
//	old.spare/NAME, ...  duplicates, renamed over NAME while readers still use old/ or new/
//	current              a symlink to old, and then to new
//
// Each NAME is first replaced by a symlink to current/NAME, which leaves its contents unchanged. Then current
// is switched to new. Finally each NAME becomes a regular file again, which needs no free disk space.
type swap string

const (
	oldSide, newSide = "old", "new"
	spareSuffix      = ".spare"
	currentLink      = "current"
)

var errLinksUnsupported = errors.New("links are not supported in this directory")

// replaceAtomically publishes files in dir with one rename. If it returns errLinksUnsupported, it changed nothing.
func replaceAtomically(dir string, files []*File) error {
	if runtime.GOOS == "windows" {
		return errLinksUnsupported
	}
	s := swap(newCommitPath(files[len(files)-1].destination, swapSuffix))
	if err := os.Mkdir(string(s), 0o777); err != nil {
		return wrapDirectoryError(dir, err)
	}
	lockedDir, err := os.Open(string(s))
	if err == nil {
		defer lockedDir.Close()
		markInUse(lockedDir)
		err = s.prepare(files)
	}
	if isLinkUnsupported(err) {
		err = errLinksUnsupported
	} else if err == nil {
		err = s.switchSymlink(files)
	}
	if err != nil {
		err = wrapDirectoryError(dir, err)
	}
	if finalizeErr := s.finalizeSwap(); finalizeErr != nil {
		return errors.Join(err, fmt.Errorf("the outputs in %s are complete, but some are still symlinks into %s (%w); the next run in that directory restores them",
			dir, filepath.Base(string(s)), stripPath(finalizeErr)))
	}
	return err
}

// IsDanglingSwapLink reports whether path is a swap's symlink to a file that the current side does not have.
func IsDanglingSwapLink(path string) bool {
	target, _ := os.Readlink(path) // empty unless path is a symlink
	if !strings.HasPrefix(target, temporaryPrefix) {
		return false
	}
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (s swap) path(parts ...string) string { return filepath.Join(string(s), filepath.Join(parts...)) }

// linkTarget returns the target of the symlink that replaces name.
func (s swap) linkTarget(name string) string {
	return filepath.Join(filepath.Base(string(s)), currentLink, name)
}

func (s swap) prepare(files []*File) error {
	if err := os.Symlink(oldSide, s.path(currentLink)); err != nil {
		return err
	}
	for _, side := range []string{oldSide, oldSide + spareSuffix, newSide, newSide + spareSuffix} {
		if err := os.Mkdir(s.path(side), 0o777); err != nil {
			return err
		}
	}
	for _, file := range files {
		name := filepath.Base(file.destination)
		if err := s.addFile(file.file.Name(), newSide, name); err != nil {
			return err
		}
		if Exists(file.destination) {
			if err := s.addFile(file.destination, oldSide, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s swap) addFile(source, side, name string) error {
	spare := s.path(side+spareSuffix, name)
	if err := duplicateFile(source, spare); err != nil {
		return err
	}
	// A user's relative symlink must resolve to the same file from two levels deeper.
	if target, err := os.Readlink(spare); err == nil && !filepath.IsAbs(target) {
		return os.Symlink("../../"+target, s.path(side, name))
	}
	return duplicateFile(spare, s.path(side, name))
}

func (s swap) switchSymlink(files []*File) error {
	for _, file := range files {
		if err := s.replaceWithSymlink(file.destination, s.linkTarget(filepath.Base(file.destination))); err != nil {
			return err
		}
	}
	return s.replaceWithSymlink(s.path(currentLink), newSide)
}

// replaceWithSymlink atomically replaces path with a symlink to target.
func (s swap) replaceWithSymlink(path, target string) error {
	link := s.path("link")
	if err := os.Symlink(target, link); err != nil {
		return err
	}
	return os.Rename(link, path)
}

// finalizeSwap replaces each symlink into the swap with the file it resolves to, and removes the swap.
func (s swap) finalizeSwap() error {
	dir := filepath.Dir(string(s))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if target, _ := os.Readlink(filepath.Join(dir, name)); target != s.linkTarget(name) {
			continue
		}
		side, err := os.Readlink(s.path(currentLink))
		if err != nil {
			return err
		}
		if err = os.Rename(s.path(side+spareSuffix, name), filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			err = os.Remove(filepath.Join(dir, name)) // the current side has no such file
		}
		if err != nil {
			return err
		}
	}
	_ = os.RemoveAll(string(s)) // the next run tries again
	return nil
}
