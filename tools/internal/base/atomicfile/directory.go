package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// WriteDirectory calls fill with a temporary directory and then renames that to path, which must be absent or an
// empty directory. If path cannot be replaced, the entries are moved into it one by one, those that match
// lastPattern last. fill must stop all its writers before it returns. As with installers, files are not synced.
func WriteDirectory(ctx context.Context, path, lastPattern string, fill func(dir string) error) error {
	staged, err := stageDirectory(ctx, path)
	if err != nil {
		return err
	}
	defer staged.discard()
	if err := fill(staged.dir); err != nil {
		return &relocatedError{err, staged.dir, path}
	}
	return staged.commit(ctx, lastPattern)
}

// stagedDirectory is a temporary directory next to its destination, or inside it if the destination cannot be replaced.
type stagedDirectory struct {
	dir, destination string
	inside           bool
	lockedDir        *os.File
}

func stageDirectory(ctx context.Context, path string) (*stagedDirectory, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = path, nil
	}
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", path, err)
	}
	s := &stagedDirectory{destination: resolved}
	parent := filepath.Dir(resolved)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, wrapDirectoryError(path, err)
	}
	unlock, err := lockDirectory(ctx, parent)
	if err != nil {
		return nil, err
	}
	defer unlock()
	recoverLocked(parent)

	existing, err := os.Lstat(resolved)
	if errors.Is(err, fs.ErrNotExist) {
		return s, s.create(parent, 0o755)
	} else if err != nil {
		return nil, err
	} else if !existing.IsDir() {
		return nil, fmt.Errorf("output %s is not a directory; move it, or choose another path", path)
	}
	if resolved != parent {
		unlock, err := lockDirectory(ctx, resolved)
		if err != nil {
			return nil, err
		}
		defer unlock()
		recoverLocked(resolved)
	}
	if err := s.checkEmpty(); err != nil {
		return nil, err
	}
	if err := s.create(resolved, existing.Mode()); err != nil {
		return nil, err
	}
	// The working directory must keep its inode, and any directory its owner. The rename fails for a mount point or a read-only parent.
	s.inside = true
	if current, err := os.Stat("."); (err != nil || !os.SameFile(current, existing)) && copyOwner(s.dir, existing) == nil {
		if sibling := newTemporaryPath(parent, temporarySuffix); os.Rename(s.dir, sibling) == nil {
			s.dir, s.inside = sibling, false
		}
	}
	return s, nil
}

func (s *stagedDirectory) create(parent string, mode fs.FileMode) (err error) {
	s.dir = newTemporaryPath(parent, temporarySuffix)
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return wrapDirectoryError(s.destination, err)
	}
	if s.lockedDir, err = os.Open(s.dir); err == nil {
		markInUse(s.lockedDir)
		err = os.Chmod(s.dir, mode)
	}
	if err != nil {
		s.discard()
		return wrapDirectoryError(s.destination, err)
	}
	return nil
}

func (s *stagedDirectory) checkEmpty() error {
	directory, err := os.Open(s.destination)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer directory.Close()
	names, err := directory.Readdirnames(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, name := range names {
		if filepath.Join(s.destination, name) != s.dir {
			return fmt.Errorf("output directory %s is not empty: it contains %q; empty it, or choose another path", s.destination, name)
		}
	}
	return nil
}

func (s *stagedDirectory) commit(ctx context.Context, lastPattern string) error {
	unlock, err := lockDirectory(ctx, filepath.Dir(s.dir)) // the last cancellation point
	if err != nil {
		return err
	}
	defer unlock()
	_ = s.lockedDir.Close() // Windows cannot rename an open directory, and the parent's lock now excludes recovery
	if err := s.checkEmpty(); err != nil {
		return err
	}
	if s.inside {
		return s.moveContentsUp(lastPattern)
	}
	if err := replaceEmptyDirectory(s.dir, s.destination); err != nil {
		return wrapDirectoryError(s.destination, err)
	}
	return nil
}

func (s *stagedDirectory) moveContentsUp(lastPattern string) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil || len(entries) == 0 {
		return err
	}
	var early, late []move
	for _, entry := range entries {
		next := move{filepath.Join(s.dir, entry.Name()), entry.Name()}
		if isLast, _ := filepath.Match(lastPattern, next.name); isLast {
			late = append(late, next)
		} else {
			early = append(early, next)
		}
	}
	moves := slices.Concat(early, late)
	journal, err := startJournal(s.destination, moves)
	if err != nil {
		return err
	}
	for _, m := range moves {
		if err := os.Rename(m.from, filepath.Join(s.destination, m.name)); err != nil {
			return errors.Join(wrapDirectoryError(s.destination, err), journal.rollBack())
		}
	}
	journal.remove()
	return nil
}

func (s *stagedDirectory) discard() {
	_ = s.lockedDir.Close() // opened read-only
	_ = os.RemoveAll(s.dir) // the next run tries again
}

// relocatedError replaces the temporary directory's path in an error message with the output's path.
type relocatedError struct {
	cause                  error
	temporary, destination string
}

func (e *relocatedError) Error() string {
	return strings.ReplaceAll(e.cause.Error(), e.temporary, filepath.Clean(e.destination))
}

func (e *relocatedError) Unwrap() error { return e.cause }
