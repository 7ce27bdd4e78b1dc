//go:build integration

package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

var lockNames = []string{"requirements.txt", "uv.lock", "pylock.toml"}

func TestLifecycle(t *testing.T) {
	for _, lockName := range lockNames {
		t.Run(lockName+"/directory", func(t *testing.T) { runLifecycle(newFixture(t, lockName), false) })
		t.Run(lockName+"/index", func(t *testing.T) { runLifecycle(newFixture(t, lockName), true) })
	}
}

func runLifecycle(f *fixture, isPublished bool) {
	t, outputs := f.t, f.getPath("patched")
	if isPublished {
		f.settings += "publish_url = '" + f.serverURL + "/patched/simple'\n"
		f.configure(leafRecipe)
		outputs = filepath.Join(f.site, "patched")
	}
	update := func() {
		t.Helper()
		if f.rewheel("build"); isPublished {
			f.publish("patched", "patched")
		}
		f.expectFailure("run rewheel lock", "lock", "--check")
		f.rewheel("lock")
		f.rewheel("lock", "--check")
	}

	// Patch a transitive dependency, for both platforms.
	f.resolve()
	pyproject := f.read("pyproject.toml")
	update()
	harness.ExpectText(t, f.read(f.lockName), harness.HashFile(t, f.getPath("patched/leaf-1.0+acme.1-cp312-cp312-win_amd64.whl")))
	if f.expectInstalled("1.0+acme.1 fixed"); f.lockName != "uv.lock" {
		f.expectInstalledByPip("1.0+acme.1 fixed")
	}
	files, requestCount := f.readFiles(), f.requestCount.Load()
	f.buildAndLock()
	harness.ExpectEqual(t, "files after a second run", f.readFiles(), files)
	harness.ExpectEqual(t, "requests after a second run", f.requestCount.Load(), requestCount)
	f.rewheel("outdated")

	// Without the patched wheels, nothing installs.
	errortest.Must(t, os.Rename(outputs, outputs+".moved"))
	f.RunExpectingFailure(t, "patched", "uv", f.getInstallCommand()...)
	errortest.Must(t, os.Rename(outputs+".moved", outputs))

	// Upgrade to a release that still has the bug.
	f.release(newLeaf("1.1", "py3-none-any", "bug"), newLeaf("3.0rc1", "py3-none-any", "unknown"))
	harness.ExpectText(t, f.expectExitCode(3, "outdated"), "leaf     1.0     1.1     applies  fix.patch")
	f.resolve("--upgrade-package", "leaf")
	f.expectFailure("rewheel.lock is stale", "lock", "--check")
	update()
	f.expectInstalled("1.1+acme.1 fixed")

	// The next release has the fix.
	f.release(newLeaf("1.2", "py3-none-any", "fixed"))
	harness.ExpectText(t, f.expectExitCode(4, "outdated", "--json"), `"latest": "1.2"`, `"name": "fix.patch"`, `"state": "upstreamed"`)
	f.resolve("--upgrade-package", "leaf")
	f.expectFailure("already applied", "build")
	f.configure("")
	f.buildAndLock()
	f.expectInstalled("1.2 fixed")
	harness.ExpectEqual(t, "pyproject.toml", f.read("pyproject.toml"), pyproject)
	harness.ExpectEqual(t, "mentions of the patched wheels", strings.Count(f.read(f.lockName), "patched"), 0)
	harness.ExpectEqual(t, "remaining outputs", len(errortest.MustValue(os.ReadDir(f.getPath("patched")))), 0)
}

func TestRemovalRestoresTheLock(t *testing.T) {
	for _, lockName := range lockNames {
		t.Run(lockName, func(t *testing.T) {
			f := newFixture(t, lockName)
			f.require("top", "leaf==1.0") // a direct dependency, whose source uv validates
			f.resolve()
			original := f.read(lockName) + f.read("pyproject.toml")
			f.buildAndLock()

			// The label and the location change while the lock has only the earlier build.
			f.settings += "publish_url = '" + f.serverURL + "/patched/simple/'\n"
			f.configure(leafRecipe + "local_version = 'acme.2'\n")
			f.buildAndLock()
			f.publish("patched", "patched")
			f.expectInstalled("1.0+acme.2 fixed")

			f.configure("")
			f.rewheel("build")
			f.expectFailure("no longer in rewheel.toml", "lock", "--check")
			f.rewheel("lock")
			harness.ExpectEqual(t, "restored files", f.read(lockName)+f.read("pyproject.toml"), original)
			f.expectInstalled("1.0 bug")
		})
	}
}

func TestUVKeepsThePatchWhenItResolves(t *testing.T) {
	for _, isPublished := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			f := newFixture(t, "uv.lock")
			if isPublished {
				f.settings += "publish_url = '" + f.serverURL + "/patched/simple'\n"
				f.configure(leafRecipe)
			}
			f.resolve()
			f.buildAndLock()
			f.publish("patched", "patched")
			f.release(newLeaf("1.1", "py3-none-any", "bug"))
			f.Run(t, "uv", "add", "--no-sync", "other")
			f.rewheel("lock", "--check")
			f.buildAndLock()
			harness.ExpectText(t, f.read("uv.lock"), harness.HashFile(t, f.getPath("patched/leaf-1.0+acme.1-py3-none-any.whl")))
			f.expectInstalled("1.0+acme.1 fixed")
		})
	}
}

func TestTwoVersionsOfOnePackage(t *testing.T) {
	for _, lockName := range lockNames {
		t.Run(lockName, func(t *testing.T) {
			f := newFixture(t, lockName)
			f.release(newLeaf("1.1", "py3-none-any", "bug"))
			f.require("top", "leaf==1.0; sys_platform == 'win32'", "leaf==1.1; sys_platform != 'win32'")
			f.resolve()
			f.buildAndLock()
			harness.ExpectText(t, f.read(lockName), "1.0+acme.1")
			f.expectInstalled("1.1+acme.1 fixed")
			f.expectFailure("select one, as in leaf==1.0", "diff", "leaf")
		})
	}
}

func TestDependentPinsUpstreamLabel(t *testing.T) {
	for _, lockName := range lockNames {
		t.Run(lockName, func(t *testing.T) {
			f := newFixture(t, lockName)
			f.release(newLeaf("2.0+cu121", "py3-none-any", "bug"),
				wheeltest.Wheel{Filename: "top-2.0-py3-none-any.whl", Files: map[string]string{"top.py": "import leaf\n"}, Requires: []string{"leaf==2.0+cu121"}})
			f.resolve()
			f.rewheel("build")
			f.expectFailure("top requires leaf==2.0+cu121, which excludes the patched version 2.0+cu121.acme.1", "lock")

			// Both remedies work.
			f.write("rewheel.toml", f.settings+leafRecipe+"build_tag = '1'\n")
			f.buildAndLock()
			if f.expectInstalled("2.0+cu121 fixed"); lockName == "requirements.txt" {
				f.expectInstalledByPip("2.0+cu121 fixed")
			}
			f.configure(leafRecipe + "[packages.top]\nrepins = ['leaf==2.0+cu121.acme.1']\n")
			f.buildAndLock()
			f.expectInstalled("2.0+cu121.acme.1 fixed")
		})
	}
}

func TestPatchedRequirementsMustFitTheLock(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.configure(leafRecipe + "requires = ['other']\n")
	f.rewheel("build")
	f.expectFailure("patched leaf requires other, which is not in uv.lock", "lock")

	f.Run(t, "uv", "add", "--no-sync", "--dev", "other")
	f.configure(leafRecipe + "requires = ['other>=2']\n")
	f.rewheel("build")
	f.expectFailure("but uv.lock has other 1.0", "lock")

	f.configure(leafRecipe + "requires = ['other']\n")
	f.buildAndLock()
	f.Run(t, "uv", "sync", "--locked", "--no-dev")
	f.Run(t, f.getPath(".venv/bin/python"), "-c", "import other")
}

func TestLockFromPip(t *testing.T) {
	f := newFixture(t, "pylock.toml")
	f.Run(t, "pip", "lock", "top")
	f.buildAndLock()
	f.expectInstalled("1.0+acme.1 fixed")
}

func TestPackageTiedToAnIndex(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.require("top", "leaf")
	f.write("pyproject.toml", f.read("pyproject.toml")+"name = 'vendor'\n\n[tool.uv.sources]\nleaf = { index = 'vendor' }\n")
	f.resolve()
	f.buildAndLock()
	f.expectInstalled("1.0+acme.1 fixed")
	f.Run(t, "uv", "add", "--no-sync", "other")
	f.expectFailure("run rewheel lock", "lock", "--check")
	f.buildAndLock()
	f.expectInstalled("1.0+acme.1 fixed")
}
