package atomicfile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Recover completes or rolls back the commits of killed runs in dir, and removes their temporary files.
func Recover(ctx context.Context, dir string) {
	entries, _ := os.ReadDir(dir) // a later write reports the error
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return selectRecoveryAction(entry) != nil }) {
		if unlock, err := lockDirectory(ctx, dir); err == nil {
			defer unlock()
			recoverLocked(dir)
		}
	}
}

type recoveredDirectoriesKey struct{}

// WithSharedRecovery returns a context whose batches recover each directory once, instead of at every step. Without it,
// publishing many batches in one directory takes quadratic time. A commit still recovers from a later kill in its own files.
func WithSharedRecovery(ctx context.Context) context.Context {
	return context.WithValue(ctx, recoveredDirectoriesKey{}, new(sync.Map))
}

// recoverOnce calls recoverDirectory, unless ctx is from WithSharedRecovery and an earlier call has done so for dir.
func recoverOnce(ctx context.Context, dir string, recoverDirectory func()) {
	recovered, isShared := ctx.Value(recoveredDirectoriesKey{}).(*sync.Map)
	if !isShared {
		recoverDirectory()
	} else if _, isRecovered := recovered.Load(dir); !isRecovered {
		recoverDirectory()
		recovered.Store(dir, true)
	}
}

// deriveCommitPath returns the path of the journal or swap of a commit to the main file destination. It is
// predictable, so that another commit to destination finds it without listing the directory.
func deriveCommitPath(destination, suffix string) string {
	dir, name := filepath.Split(destination)
	return filepath.Join(dir, fmt.Sprintf("%s%.13x%s", temporaryPrefix, sha256.Sum256([]byte(name)), suffix))
}

// newCommitPath avoids the derived path if a run that could not lock the directory is using it.
func newCommitPath(destination, suffix string) string {
	if path := deriveCommitPath(destination, suffix); !Exists(path) {
		return path
	}
	return newTemporaryPath(filepath.Dir(destination), suffix)
}

func hasUnfinishedCommit(destination string) bool {
	return Exists(deriveCommitPath(destination, journalSuffix)) || Exists(deriveCommitPath(destination, swapSuffix))
}

func recoverLocked(dir string) {
	entries, _ := os.ReadDir(dir) // a later write reports the error
	for _, entry := range entries {
		if recovery := selectRecoveryAction(entry); recovery != nil {
			if path := filepath.Join(dir, entry.Name()); isStale(path) {
				_ = recovery(path) // the next run tries again
			}
		}
	}
}

// selectRecoveryAction returns nil for an entry that this package did not create.
func selectRecoveryAction(entry fs.DirEntry) func(path string) error {
	if !strings.HasPrefix(entry.Name(), temporaryPrefix) {
		return nil
	}
	switch filepath.Ext(entry.Name()) {
	case temporarySuffix:
		return os.RemoveAll
	case swapSuffix:
		return func(path string) error { return swap(path).finalizeSwap() }
	case journalSuffix:
		return rollBackJournal
	}
	return nil
}

// ContainsUserFiles reports whether dir contains anything other than this package's temporary entries.
func ContainsUserFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // a later write reports the error
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return selectRecoveryAction(entry) == nil })
}

// Exists reports whether path exists, even as a dangling symlink.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
