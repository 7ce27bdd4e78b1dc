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

func TestUpstreamFilenameIsRefused(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.write("rewheel.toml", f.settings+leafRecipe)
	f.rewheel("build")
	f.expectFailure("set local_version or build_tag for leaf", "lock")
}

func TestWorkspaceWithProjectFileInAMember(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.write("members/app/pyproject.toml", "[project]\nname = 'app'\nversion = '0'\nrequires-python = '>=3.12'\n")
	f.write("pyproject.toml", "[tool.uv.workspace]\nmembers = ['members/*']\n\n[dependency-groups]\ndev = [\"top; os_name == 'posix'\"]\n\n"+
		"[[tool.uv.index]]\nurl = '"+f.indexURL+"'\ndefault = true\n")
	f.resolve()
	f.write("members/app/rewheel.toml", "lock = '../../uv.lock'\n[packages.leaf]\nbuild_tag = '1'\npatches = ['../../fix.patch']\n")
	f.rewheel("build", "--project", "members/app")
	f.expectWarning("--reinstall-package leaf", "lock", "--project", "members/app")
	f.expectInstalled("1.0 fixed")
}

func TestIncludedRequirementsFiles(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	resolved := f.read("requirements.txt")
	f.settings = "lock = 'requirements.txt'\n"
	f.configure(leafRecipe + "requires = ['other']\n")

	f.write("sub/base.txt", resolved)
	f.write("requirements.txt", "-r sub/base.txt\n")
	f.expectFailure("leaf is locked in sub/base.txt, which requirements.txt includes", "build")
	f.write("requirements.txt", "-r sub/base.txt\n"+resolved)
	f.expectFailure("leaf is locked in both", "build")

	// The included files provide the index and the added requirement.
	f.write("sub/base.txt", "-r options.txt\nother==1.0 --hash=sha256:"+harness.HashFile(t, filepath.Join(f.wheelhouse, "other-1.0-py3-none-any.whl"))+"\n")
	f.write("sub/options.txt", "--index-url "+f.indexURL+"\n")
	f.Env = append(f.Env, "PIP_INDEX_URL="+f.serverURL+"/absent")
	f.write("pyproject.toml", "")
	f.buildAndLock()
	f.expectInstalledByPip("1.0+acme.1 fixed")
}

func TestRequirementThatNeedsTheResolver(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.release(wheeltest.Wheel{Filename: "other-2.0-py3-none-any.whl", Files: map[string]string{"other.py": ""}})
	f.write("pyproject.toml", f.read("pyproject.toml")+"\n[dependency-groups]\ntools = [\"other==1.0; os_name == 'nt'\", \"other==2.0; os_name != 'nt'\"]\n")
	f.resolve()
	f.configure(leafRecipe + "requires = ['other']\n")
	f.rewheel("build")
	const remedy = "lock --find-links patched --upgrade-package leaf==1.0+acme.1"
	f.expectFailure("run uv "+remedy, "lock")
	f.Run(t, "uv", strings.Fields(remedy)...)
	f.rewheel("lock")
	f.expectInstalled("1.0+acme.1 fixed")
	f.Run(t, "uv", "pip", "check")
}

func TestConditionalEdgeDoesNotSatisfyARequirement(t *testing.T) {
	f := newFixture(t, "uv.lock")
	leaf := newLeaf("1.1", "py3-none-any", "bug")
	leaf.Requires = []string{"other; os_name == 'nt'"}
	f.release(leaf)
	f.resolve()
	f.configure(leafRecipe + "requires = ['other']\n")
	f.buildAndLock()
	f.expectInstalled("1.1+acme.1 fixed")
	f.Run(t, "uv", "pip", "check")
}

func TestRequiresPythonMustFitTheLock(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.configure(leafRecipe + "requires_python = '>=3.13'\nignore_checks = ['requirement-conflict']\n") // one wheel is for cp312
	f.rewheel("build")
	f.expectFailure("patched leaf requires Python >=3.13, but uv.lock installs it for Python 3.12.0", "lock")

	f.require("leaf; python_version >= '3.13'")
	f.resolve()
	f.buildAndLock()
}

func TestConstraintPinsUpstreamLabel(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.release(newLeaf("2.0+cu121", "py3-none-any", "bug"))
	f.write("pyproject.toml", f.read("pyproject.toml")+"\n[tool.uv]\nconstraint-dependencies = ['leaf==2.0+cu121']\n")
	f.resolve()
	f.rewheel("build")
	f.expectFailure("the uv project requires leaf==2.0+cu121, which excludes", "lock")
}

func TestUnreadableDependentIsReported(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.rewheel("build")
	errortest.Must(t, os.RemoveAll(filepath.Join(f.site, "upstream/simple/top")))
	f.expectWarning("the requirements of top were not checked", "lock")
}

func TestCheckFindsAStaleOutputLock(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	f.rewheel("build")
	f.rewheel("lock", "--output", "patched.txt")
	f.require("top", "other")
	f.resolve()
	f.expectFailure("patched.txt is stale", "lock", "--output", "patched.txt", "--check")
}

func TestInstalledVersionWithOtherContentsIsRefused(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.expectInstalled("1.0 bug")
	expectRefusalAndRepair := func(version, state string) {
		t.Helper()
		f.rewheel("build")
		f.expectFailure(".venv has leaf "+version+" with other contents", "lock")
		f.Run(t, "uv", "pip", "uninstall", "--python", ".venv", "leaf")
		f.rewheel("lock")
		f.Run(t, "uv", "sync", "--locked", "--no-cache")
		harness.ExpectEqual(t, "installed", f.importLeaf(), version+" "+state)
		f.rewheel("lock", "--check")
	}
	f.write("rewheel.toml", f.settings+leafRecipe+"build_tag = '1'\n")
	expectRefusalAndRepair("1.0", "fixed")

	f.configure(leafRecipe)
	f.buildAndLock()
	f.expectInstalled("1.0+acme.1 fixed")
	f.write("fix.patch", strings.Replace(fixPatch, "fixed", "improved", 1))
	expectRefusalAndRepair("1.0+acme.1", "improved")

	// Another developer's environment, after a pull.
	errortest.Must(t, os.WriteFile(f.getPath("fix.patch"), []byte(fixPatch), 0o666))
	errortest.Must(t, os.Rename(f.getPath(".venv"), f.getPath("stale")))
	f.buildAndLock()
	f.Env = append(f.Env, "VIRTUAL_ENV="+f.getPath("stale"))
	f.RunExpectingFailure(t, "stale has leaf 1.0+acme.1 with other contents", f.binary, "lock", "--check")
}
