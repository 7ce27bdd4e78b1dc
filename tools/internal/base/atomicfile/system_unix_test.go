//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"rules_rewheel/tools/testutil/errortest"
)

func TestLockWaitEndsOnCancellationOrTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, start := t.TempDir(), time.Now()
		defer errortest.MustValue(lockDirectory(t.Context(), dir))()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := lockDirectory(ctx, dir); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("got %v after %s, expected the context's error after 1s", err, time.Since(start))
		}
		errortest.Must(t, WriteFile(t.Context(), filepath.Join(dir, "a"), nil, Options{}))
		// Create and Commit each wait for the lock.
		if elapsed, expected := time.Since(start), time.Second+2*lockTimeout; elapsed != expected {
			t.Errorf("finished after %s, expected %s", elapsed, expected)
		}
	})
}

func TestSharedRecoveryHandlesKillsBeforeAndDuringTheRun(t *testing.T) {
	dir := createDirectoryWith(t, contents{temporaryPrefix + "stale" + temporarySuffix: ""})
	batch := Begin(WithSharedRecovery(t.Context()), dir, Options{})
	for _, name := range []string{"main", "note"} {
		if err := batch.Add(name, []byte("new")); err != nil {
			t.Fatal(err)
		}
	}
	// Another run publishes a sidecar of the same main file, and is killed.
	source := filepath.Join(createDirectoryWith(t, contents{"other": "old"}), "other")
	killed := errortest.MustValue(startJournal(dir, []move{{source, "other"}, {source, "main"}}))
	if err := errors.Join(os.Rename(source, filepath.Join(dir, "other")), killed.file.Close(), commitAndDiscard(batch)); err != nil {
		t.Fatal(err)
	}
	expectContents(t, dir, contents{"main": "new", "note": "new"})
}
