package atomicfile

import (
	"context"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// lockDirectory only checks ctx: Windows cannot lock a directory. Hard links prevent one run from replacing another's output.
func lockDirectory(ctx context.Context, _ string) (unlock func(), err error) {
	return func() {}, context.Cause(ctx)
}

func markInUse(*os.File) {}

func isStale(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && time.Since(info.ModTime()) > 24*time.Hour
}

func replaceEmptyDirectory(source, destination string) error {
	_ = syscall.Rmdir(destination) // if this fails, so does the rename
	return os.Rename(source, destination)
}

func copyOwner(string, fs.FileInfo) error { return nil }
