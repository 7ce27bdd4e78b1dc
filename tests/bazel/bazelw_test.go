//go:build integration

package bazel_test

import (
	"os"
	"path/filepath"
	"testing"

	"rules_rewheel/tests/harness"
)

func TestBazelwPrefersAnInstalledBazel(t *testing.T) {
	dir, bazelw := t.TempDir(), filepath.Join(harness.FindRoot(t), "tools", "bazelw")
	harness.WriteFiles(t, dir, map[string]string{"pinned/MODULE.bazel": "", "pinned/.bazelversion": "9.0.0\r\n", "pinned/pkg/BUILD": ""})
	if err := os.WriteFile(filepath.Join(dir, "bazelisk"), []byte("#!/bin/sh\nprintf '%s|' \"$USE_BAZEL_VERSION\" \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	commandIn := func(directory string, env ...string) harness.Command {
		defaults := []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH"), "BAZELW=", "USE_BAZEL_VERSION="}
		return harness.Command{Dir: filepath.Join(dir, directory), Env: append(defaults, env...)}
	}
	harness.ExpectEqual(t, "this project's version", commandIn(".").Run(t, bazelw, "build", "a b"), "8.7.0|build|a b|")
	harness.ExpectEqual(t, "the module's version", commandIn("pinned/pkg").Run(t, bazelw, "info"), "9.0.0|info|")
	harness.ExpectEqual(t, "the variable's version", commandIn("pinned", "USE_BAZEL_VERSION=7.7.1").Run(t, bazelw, "info"), "7.7.1|info|")
	commandIn(".", "BAZELW=other").RunExpectingFailure(t, "expected installed, offline or bazelisk", bazelw, "info")
}
