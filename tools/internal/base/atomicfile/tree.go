package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// Tree creates files in a new directory, and is safe for concurrent use. It creates no symlinks and opens no existing
// file, so a local name cannot escape the root. Modes ignore the umask, since other users serve or run the files.
type Tree struct {
	ctx         context.Context
	root        string
	directories sync.Map // subdirectory name to the sync.OnceValue that creates it
}

// NewTree returns a Tree for the existing directory root.
func NewTree(ctx context.Context, root string) *Tree { return &Tree{ctx: ctx, root: root} }

// Create creates the file with the slash-separated name and its parent directories, and passes it to write.
// Canceling the context closes the file, so that further writes fail.
func (t *Tree) Create(name string, executable bool, write func(ChunkedFile) error) error {
	if err := context.Cause(t.ctx); err != nil {
		return err
	}
	local, err := filepath.Localize(name)
	if err != nil {
		return fmt.Errorf("%q is not a valid file name on this system", name)
	}
	if err := t.createDirectory(path.Dir(name)); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	file, err := os.OpenFile(filepath.Join(t.root, local), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%q collides with another name on this file system; use a case-sensitive file system", name)
	} else if err != nil {
		return err
	}
	stop := context.AfterFunc(t.ctx, func() { _ = file.Close() })
	if err = file.Chmod(mode); err == nil {
		err = write(ChunkedFile{file})
	}
	if !stop() {
		return context.Cause(t.ctx)
	}
	return errors.Join(err, file.Close())
}

// Write creates a file with the given contents.
func (t *Tree) Write(name string, executable bool, contents []byte) error {
	return t.Create(name, executable, func(file ChunkedFile) error {
		_, err := file.Write(contents)
		return err
	})
}

func (t *Tree) createDirectory(name string) error {
	if name == "." {
		return nil
	}
	once, found := t.directories.Load(name)
	if !found {
		once, _ = t.directories.LoadOrStore(name, sync.OnceValue(func() error {
			if err := t.createDirectory(path.Dir(name)); err != nil {
				return err
			}
			full := filepath.Join(t.root, filepath.FromSlash(name))
			// It already exists if another name differs only in case.
			if err := os.Mkdir(full, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			return os.Chmod(full, 0o755)
		}))
	}
	return once.(func() error)()
}
