//go:build unix

package atomicfile

import (
	"context"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// lockTimeout bounds the wait for a lock that may never be released, as under `flock DIR rewheel`.
const lockTimeout = 5 * time.Second

// lockDirectory serializes runs in dir, and fails only if ctx is canceled. After lockTimeout, or where locking is
// unsupported, the caller proceeds unlocked: hard links still prevent one run from replacing another's output.
func lockDirectory(ctx context.Context, dir string) (unlock func(), err error) {
	lockCtx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	unlock = func() { _ = lock.Close() }
	_, _ = lock.TryLockContext(lockCtx, time.Millisecond)
	if err := context.Cause(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// markInUse locks file until it is closed or the process exits. Package flock would lock a second
// descriptor, and on SMB mounts, where locks are mandatory, that makes writes to file fail.
func markInUse(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// isStale reports whether no running process has marked path as in use.
func isStale(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW))
	locked, _ := lock.TryRLock()
	_ = lock.Close()
	return locked
}

// replaceEmptyDirectory calls rename(2) directly, because os.Rename rejects a directory at destination.
func replaceEmptyDirectory(source, destination string) error { return unix.Rename(source, destination) }

// copyOwner gives path the user and group of source.
func copyOwner(path string, source fs.FileInfo) error {
	status := source.Sys().(*syscall.Stat_t)
	return os.Chown(path, int(status.Uid), int(status.Gid))
}
