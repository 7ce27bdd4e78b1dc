//go:build integration

package project_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	leafOutput      = "patched/leaf-1.0+acme.1-py3-none-any.whl"
	signatureSuffix = ".dsse.json"
)

func TestBuildIsNeverStale(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	f.buildAndLock()
	expected := f.read(leafOutput)
	overwrite := func(name, text string) { // keeps the size and the modification time
		info := errortest.MustValue(os.Stat(f.getPath(name)))
		f.write(name, text)
		errortest.Must(t, os.Chtimes(f.getPath(name), info.ModTime(), info.ModTime()))
	}

	overwrite(leafOutput, strings.Repeat("x", len(expected)))
	f.expectFailure("is stale", "lock", "--check")
	harness.ExpectEqual(t, "rebuilt", f.rewheel("build"), leafOutput+"\n")
	harness.ExpectEqual(t, "output", f.read(leafOutput), expected)
	errortest.Must(t, os.Remove(f.getPath(leafOutput+".provenance.json")))
	harness.ExpectEqual(t, "rebuilt", f.rewheel("build"), leafOutput+"\n")

	overwrite("fix.patch", strings.Replace(fixPatch, "fixed", "FIXED", 1))
	f.expectFailure("rewheel.lock is stale", "build", "--check")
	f.rewheel("build")
	f.expectFailure("from an earlier build", "lock", "--check")
	f.rewheel("lock")
	f.expectInstalled("1.0+acme.1 FIXED")
}

func TestSecondMachineGetsTheSameHashesOrFails(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.buildAndLock()
	state, sum := f.read("rewheel.lock"), harness.HashFile(t, f.getPath(leafOutput))

	clone := filepath.Join(t.TempDir(), "clone")
	errortest.Must(t, os.RemoveAll(f.getPath("patched")))
	errortest.Must(t, os.CopyFS(clone, os.DirFS(f.Dir)))
	f.Dir, f.Env = clone, append(f.Env, "XDG_CACHE_HOME="+t.TempDir())
	f.rewheel("lock", "--check")
	harness.Command{Env: f.Env}.Run(t, f.binary, "build", "--project", f.getPath("rewheel.toml"))
	harness.ExpectEqual(t, "rewheel.lock", f.read("rewheel.lock"), state)

	f.write("rewheel.lock", strings.ReplaceAll(state, sum, strings.Repeat("0", 64)))
	f.expectFailure("pass --force to accept", "build")
	f.rewheel("build", "--force")
	f.rewheel("lock")
	harness.ExpectEqual(t, "rewheel.lock", f.read("rewheel.lock"), state)

	errortest.Must(t, os.Remove(f.getPath("rewheel.lock")))
	f.expectFailure("does not record its upstream", "build")
}

func TestRecordedRecipeReproducesTheOutput(t *testing.T) {
	f := newFixture(t, "pylock.toml")
	f.write("zero.patch", strings.NewReplacer("a/leaf", "leaf", "b/leaf", "leaf").Replace(fixPatch))
	f.configure("[packages.leaf]\npatches = [{ file = 'zero.patch', strip = 0, fixes = ['CVE-2025-50181'] }]\nembed_sbom = true\nlocal_version = '{site}'\n" +
		"variables.site = { default = 'a' }\nprofile.site = 'b'\n[[packages.leaf.when]]\nplatform = 'win*'\nheaders = { Summary = 'Windows' }\n")
	f.resolve()
	f.rewheel("build")
	var state struct {
		Packages []struct {
			Wheels []struct {
				Upstream, Output struct{ URL, SHA256 string }
				Recipe           json.RawMessage
			}
		}
	}
	errortest.Must(t, json.Unmarshal([]byte(f.read("rewheel.lock")), &state))
	harness.ExpectEqual(t, "wheel count", len(state.Packages[0].Wheels), 2)
	for index, wheel := range state.Packages[0].Wheels {
		harness.ExpectEqual(t, "has the section's key", strings.Contains(string(wheel.Recipe), "Windows"), index == 0)
		f.write("recipe.json", strings.Replace(string(wheel.Recipe), "zero.patch", "$0", 1))
		f.rewheel("apply", wheel.Upstream.URL, "--dry-run", "--recipe-json", "recipe.json", "--recipe-input", "zero.patch", "--sha256", wheel.Upstream.SHA256, "--expect-output", wheel.Output.SHA256)
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	f.expectFailure("rewheel.lock does not exist", "lock")
	for packages, message := range map[string]string{
		"[packages.leav]\n":                                                                                   `leav is not in requirements.txt; add it to the lock, or remove it from rewheel.toml; did you mean "leaf"?`,
		"[packages.leaf]\n[packages.Leaf]\n":                                                                  "two tables for leaf",
		"[packages.leaf]\npatchs = []\n":                                                                      `did you mean "patches"?`,
		"[packages.leaf]\nrename = 'x'\n":                                                                     "cannot use rename",
		"[packages.leaf]\npatches = ['/fix.patch']\n":                                                         "would not work on another machine",
		"[[packages.leaf.when]]\nplatform = 'macosx*'\n":                                                      `(platform = "macosx*") matches no locked wheel`,
		"[[defaults.when]]\npython = '3.9'\n" + leafRecipe:                                                    "defaults.when",
		leafRecipe + "[packages.top]\nremove = ['absent']":                                                    "top-1.0-py3-none-any.whl: ",
		"[packages.leaf]\npython_tag = 'py3'\nabi_tag = 'none'\nplatform_tag = 'any'\n":                       "would both become",
		"[packages.leaf]\nrequires = ['x @ " + strings.Replace(f.serverURL, "//", "//a:b@", 1) + "/x.whl']\n": "remove the credentials",
	} {
		f.configure(packages)
		f.expectFailure(message, "build")
	}
	f.configure(leafRecipe)
	for lock, message := range map[string]string{
		"leaf==1.0\n": "--generate-hashes",
		"leaf>=1\n":   "lock it as leaf==VERSION",
		"leaf==1.0 --hash=sha256:" + strings.Repeat("1", 64):                                                         "only an sdist",
		"lock-version = '1.0'\n[[packages]]\nname = 'leaf'\nversion = '1.0'\nsdist = { path = 'leaf-1.0.tar.gz' }\n": "only an sdist",
		"<<<<<<< HEAD\n": "line 1: expected a requirement",
	} {
		f.write("requirements.txt", lock)
		f.expectFailure(message, "build")
	}
}

func TestCheckFindsALeftoverOutput(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.buildAndLock()
	errortest.MustValue(wheeltest.Wheel{Filename: "other-1.0+acme.0-py3-none-any.whl"}.Write(f.getPath("patched")))
	f.Run(t, "uv", "add", "--no-sync", "other")
	f.expectFailure("which no recipe in rewheel.toml builds", "lock", "--check")
}

func TestLocalUpstream(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	errortest.Must(t, os.CopyFS(f.getPath("vendor"), os.DirFS(f.wheelhouse)))
	f.write("requirements.txt", fmt.Sprintf("--no-index\r\n-f vendor\r\nleaf==1.0 --hash=sha256:%s\r\ntop==1.0 --hash=sha256:%s\r\n",
		harness.HashFile(t, f.getPath("vendor/leaf-1.0-py3-none-any.whl")), harness.HashFile(t, f.getPath("vendor/top-1.0-py3-none-any.whl"))))
	f.settings = "lock = 'requirements.txt'\n"
	f.configure(leafRecipe)
	f.buildAndLock()
	f.expectInstalled("1.0+acme.1 fixed")
	harness.ExpectEqual(t, "requests", f.requestCount.Load(), 0)
}

func TestCredentialsAreNotRecorded(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	private := strings.Replace(f.serverURL, "//", "//user:${TOKEN}@", 1) + "/private"
	f.settings = fmt.Sprintf("lock = 'requirements.txt'\nindex_url = '%s/upstream/simple'\npublish_url = '%[1]s/patched/simple'\n", private)
	f.configure(leafRecipe)
	f.expectFailure("401", "build")
	f.Env = append(f.Env, "TOKEN=s3cret")
	f.buildAndLock()
	recorded := f.read("rewheel.lock") + f.read("requirements.txt") + f.read(leafOutput+".provenance.json")
	harness.ExpectText(t, recorded, f.serverURL+"/private/upstream/", f.serverURL+"/private/patched/")
	harness.ExpectEqual(t, "credentials", strings.Count(recorded, "s3cret")+strings.Count(recorded, "user:"), 0)
}

func TestPartialBuildAndOutput(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	original := f.read("requirements.txt")
	f.configure(leafRecipe + "[packages.top]\n")
	harness.ExpectEqual(t, "built", f.rewheel("build", "Top"), "patched/top-1.0+acme.1-py3-none-any.whl\n")
	f.expectFailure("is stale", "lock")
	f.rewheel("build", "leaf")
	f.expectFailure("is not a lock like", "lock", "--output", "pyproject.toml")
	f.lockName = "deploy dir/patched.txt"
	f.rewheel("lock", "--output", f.lockName)
	f.rewheel("lock", "--output", f.lockName, "--check")
	harness.ExpectEqual(t, "the team's lock", f.read("requirements.txt"), original)
	f.expectInstalled("1.0+acme.1 fixed")
}

func TestCommandsAcceptAPackage(t *testing.T) {
	f := newFixture(t, "uv.lock")
	f.resolve()
	f.configure("")
	f.rewheel("edit", "leaf")
	f.write("leaf.edit/leaf.py", "STATE = 'edited'\n")
	f.rewheel("commit", "leaf", "--new", "new.patch")
	f.configure("[packages.leaf]\npatches = ['new.patch']\n")
	f.expectFailure("run rewheel build", "diff", "leaf")
	f.buildAndLock()
	harness.ExpectText(t, f.rewheel("diff", "leaf"), "+STATE = 'edited'")
	harness.ExpectText(t, f.rewheel("verify", "leaf"), "win_amd64", "any.whl")
	f.write("new.patch", fixPatch)
	f.expectFailure("2 of 2 wheels failed", "verify", "leaf")

	f.release(newLeaf("1.1", "py3-none-any", "rewritten"))
	harness.ExpectText(t, f.expectExitCode(4, "outdated"), "conflicts  new.patch")
}

func TestVariableInURLPathIsRefused(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	f.Env = append(f.Env, "TOKEN=upstream")
	address := f.serverURL + "/${TOKEN}/simple"
	for _, key := range []string{"index_url", "publish_url"} {
		f.settings = fmt.Sprintf("lock = 'requirements.txt'\n%s = '%s'\n", key, address)
		f.configure(leafRecipe)
		f.expectFailure(key+": the URL's path has a ${NAME} variable", "build")
	}
	f.settings = "lock = 'requirements.txt'\n"
	f.configure(leafRecipe)
	f.write("requirements.txt", "--index-url "+address+"\n"+f.read("requirements.txt"))
	f.expectFailure("index_url overrides this URL", "build")
}

func TestTokenInTheMachinesIndexPathIsRefused(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	environment, address := slices.Clip(f.Env), f.serverURL+"/hG7xKpQ2mZrT9vLw/simple"
	f.Env = append(environment, "PIP_INDEX_URL="+address, "INDEX="+address)
	f.write("rewheel.toml", "lock = 'requirements.txt'\nindex_url = '${INDEX}'\n")
	f.expectFailure("the URL's path has a ${NAME} variable", "build")
	f.settings = "lock = 'requirements.txt'\n"
	f.configure(leafRecipe)
	f.expectFailure("whose path may contain a token", "build")
	f.expectFailure("whose path may contain a token", "pin", "leaf")

	// Once another machine has recorded the URLs, this one's settings do not matter.
	environment, f.Env = f.Env, environment
	f.rewheel("build")
	f.Env = environment
	f.buildAndLock()
	harness.ExpectEqual(t, "tokens", strings.Count(f.read("rewheel.lock"), "hG7x"), 0)
}

func TestDirectURLWithVariableIsRestored(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	const filename = "leaf-1.0-py3-none-any.whl"
	original := fmt.Sprintf("leaf @ %s/private/upstream/simple/leaf/%s#sha256=%s\n",
		strings.Replace(f.serverURL, "//", "//user:${TOKEN}@", 1), filename, harness.HashFile(t, filepath.Join(f.wheelhouse, filename)))
	f.write("requirements.txt", original)
	f.Env = append(f.Env, "TOKEN=s3cret")
	f.buildAndLock()
	harness.ExpectEqual(t, "passwords", strings.Count(f.read("rewheel.lock")+f.read("requirements.txt"), "s3cret"), 0)
	f.configure("")
	f.buildAndLock()
	harness.ExpectEqual(t, "restored lock", f.read("requirements.txt"), original)
}

func TestBuildRemovesLeftovers(t *testing.T) {
	f := newFixture(t, "requirements.txt")
	f.resolve()
	f.configure("[packages.leaf]\npatches = [{ file = 'fix.patch', fixes = ['CVE-2025-50181'] }]\n")
	f.buildAndLock()
	// pullChange changes the recipes in another checkout, and copies its committed files.
	pullChange := func(packages string) {
		checkout, clone := f.Dir, filepath.Join(t.TempDir(), "clone")
		errortest.Must(t, os.CopyFS(clone, os.DirFS(checkout)))
		f.Dir = clone
		f.configure(packages)
		f.buildAndLock()
		committed := map[string]string{}
		for _, name := range []string{"rewheel.toml", "rewheel.lock", "requirements.txt"} {
			committed[name] = f.read(name)
		}
		f.Dir = checkout
		harness.WriteFiles(t, checkout, committed)
	}
	countOutputs := func() int { return len(errortest.MustValue(filepath.Glob(f.getPath("patched/leaf-*")))) }

	pullChange(leafRecipe)
	f.write(leafOutput+signatureSuffix, "{}")
	f.expectWarning(signatureSuffix+" describes an earlier wheel", "build")
	errortest.Must(t, os.Remove(f.getPath(leafOutput+signatureSuffix)))
	harness.ExpectEqual(t, "two wheels and their provenance", countOutputs(), 4)

	wheel, provenance := f.read(leafOutput), f.read(leafOutput+".provenance.json")
	pullChange("[packages.top]\n")
	f.rewheel("build")
	harness.ExpectEqual(t, "outputs of the removed package", countOutputs(), 0)
	f.expectInstalled("1.0 bug")

	// No build in this checkout has recorded these files.
	f.write(leafOutput, wheel)
	f.write(leafOutput+".provenance.json", provenance)
	f.expectWarning("rewheel.lock does not record "+leafOutput, "build")
	harness.ExpectEqual(t, "foreign files", countOutputs(), 2)
}
