//go:build integration

package monorepo

import (
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

const projectHub = `pins = use_extension("@rules_rewheel//rules:extensions.bzl", "pins")
pins.project(name = "project", hub = "@locked//:requirements.bzl", lock = "//project:rewheel.lock")
use_repo(pins, "project")
patched_hub(name = "project_hub", hub = "@locked//:requirements.bzl", lock = "//:locked.txt", replacements = ["@project//server"])
`

// testProject replaces a package with the recipe in project/rewheel.toml.
func (m module) testProject(t *testing.T) {
	m.writeLock(t, "project/requirements.txt", "acme_a-1.0", "acme_b-1.0", "driver-1.0", "gpu_a-1.0", "gpu_b-1.0", "server-1.0")
	project := harness.Command{Dir: filepath.Join(m.Dir, "project"), Env: []string{"XDG_CACHE_HOME=" + t.TempDir()}}
	project.Run(t, harness.BuildRewheel(t), "build")
	m.editFile(t, "MODULE.bazel", otherHubs, otherHubs+projectHub)

	m.Run(t, "test", "//project:test")
	m.Run(t, "build", "@project_hub//server:whl")
	wheel := filepath.Join(m.Dir, strings.TrimSpace(m.Run(t, "cquery", "--output=files", "@project_hub//server:whl")))
	harness.ExpectEqual(t, "hash", harness.HashFile(t, wheel), harness.HashFile(t, filepath.Join(project.Dir, "patched", filepath.Base(wheel))))

	m.editFile(t, "project/server.py", "patched", "edited")
	harness.ExpectText(t, m.RunExpectingFailure(t, "test", "//project:test"), "rewheel.lock is stale")
}
