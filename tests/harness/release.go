//go:build integration

package harness

import (
	"strings"
	"testing"
)

// BuildCommandWheel builds the rewheel wheel for the host platform, with the binary and the build
// backend, and returns its path. Its directory contains no other file.
func BuildCommandWheel(t testing.TB) string {
	t.Helper()
	path := Command{Dir: FindRoot(t), Env: []string{"CGO_ENABLED=0"}}.Run(t,
		"go", "run", "-trimpath", "./tools/release", "wheel", "--binary", BuildRewheel(t), "--output-dir", t.TempDir())
	return strings.TrimSpace(path)
}
