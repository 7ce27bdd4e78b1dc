package atomicfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/userfile"

	"golang.org/x/sync/errgroup"
)

// Every temporary entry has temporaryPrefix. Its suffix selects the recovery action after a killed run.
const (
	temporaryPrefix = ".rewheel-"
	temporarySuffix = ".tmp"
	swapSuffix      = ".swap"
	journalSuffix   = ".undo"
)

func newTemporaryPath(dir, suffix string) string {
	return filepath.Join(dir, temporaryPrefix+rand.Text()+suffix)
}

// syncIntervalBytes is the number of bytes between background syncs, which shorten the final sync.
const syncIntervalBytes = 4 << 20

// File is an output that is being written under a temporary name.
type File struct {
	ctx           context.Context
	file          *os.File
	destination   string
	backupPath    string // backup of the previous file at destination
	unsyncedBytes int
	syncs         errgroup.Group
}

func createTemporaryFile(ctx context.Context, destination string) (file *File, err error) {
	file = &File{ctx: ctx, destination: destination}
	file.syncs.SetLimit(1)
	file.file, err = os.OpenFile(newTemporaryPath(filepath.Dir(destination), temporarySuffix), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, file.wrapError(err)
	}
	markInUse(file.file)
	return file, nil
}

// Write appends to the file.
func (f *File) Write(p []byte) (n int, err error) {
	if err := context.Cause(f.ctx); err != nil {
		return 0, err
	}
	n, err = ChunkedFile{f.file}.Write(p)
	if f.unsyncedBytes += n; f.unsyncedBytes >= syncIntervalBytes && f.syncs.TryGo(f.file.Sync) {
		f.unsyncedBytes = 0
	}
	return n, f.wrapError(err)
}

// sync flushes the file to disk. fsync cannot be canceled, so it runs in a goroutine: a slow disk must not delay Discard.
func (f *File) sync() error {
	result := make(chan error, 1)
	go func() {
		err := f.syncs.Wait() // the kernel reports a write error to only one fsync
		if err == nil {
			err = f.file.Sync()
		}
		if err == nil && runtime.GOOS == "windows" {
			err = f.file.Close() // Windows cannot rename an open file
		}
		result <- err
	}()
	select {
	case err := <-result:
		return f.wrapError(err)
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}

// equalsDestination reports whether the existing destination is a regular file with the contents of f.
func (f *File) equalsDestination(existing fs.FileInfo) bool {
	if written, err := os.Stat(f.file.Name()); err != nil || !existing.Mode().IsRegular() || written.Size() != existing.Size() {
		return false
	}
	var sums [2]digest.SHA256
	var group errgroup.Group
	for index, path := range []string{f.file.Name(), f.destination} {
		group.Go(func() (err error) {
			sums[index], err = userfile.ComputeSHA256(f.ctx, path)
			return err
		})
	}
	return group.Wait() == nil && sums[0] == sums[1]
}

// backUpDestination saves the file at f.destination, if any, for rollBack.
func (f *File) backUpDestination() error {
	path := newTemporaryPath(filepath.Dir(f.destination), temporarySuffix)
	if err := duplicateFile(f.destination, path); err == nil {
		f.backupPath = path
	} else if !errors.Is(err, fs.ErrNotExist) {
		return f.wrapError(err)
	}
	return nil
}

// duplicateFile reproduces source at path: as a symlink if it is one, otherwise as a hard link or a copy.
func duplicateFile(source, path string) error {
	if target, err := os.Readlink(source); err == nil {
		return os.Symlink(target, path)
	}
	if err := os.Link(source, path); !isLinkUnsupported(err) {
		return err
	}
	// Some file systems have no hard links, and Linux forbids them to another user's file.
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = io.Copy(to, from); err == nil {
		err = to.Sync()
	}
	if err = cmp.Or(err, to.Close()); err != nil {
		_ = os.Remove(path) // the next run tries again
	}
	return err
}

// isLinkUnsupported reports whether err means that the link cannot be created in this location. File systems
// return many different errors for that, so it excludes the known other causes.
func isLinkUnsupported(err error) bool {
	return err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT)
}

func (f *File) publish(replace bool) error {
	if !replace {
		if err := os.Link(f.file.Name(), f.destination); err == nil {
			return nil
		} else if errors.Is(err, fs.ErrExist) {
			return newExistsError(f.destination)
		}
	}
	return f.wrapError(os.Rename(f.file.Name(), f.destination))
}

func (f *File) rollBack() error {
	if f.backupPath != "" {
		return os.Rename(f.backupPath, f.destination)
	}
	return os.Remove(f.destination)
}

func (f *File) discard() {
	_ = f.file.Close()           // a published file is already synced
	_ = os.Remove(f.file.Name()) // the next run tries again
	if f.backupPath != "" {
		_ = os.Remove(f.backupPath)
	}
}

// wrapError replaces the temporary path in err with the destination.
func (f *File) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", f.destination, stripPath(err))
}

func wrapDirectoryError(dir string, err error) error {
	return fmt.Errorf("cannot write to %s: %w", dir, stripPath(err))
}

func stripPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }
