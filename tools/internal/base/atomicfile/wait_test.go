package atomicfile

import (
	"sync/atomic"
	"testing"
	"time"

	"rules_rewheel/tools/testutil/errortest"
)

func TestWaitForWritersOutlastsACommit(t *testing.T) {
	dir := t.TempDir()
	unlock := errortest.MustValue(lockDirectory(t.Context(), dir))
	var isCommitted atomic.Bool
	time.AfterFunc(50*time.Millisecond, func() {
		isCommitted.Store(true)
		unlock()
	})
	WaitForWriters(t.Context(), dir)
	if !isCommitted.Load() {
		t.Error("WaitForWriters returned while a commit held the directory's lock")
	}
}
