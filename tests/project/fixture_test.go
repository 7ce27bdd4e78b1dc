//go:build integration

// Package project_test runs build, lock and outdated with real pip and uv, against indexes on loopback.
package project_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	fixPatch   = "--- a/leaf.py\n+++ b/leaf.py\n@@ -1 +1 @@\n-STATE = 'bug'\n+STATE = 'fixed'\n"
	leafRecipe = "[packages.leaf]\npatches = ['fix.patch']\n"
)

// fixture is a team's directory, and a server with an upstream index. top requires leaf, which has a bug.
type fixture struct {
	harness.Command
	t                        *testing.T
	binary, site, wheelhouse string
	serverURL, indexURL      string
	lockName, settings       string
	requestCount             atomic.Int64
}

func newFixture(t *testing.T, lockName string) *fixture {
	t.Parallel()
	f := &fixture{t: t, binary: harness.BuildRewheel(t), site: t.TempDir(), wheelhouse: t.TempDir(), lockName: lockName}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requestCount.Add(1)
		if _, password, _ := r.BasicAuth(); strings.HasPrefix(r.URL.Path, "/private/") && password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/private")
		r.Header.Del("If-Modified-Since") // pages change within one second
		w.Header().Set("Cache-Control", "no-store")
		http.FileServer(http.Dir(f.site)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.serverURL, f.indexURL = server.URL, server.URL+"/upstream/simple"
	f.Command = harness.Command{Dir: t.TempDir(), Env: []string{
		"XDG_CACHE_HOME=" + t.TempDir(), "XDG_CONFIG_HOME=" + t.TempDir(), "XDG_CONFIG_DIRS=" + t.TempDir(), "UV_PYTHON_DOWNLOADS=never",
		"PIP_CONFIG_FILE=" + os.DevNull, "PIP_FIND_LINKS=", "PIP_INDEX_URL=" + f.indexURL, "PIP_DISABLE_PIP_VERSION_CHECK=1",
	}}
	f.release(newLeaf("1.0", "py3-none-any", "bug"), newLeaf("1.0", "cp312-cp312-win_amd64", "bug"),
		wheeltest.Wheel{Filename: "top-1.0-py3-none-any.whl", Files: map[string]string{"top.py": "import leaf\n"}, Requires: []string{"leaf"}},
		wheeltest.Wheel{Filename: "other-1.0-py3-none-any.whl", Files: map[string]string{"other.py": ""}})
	f.write("fix.patch", fixPatch)
	f.require("top")
	f.settings = fmt.Sprintf("lock = %q\nindex_url = %q\n", lockName, f.indexURL)
	f.configure(leafRecipe)
	return f
}

func newLeaf(version, tags, state string) wheeltest.Wheel {
	return wheeltest.Wheel{Filename: "leaf-" + version + "-" + tags + ".whl", Files: map[string]string{"leaf.py": "STATE = '" + state + "'\n"}}
}

func (f *fixture) release(wheels ...wheeltest.Wheel) {
	for _, wheel := range wheels {
		errortest.MustValue(wheel.Write(f.wheelhouse))
	}
	f.publish(f.wheelhouse, "upstream")
}

func (f *fixture) publish(wheels, name string) {
	errortest.Must(f.t, os.RemoveAll(filepath.Join(f.site, name)))
	f.rewheel("index", wheels, "--output-dir", filepath.Join(f.site, name))
}

func (f *fixture) require(requirements ...string) {
	f.write("pyproject.toml", fmt.Sprintf("[project]\nname = 'app'\nversion = '0'\nrequires-python = '>=3.12'\ndependencies = [\"%s\"]\n\n[[tool.uv.index]]\nurl = %q\ndefault = true\n",
		strings.Join(requirements, `", "`), f.indexURL))
}

func (f *fixture) configure(packages string) {
	f.write("rewheel.toml", f.settings+"[defaults]\nlocal_version = 'acme.1'\n"+packages)
}

// resolve writes the team's lock with uv.
func (f *fixture) resolve(flags ...string) {
	f.t.Helper()
	args := []string{"pip", "compile", "pyproject.toml", "--universal", "--generate-hashes", "--output-file", f.lockName}
	if f.lockName == "uv.lock" {
		args = []string{"lock"}
	}
	f.Run(f.t, "uv", append(args, flags...)...)
}

// getInstallCommand returns the arguments of uv that install the team's lock into .venv.
func (f *fixture) getInstallCommand() []string {
	if errortest.Must(f.t, os.RemoveAll(f.getPath(".venv"))); f.lockName == "uv.lock" {
		return []string{"sync", "--locked", "--no-cache"}
	}
	f.Run(f.t, "uv", "venv", "--no-project")
	return []string{"pip", "sync", "--no-cache", f.lockName}
}

// expectInstalled installs the lock with uv, and compares leaf's version and state.
func (f *fixture) expectInstalled(expected string) {
	f.t.Helper()
	f.Run(f.t, "uv", f.getInstallCommand()...)
	harness.ExpectEqual(f.t, "installed by uv", f.importLeaf(), expected)
}

func (f *fixture) expectInstalledByPip(expected string) {
	f.t.Helper()
	target := f.t.TempDir()
	f.Run(f.t, "pip", "install", "--no-compile", "--require-hashes", "--target", target, "-r", f.lockName)
	harness.ExpectEqual(f.t, "installed by pip", f.importLeaf("PYTHONPATH="+target), expected)
}

func (f *fixture) importLeaf(env ...string) string {
	python := f.getPath(".venv/bin/python")
	if len(env) > 0 {
		python = "python"
	}
	return harness.Command{Env: env}.Run(f.t, python, "-c", "import top, importlib.metadata as m; print(m.version('leaf'), top.leaf.STATE, end='')")
}

func (f *fixture) rewheel(args ...string) string {
	f.t.Helper()
	return f.Run(f.t, f.binary, args...)
}

func (f *fixture) buildAndLock() {
	f.t.Helper()
	f.rewheel("build")
	f.rewheel("lock")
}

// expectFailure also expects that no file changes.
func (f *fixture) expectFailure(message string, args ...string) {
	f.t.Helper()
	before := f.readFiles()
	f.RunExpectingFailure(f.t, message, f.binary, args...)
	harness.ExpectEqual(f.t, "files after a failure", f.readFiles(), before)
}

func (f *fixture) expectExitCode(expected int, args ...string) string {
	f.t.Helper()
	output, err := f.TryRun(f.t.Context(), f.binary, args...)
	if exit, failed := errors.AsType[*exec.ExitError](err); !failed || exit.ExitCode() != expected {
		f.t.Fatalf("error %v, expected exit code %d", err, expected)
	}
	return output.Stdout
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.Dir, name) }

func (f *fixture) read(name string) string { return harness.ReadFile(f.t, f.getPath(name)) }

func (f *fixture) write(name, text string) {
	harness.WriteFiles(f.t, f.Dir, map[string]string{name: text})
}

// readFiles lists the name, hash and modification time of each of the team's files.
func (f *fixture) readFiles() (listing string) {
	errortest.Must(f.t, filepath.Walk(f.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Name() == ".venv" {
			return filepath.SkipDir
		} else if err == nil && !info.IsDir() {
			listing += fmt.Sprintln(info.Name(), harness.HashFile(f.t, path), info.ModTime())
		}
		return err
	}))
	return listing
}

func (f *fixture) expectWarning(message string, args ...string) {
	f.t.Helper()
	output, err := f.TryRun(f.t.Context(), f.binary, args...)
	errortest.Must(f.t, err)
	harness.ExpectText(f.t, output.Stderr, message)
}
