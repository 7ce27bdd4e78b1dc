package atomicfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// concurrentSyncs lets the file system merge many fsyncs into one journal commit.
const concurrentSyncs = 64

// Set replaces files in any directories, and is safe for concurrent use. No file changes until all are
// written and synced, and a failed commit is rolled back. A killed commit leaves each file whole, old or new.
type Set struct {
	ctx         context.Context
	mutex       sync.Mutex
	files       []*File
	directories map[string]bool
}

// NewSet returns an empty set. The caller must defer Discard.
func NewSet(ctx context.Context) *Set { return &Set{ctx: ctx, directories: map[string]bool{}} }

// Create opens a temporary file that Commit publishes as path, with the permissions of the file that it replaces.
func (s *Set) Create(path string) (*File, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	dir := filepath.Dir(path)
	if !s.directories[dir] {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, wrapDirectoryError(dir, err)
		}
		Recover(s.ctx, dir)
		s.directories[dir] = true
	}
	unlock, err := lockDirectory(s.ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	file, err := createTemporaryFile(s.ctx, path)
	if err != nil {
		return nil, err
	}
	s.files = append(s.files, file)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		_ = file.file.Chmod(info.Mode().Perm()) // some file systems have no permissions
	}
	return file, nil
}

// Add creates a file that contains data. If path is a symlink, its target is replaced.
func (s *Set) Add(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := s.Create(path)
	if err == nil {
		_, err = file.Write(data)
	}
	return err
}

// Commit publishes the files in the order of their creation.
func (s *Set) Commit() error {
	var syncs errgroup.Group
	syncs.SetLimit(concurrentSyncs)
	for _, file := range s.files {
		syncs.Go(file.sync)
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	for _, file := range s.files {
		if err := file.backUpDestination(); err != nil {
			return err
		}
	}
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	for index, file := range s.files {
		if err := file.publish(true); err != nil {
			for _, published := range slices.Backward(s.files[:index]) {
				err = errors.Join(err, published.rollBack())
			}
			return err
		}
	}
	return nil
}

// Discard removes the temporary files. It is safe to call after Commit.
func (s *Set) Discard() {
	for _, file := range s.files {
		file.discard()
	}
}
