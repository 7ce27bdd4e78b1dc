// Package filelock serializes processes with a lock file that exists only while it is in use.
package filelock

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	pollInterval = 20 * time.Millisecond
	noticeDelay  = time.Second
)

// Acquire blocks until it holds the lock at path. After noticeDelay it reports on standard error
// that it waits for another run, whose work is activity, such as "is downloading FILE".
func Acquire(ctx context.Context, path, activity string) (release func(), err error) {
	notice := time.AfterFunc(noticeDelay, func() {
		fmt.Fprintf(os.Stderr, "note: waiting for another run that %s (lock file %s)\n", activity, path)
	})
	defer notice.Stop()
	for {
		// Mode 0o666 lets the users of a shared directory open each other's lock file.
		lock := flock.New(path, flock.SetPermissions(0o666))
		if _, err := lock.TryLockContext(ctx, pollInterval); err != nil && ctx.Err() != nil {
			_ = lock.Close() // nothing was written
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
		locked, err := lock.Stat()
		if err != nil {
			_ = lock.Close() // nothing was written
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
		// The previous holder may have removed the file after this run opened it.
		if current, err := os.Stat(path); err == nil && os.SameFile(locked, current) {
			return func() { removeAndUnlock(lock) }, nil
		}
		_ = lock.Close() // nothing was written
	}
}

// removeAndUnlock ignores errors, since a remaining lock file is reused.
func removeAndUnlock(lock *flock.Flock) {
	if runtime.GOOS == "windows" { // it cannot remove a file that any process has open
		_ = lock.Close()
	}
	_ = os.Remove(lock.Path())
	_ = lock.Close()
}
