package filelock

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"rules_rewheel/tools/testutil/errortest"
)

func TestWaitingIsReportedAndCancelable(t *testing.T) {
	path, stderr := filepath.Join(t.TempDir(), "lock"), os.Stderr
	output := errortest.MustValue(os.Create(filepath.Join(t.TempDir(), "stderr")))
	defer output.Close()
	os.Stderr = output
	defer func() { os.Stderr = stderr }()
	synctest.Test(t, func(t *testing.T) {
		release := errortest.MustValue(Acquire(t.Context(), path, "is first"))
		defer release()
		ctx, cancel := context.WithTimeout(t.Context(), 2*noticeDelay)
		defer cancel()
		_, err := Acquire(ctx, path, "is second")
		errortest.Expect(t, err, "deadline exceeded")
	})
	if text := string(errortest.MustValue(os.ReadFile(output.Name()))); !strings.HasPrefix(text, "note: waiting for another run that is second") {
		t.Errorf("standard error is %q", text)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the lock file remains")
	}
}
