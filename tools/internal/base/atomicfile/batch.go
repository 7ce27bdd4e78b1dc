// Package atomicfile publishes files and directories atomically.
//
// Canceling the context fails pending lock waits, writes and syncs. A commit checks the context before its
// first irreversible step and then runs to completion.
package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Options control which existing files may be replaced.
type Options struct {
	// Force allows existing outputs to be replaced.
	Force bool
	// Inputs are the paths that are never replaced, even with Force.
	Inputs []string
}

// Batch is a main file (the first one created) and its sidecar files in one directory. The main file is
// never visible without its sidecars, or next to those of another batch.
type Batch struct {
	ctx     context.Context
	dir     string
	options Options
	files   []*File
}

// Begin starts a batch in dir, which is created with the first file. The caller must defer Discard.
func Begin(ctx context.Context, dir string, options Options) *Batch {
	return &Batch{ctx: ctx, dir: dir, options: options}
}

// WriteFile publishes one file.
func WriteFile(ctx context.Context, path string, data []byte, options Options) error {
	batch := Begin(ctx, filepath.Dir(path), options)
	defer batch.Discard()
	if err := batch.Add(filepath.Base(path), data); err != nil {
		return err
	}
	_, err := batch.Commit()
	return err
}

// CheckDestination fails early if a main file called name could not be published, whatever its contents.
func (b *Batch) CheckDestination(name string) error {
	recoverOnce(b.ctx, b.dir, func() { Recover(b.ctx, b.dir) })
	_, err := b.statDestination(filepath.Join(b.dir, name))
	return err
}

// Create opens a temporary file that Commit publishes as name.
func (b *Batch) Create(name string) (*File, error) {
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return nil, wrapDirectoryError(b.dir, err)
	}
	unlock, err := lockDirectory(b.ctx, b.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if len(b.files) == 0 {
		recoverOnce(b.ctx, b.dir, func() { recoverLocked(b.dir) })
	}
	file, err := createTemporaryFile(b.ctx, filepath.Join(b.dir, name))
	if err != nil {
		return nil, err
	}
	b.files = append(b.files, file)
	return file, nil
}

// Add creates a file that contains data.
func (b *Batch) Add(name string, data []byte) error {
	file, err := b.Create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return err
}

// Commit publishes the files and returns their paths, the main one first. An existing file with the same contents is kept.
func (b *Batch) Commit() ([]string, error) {
	var paths []string
	for _, file := range b.files {
		if err := file.sync(); err != nil {
			return nil, err
		}
		paths = append(paths, file.destination)
	}
	unlock, err := lockDirectory(b.ctx, b.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if len(paths) > 0 && hasUnfinishedCommit(paths[0]) {
		recoverLocked(b.dir)
	} else {
		recoverOnce(b.ctx, b.dir, func() { recoverLocked(b.dir) })
	}

	var pending []*File
	for index, file := range b.files {
		existing, err := b.statDestination(file.destination)
		// With Force, the main file is always replaced, so that its sidecars switch at one instant.
		switch {
		case err != nil:
			return nil, err
		case existing != nil && (index > 0 || !b.options.Force) && file.equalsDestination(existing):
		case existing != nil && !b.options.Force:
			return nil, newExistsError(file.destination)
		default:
			pending = append(pending, file)
		}
	}
	if len(pending) == 0 {
		return paths, nil
	}
	if err := context.Cause(b.ctx); err != nil {
		return nil, err
	}
	slices.Reverse(pending)
	if err := b.publish(pending); err != nil {
		return nil, err
	}
	return paths, nil
}

// publish moves files to their destinations. The main file is the last element.
func (b *Batch) publish(files []*File) error {
	main := files[len(files)-1]
	if len(files) == 1 {
		return main.publish(b.options.Force)
	}
	if b.options.Force && Exists(main.destination) {
		if err := replaceAtomically(b.dir, files); !errors.Is(err, errLinksUnsupported) {
			return err
		}
	}
	return b.publishSequentially(files)
}

func (b *Batch) publishSequentially(files []*File) error {
	var moves []move
	for _, file := range files {
		moves = append(moves, move{file.file.Name(), filepath.Base(file.destination)})
	}
	for _, sidecar := range files[:len(files)-1] {
		if err := sidecar.backUpDestination(); err != nil {
			return err
		}
	}
	journal, err := startJournal(b.dir, moves)
	if err != nil {
		return err
	}
	defer journal.remove()
	for i, file := range files {
		if err := file.publish(b.options.Force); err != nil {
			for _, published := range files[:i] {
				err = errors.Join(err, published.rollBack())
			}
			return err
		}
	}
	return nil
}

// Discard removes the temporary files. It is safe to call after Commit.
func (b *Batch) Discard() {
	for _, file := range b.files {
		file.discard()
	}
}

// statDestination returns the file at path, or nil. It fails for one that must never be replaced.
func (b *Batch) statDestination(path string) (fs.FileInfo, error) {
	existing, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	for _, input := range b.options.Inputs {
		for _, stat := range []func(string) (fs.FileInfo, error){os.Stat, os.Lstat} {
			if info, err := stat(input); err == nil && os.SameFile(existing, info) {
				return nil, fmt.Errorf("output %s is the input %s, which is never replaced; choose another output directory", path, input)
			}
		}
	}
	if existing.IsDir() {
		return nil, fmt.Errorf("output %s is a directory; move or remove it", path)
	}
	return existing, nil
}

func newExistsError(path string) error {
	return fmt.Errorf("output %s already exists; pass `force` to replace it", path)
}
