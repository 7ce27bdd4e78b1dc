package atomicfile

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	writerPollInterval = 20 * time.Millisecond
	// writerTimeout bounds the wait where a killed run cannot be distinguished from a running one.
	writerTimeout = 5 * time.Minute
)

// WaitForWriters blocks while another run has a temporary directory in dir, as WriteDirectory does if it cannot
// replace dir. It reports whether there was such a run, and it has ended.
func WaitForWriters(ctx context.Context, dir string) (hasWaited bool) {
	ctx, cancel := context.WithTimeout(ctx, writerTimeout)
	defer cancel()
	for ; ctx.Err() == nil; hasWaited = true {
		if !hasWriter(ctx, dir) {
			return hasWaited
		}
		time.Sleep(writerPollInterval)
	}
	return false
}

func hasWriter(ctx context.Context, dir string) bool {
	// A run that is committing holds this lock instead of its temporary directory's.
	unlock, err := lockDirectory(ctx, dir)
	if err != nil {
		return false // a later write reports the error
	}
	defer unlock()
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.IsDir() && selectRecoveryAction(entry) != nil && !isStale(filepath.Join(dir, entry.Name()))
	})
}
