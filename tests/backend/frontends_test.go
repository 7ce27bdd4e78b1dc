//go:build integration

// Package backend_test builds and installs projects with real frontends and inner backends, with
// build isolation, from a local directory of wheels.
package backend_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/sdisttest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func TestFrontends(t *testing.T) {
	f := newFrontends(t)
	runParallel := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
	for _, inner := range []string{"setuptools", "hatchling"} {
		runParallel(inner+"/build", func(t *testing.T) { f.testBuild(t, inner) })
		runParallel(inner+"/pip editable", func(t *testing.T) { f.testPipEditable(t, inner) })
		runParallel(inner+"/uv", func(t *testing.T) { f.testUV(t, inner) })
	}
	runParallel("py-only", f.testPyOnly)
	runParallel("static dependencies", f.testStaticDependencies)
	runParallel("minimal inner backend", f.testHooks)
	runParallel("pip builds a patched sdist", f.testPatchedSdist)
}

// frontends is the test fixture. wheelDir holds rewheel and the example's dependencies; backendDir holds the inner backends.
type frontends struct{ python, wheelDir, backendDir, cacheDir string }

func newFrontends(t *testing.T) frontends {
	f := frontends{wheelDir: filepath.Dir(harness.BuildCommandWheel(t)), backendDir: t.TempDir(), cacheDir: t.TempDir()}
	f.python = strings.TrimSpace(harness.Run(t, "python", "-c", "import sys; print(sys.executable)"))
	harness.Run(t, f.python, "testdata/repack.py", f.wheelDir, "packaging")
	harness.Run(t, f.python, "testdata/repack.py", f.backendDir, "setuptools", "hatchling", "editables", "flit_core")
	for _, version := range []string{"11.1.0.106", "11.2.0.113"} {
		if _, err := (wheeltest.Wheel{Filename: "tensorrt-" + version + "-py3-none-any.whl"}).Write(f.wheelDir); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func (f frontends) newCommand(dir string, env ...string) harness.Command {
	return harness.Command{Dir: dir, Env: append([]string{
		"PIP_CONFIG_FILE=" + os.DevNull, "PIP_NO_INDEX=1", "PIP_NO_CACHE_DIR=1", "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_COMPILE=0",
		"PYTHONDONTWRITEBYTECODE=", // each hook call would compile the inner backend again
		"UV_NO_CONFIG=1", "UV_OFFLINE=1", "UV_CACHE_DIR=" + f.cacheDir,
		"PIP_FIND_LINKS=" + f.wheelDir + " " + f.backendDir, "UV_FIND_LINKS=" + f.wheelDir + "," + f.backendDir,
	}, env...)}
}

// createVenv creates an empty virtual environment and returns its interpreter's path.
func (f frontends) createVenv(t *testing.T) string {
	dir := t.TempDir()
	f.newCommand(dir).Run(t, "uv", "venv", "--python", f.python, dir)
	return filepath.Join(dir, "bin", "python")
}

// copyExample copies the example project. With hatchling its version also comes from version_env.
func copyExample(t *testing.T, inner string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(harness.FindRoot(t), "examples", "backend"))); err != nil {
		t.Fatal(err)
	}
	if inner == "hatchling" {
		text := strings.NewReplacer(
			`"setuptools.build_meta"`, `"hatchling.build"`+"\n"+`version = "0.1.0"`,
			`"setuptools>=77"`, `"hatchling", "editables"`,
			`version = "0.1.0"`, "",
			`dynamic = [`, `dynamic = ["version", `,
		).Replace(harness.ReadFile(t, filepath.Join(dir, "pyproject.toml")))
		harness.WriteFiles(t, dir, map[string]string{"pyproject.toml": text + `
[tool.hatch]
version = { source = "env", variable = "MODEL_CONNECT_VERSION" }
# twine 6.2 supports no newer metadata version.
build.targets.wheel = { core-metadata-version = "2.4", packages = ["python/model_connect"] }
build.targets.sdist = { core-metadata-version = "2.4", only-include = ["python"] }
`})
	}
	return dir
}

// expectWheel checks the version, and that each requirement occurs exactly once.
func expectWheel(t *testing.T, dir, version, tensorrt string) {
	t.Helper()
	w, err := wheeltest.ReadValidated(filepath.Join(dir, "model_connect-"+version+"-py3-none-any.whl"))
	if err != nil {
		t.Fatal(err)
	}
	metadata := w.Files["model_connect-"+version+".dist-info/METADATA"]
	for expected, count := range map[string]int{"Requires-Dist: packaging\n": 1, "Requires-Dist: tensorrt": 2, "tensorrt==" + tensorrt + "; platform_machine": 2} {
		if strings.Count(metadata, expected) != count {
			t.Errorf("expected %q %d times in:\n%s", expected, count, metadata)
		}
	}
}

func (f frontends) testBuild(t *testing.T, inner string) {
	dir := copyExample(t, inner)
	// Builds the sdist, then the wheel from it. pip populates build environments slowly, so only one case uses it.
	installer := map[string]string{"setuptools": "pip", "hatchling": "uv"}[inner]
	f.newCommand(dir).Run(t, f.python, "-m", "build", "--installer", installer)
	expectWheel(t, filepath.Join(dir, "dist"), "0.1.0", "11.1.0.106")

	sdist := filepath.Join(dir, "dist", "model_connect-0.1.0.tar.gz")
	files, err := sdisttest.ReadFiles([]byte(harness.ReadFile(t, sdist)))
	if err != nil {
		t.Fatal(err)
	}
	modelFiles := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !strings.HasPrefix(name, "models/") })
	if expected := []string{
		"models/speech/MODEL.toml", "models/speech/data/prompt.txt", "models/speech/manifests/smoke.json",
		"models/vision/MODEL.toml", "models/vision/data/prompt.txt", "models/vision/data/scales.json", "models/vision/manifests/fp8.json",
	}; !slices.Equal(modelFiles, expected) {
		t.Errorf("the sdist has %q, expected %q", modelFiles, expected)
	}
	if strings.Count(strings.ToLower(files["PKG-INFO"]), "dynamic: requires-dist\n") != 1 {
		t.Errorf("expected Requires-Dist to be Dynamic, once, in:\n%s", files["PKG-INFO"])
	}

	profiled := f.newCommand(dir, "MODEL_CONNECT_TENSORRT=11.2.0.113")
	profiled.Run(t, f.python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", sdist)
	expectWheel(t, filepath.Join(dir, "dist"), "0.1.0+trt112", "11.2.0.113")
	profiled.RunExpectingFailure(t, "a profile applies to wheels, not to an sdist", f.python, "-m", "build", "--installer", "uv", "--sdist")

	outputs, _ := filepath.Glob(filepath.Join(dir, "dist", "*"))
	if passed := strings.Count(f.newCommand(dir).Run(t, "twine", append([]string{"check", "--strict"}, outputs...)...), "PASSED"); passed != 3 || len(outputs) != 3 {
		t.Errorf("twine passed %d of %q, expected three", passed, outputs)
	}
}

// expectInstalled runs the example's script, and checks that its code is imported from dir only if editable is set.
func expectInstalled(t *testing.T, python, dir, version, tensorrt string, editable bool) {
	t.Helper()
	if got := harness.Run(t, filepath.Join(filepath.Dir(python), "model-connect")); got != "model-connect "+version+"\n" {
		t.Errorf("the script printed %q, expected the version %s", got, version)
	}
	got := harness.Run(t, python, "-c", "import importlib.metadata as m, model_connect; print(m.version('tensorrt'), model_connect.__file__)")
	if !strings.HasPrefix(got, tensorrt+" ") || strings.Contains(got, dir+"/") != editable {
		t.Errorf("got %q, expected tensorrt %s (imported from %s: %t)", got, tensorrt, dir, editable)
	}
}

func (f frontends) testPipEditable(t *testing.T, inner string) {
	dir, python := copyExample(t, inner), f.createVenv(t)
	f.newCommand(dir).Run(t, f.python, "-m", "pip", "--python", python, "install", "-e", ".", "-C", "profile.tensorrt=11.2.0.113")
	expectInstalled(t, python, dir, "0.1.0+trt112", "11.2.0.113", true)
}

func (f frontends) testUV(t *testing.T, inner string) {
	dir, python := copyExample(t, inner), f.createVenv(t)
	f.newCommand(dir).Run(t, "uv", "pip", "install", "--python", python, ".", "-C", "profile.tensorrt=11.1.0.106")
	expectInstalled(t, python, dir, "0.1.0+trt111", "11.1.0.106", false)
}

// uv would install a project with static dependencies without the recipe's pins.
func (f frontends) testStaticDependencies(t *testing.T) {
	dir := copyExample(t, "setuptools")
	text := harness.ReadFile(t, filepath.Join(dir, "pyproject.toml"))
	harness.WriteFiles(t, dir, map[string]string{"pyproject.toml": strings.Replace(text, `dynamic = ["dependencies"]`, "", 1)})
	f.newCommand(dir).RunExpectingFailure(t, "[project] is static", "uv", "pip", "install", "--python", f.createVenv(t), ".")
	f.newCommand(dir).RunExpectingFailure(t, "[project] is static", "uv", "build", "--wheel", "--python", f.python)
}

// testPyOnly installs without access to an inner backend.
func (f frontends) testPyOnly(t *testing.T) {
	dir := copyExample(t, "setuptools")
	withoutBackends := f.newCommand(dir, "PIP_FIND_LINKS="+f.wheelDir, "UV_FIND_LINKS="+f.wheelDir)
	python := f.createVenv(t)
	withoutBackends.Run(t, f.python, "-m", "pip", "--python", python, "install", "-e", ".[cli]", "-C", "py-only=true")
	expectInstalled(t, python, dir, "0.1.0", "11.1.0.106", true)

	python = f.createVenv(t)
	withoutBackends.RunExpectingFailure(t, "setuptools", "uv", "pip", "install", "--python", python, "-e", ".")
	withoutBackends.Run(t, "uv", "pip", "install", "--python", python, "-e", ".", "-C", "py-only=true", "-C", "profile.tensorrt=11.2.0.113")
	expectInstalled(t, python, dir, "0.1.0+trt112", "11.2.0.113", true)

	wheel := strings.TrimSpace(withoutBackends.Run(t, harness.BuildRewheel(t), "editable", "--output-dir", "dist"))
	withoutBackends.Run(t, "twine", "check", "--strict", wheel)
}

func (f frontends) testHooks(t *testing.T) {
	dir, python := t.TempDir(), f.createVenv(t)
	harness.WriteFiles(t, dir, map[string]string{
		"support/minimal_backend.py": harness.ReadFile(t, "testdata/minimal_backend.py"),
		"call_hooks.py":              harness.ReadFile(t, "testdata/call_hooks.py"),
		"pyproject.toml": `project = { name = "demo", version = "1.0", dynamic = ["dependencies"] }

[tool.rewheel]
backend = "minimal_backend:hooks"
backend_path = ["support"]
backend_requires = ["listed"]
version_env = "DEMO_VERSION"
local_version = "cu{cuda.0}"
requires = ["cuda=={cuda}"]
variables.cuda = { pattern = '\d+\.\d+', default = "12.4" }
`})
	f.newCommand(dir).Run(t, "uv", "pip", "install", "--python", python, "rewheel")
	f.newCommand(dir).Run(t, python, "call_hooks.py")
	if got := f.newCommand(dir).Run(t, python, "-m", "rewheel", "--version"); !strings.HasPrefix(got, "rewheel version") {
		t.Errorf("python -m rewheel printed %q", got)
	}
}

// testPatchedSdist makes pip resolve the sdist by name, so that pip compares its version with the built wheel's.
func (f frontends) testPatchedSdist(t *testing.T) {
	dir, python := t.TempDir(), f.createVenv(t)
	harness.WriteFiles(t, dir, map[string]string{
		"fix.patch": "--- a/demo.py\n+++ b/demo.py\n@@ -1 +1 @@\n-ANSWER = 41\n+ANSWER = 42\n",
		"demo.py":   "ANSWER = 41\n",
		"pyproject.toml": `build-system = { requires = ["flit_core"], build-backend = "flit_core.buildapi" }

[project]
name = "demo"
version = "1.0"
description = "A demo"
dependencies = ["tensorrt==11.1.0.106", "unpublished"]
`})
	command := f.newCommand(dir)
	command.Run(t, f.python, "-c", "import flit_core.buildapi as flit; flit.build_sdist('.')")
	command.Run(t, harness.BuildRewheel(t), "sdist", "demo-1.0.tar.gz", "--output-dir", "dist",
		"--patch", "fix.patch", "--local-version", "p1", "--repin", "tensorrt==11.2.0.113", "--drop-require", "unpublished")
	command.Run(t, f.python, "-m", "pip", "--python", python, "install", "--find-links", "dist", "demo==1.0+p1")
	got := harness.Run(t, python, "-c", "import demo, importlib.metadata as m; print(demo.ANSWER, m.version('demo'), m.version('tensorrt'))")
	if expected := "42 1.0+p1 11.2.0.113\n"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}
