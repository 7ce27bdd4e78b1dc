//go:build integration

// Package monorepo tests patched wheels as dependencies: of Bazel's Python rules, and of pip and uv.
package monorepo

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

// otherHubs all wrap @locked. Targets use @patched; each of the others differs from it in one respect.
const otherHubs = `
[patched_hub(
    name = name,
    allow_upstream = changes.get("allow_upstream", ["core", "acme-b"]),
    conditions = {"core": "@platforms//os:windows"},
    extra_deps = changes.get("extra_deps", {"lib": ["acme-a"]}),
    extra_locks = changes.get("extra_locks", []),
    hub = "@locked//:requirements.bzl",
    lock = changes.get("lock", "//:locked.txt"),
    precompile = changes.get("precompile", True),
    replacements = ["//recipes:acme_a", "//recipes:core", "//recipes:lib", "//recipes:plugin", "//recipes:server"],
) for name, changes in {
    "patched": {},
    "no_lock": {"lock": None, "extra_deps": {}, "precompile": False},
    "stale": {"lock": "//locks:stale.txt"},
    "no_extra_deps": {"extra_deps": {}},
    "no_upstream": {"allow_upstream": []},
    "uv_lock": {"lock": "//locks:uv.lock"},
    "split_style": {"lock": "//locks:split.txt"},
    "line_style": {"lock": "//locks:line.txt"},
    "commented": {"lock": "//locks:commented.txt"},
    "reformatted": {"lock": "//locks:reformatted.lock"},
    "utf16": {"lock": "//locks:stale.txt", "extra_locks": ["//locks:utf16.txt"]},
}.items()]
`

// module is examples/monorepo with fixtures for its wheels, and testdata/module.txtar.
type module struct {
	*harness.Bazel
	wheels         map[string]upstreamWheel
	wheelDirectory string
	// serverURL serves wheelDirectory, and records each requested file name in requestLog.
	serverURL  string
	requestLog *sync.Map
}

// newModule takes the lines that declare the hubs @raw and @locked from requirements.txt and locked.txt.
func newModule(t *testing.T, bazelVersion, pipParse string) module {
	t.Helper()
	example := filepath.Join(harness.FindRoot(t), "examples", "monorepo")
	exampleModule := harness.ReadFile(t, filepath.Join(example, "MODULE.bazel"))
	hub := exampleModule[strings.Index(exampleModule, "patched_hub ="):]
	m := module{Bazel: harness.NewModule(t, bazelVersion, pipParse+hub+otherHubs), wheelDirectory: t.TempDir(), requestLog: &sync.Map{}}
	m.wheels = writeUpstreamWheels(t, m.wheelDirectory)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requestLog.Store(path.Base(r.URL.Path), true)
		http.FileServer(http.Dir(m.wheelDirectory)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.serverURL = server.URL
	for _, directory := range []string{"service", "wheels"} {
		if err := os.CopyFS(filepath.Join(m.Dir, directory), os.DirFS(filepath.Join(example, directory))); err != nil {
			t.Fatal(err)
		}
	}
	files := map[string]string{
		".bazelrc": harness.ReadFile(t, filepath.Join(example, ".bazelrc")) + "build --aspects=@patched//:check.bzl%check\ntest --test_output=errors\n",
		"recipes/" + filepath.Base(m.wheels["solo-1.0"].path): harness.ReadFile(t, m.wheels["solo-1.0"].path),
		"invalid/" + filepath.Base(m.wheels["lib-1.1"].path):  harness.ReadFile(t, m.wheels["lib-1.1"].path),
	}
	for _, file := range txtar.Parse([]byte(harness.ReadFile(t, "testdata/module.txtar"))).Files {
		files[file.Name] = string(file.Data)
	}
	m.WriteFiles(t, files)
	m.writeLock(t, "requirements.txt", "charset_normalizer-3.5.2", "requests-2.34.2", "urllib3-2.8.0")
	m.writeLockWithLib(t, "1.0")
	return m
}

func (m module) writeLock(t *testing.T, file string, wheels ...string) {
	t.Helper()
	var text strings.Builder
	for _, wheel := range wheels {
		name, _, _ := strings.Cut(wheel, "-")
		wheelPath := m.wheels[wheel].path
		fmt.Fprintf(&text, "%s @ %s/%s \\\n    --hash=sha256:%s\n    # via\n    #   -r requirements.in\n", name, m.serverURL, filepath.Base(wheelPath), harness.HashFile(t, wheelPath))
		for _, dependent := range wheels {
			if slices.Contains(m.wheels[dependent].requires, strings.ReplaceAll(name, "_", "-")) {
				fmt.Fprintf(&text, "    #   %s\n", dependent[:strings.Index(dependent, "-")])
			}
		}
	}
	m.WriteFiles(t, map[string]string{file: text.String()})
}

func (m module) writeLockWithLib(t *testing.T, version string) {
	t.Helper()
	m.writeLock(t, "locked.txt", "acme_a-1.0", "acme_b-1.0", "app-1.0", "base-1.0", "core-1.0", "lib-"+version, "plugin-1.0", "urllib3-2.8.0",
		"client-1.0", "driver-1.0", "gpu_a-1.0", "gpu_b-1.0", "server-1.0")
}

// listRequests returns the sorted names of the files that the server was asked for.
func (m module) listRequests() string {
	var names []string
	for name := range m.requestLog.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// editFile edits a file until t ends.
func (m module) editFile(t *testing.T, file, from, to string) {
	t.Helper()
	text := harness.ReadFile(t, filepath.Join(m.Dir, file))
	harness.ExpectText(t, text, from)
	m.WriteFiles(t, map[string]string{file: strings.Replace(text, from, to, 1)})
	t.Cleanup(func() { m.WriteFiles(t, map[string]string{file: text}) })
}

func (m module) readOutput(t *testing.T, path string) string {
	t.Helper()
	return harness.ReadFile(t, filepath.Join(m.Dir, "bazel-bin", path))
}

// TestPatchedHub uses Debian's rules_python, the only one that needs no registry. It is too old for venv mode.
func TestPatchedHub(t *testing.T) {
	python := strings.TrimSpace(harness.Run(t, "python", "-c", "import installer, packaging, pip, sys; print(sys.executable)"))
	pipParse := fmt.Sprintf(`bazel_dep(name = "rules_python", version = "0.22.1")
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
[pip.parse(name = name, requirements_lock = lock, python_interpreter = %q, extra_pip_args = ["--no-index"],
           download_only = True, incompatible_generate_aliases = True) for name, lock in {"raw": "//:requirements.txt", "raw_locked": "//:locked.txt"}.items()]
use_repo(pip, "raw", locked = "raw_locked")
register_toolchains("//toolchain")
`, python)
	m := newModule(t, "7.7.1", pipParse)
	m.WriteFiles(t, map[string]string{"toolchain/BUILD.bazel": fmt.Sprintf(`load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")
py_runtime(name = "runtime", interpreter_path = %q, python_version = "PY3")
py_runtime_pair(name = "pair", py3_runtime = ":runtime")
toolchain(name = "toolchain", toolchain = ":pair", toolchain_type = "@bazel_tools//tools/python:toolchain_type")
`, python)})

	// rules_python would download its tools. The interpreter has those that it uses, except one class.
	tools := t.TempDir()
	harness.WriteFiles(t, tools, map[string]string{"WORKSPACE": "", "BUILD.bazel": "", "pkg_resources.py": "from packaging.requirements import Requirement\n"})
	for tool := range strings.FieldsSeq("build click colorama importlib_metadata installer more_itertools packaging pep517 pip pip_tools setuptools tomli wheel zipp") {
		m.Flags = append(m.Flags, "--override_repository=rules_python~~internal_deps~pypi__"+tool+"="+tools)
	}
	m.runCases(t)
}

func (m module) runCases(t *testing.T) {
	// This case is first, since Bazel fetches each wheel once.
	t.Run("a target fetches only the replacements that it reaches", func(t *testing.T) {
		m.Run(t, "build", "@patched//acme_b", "@patched//acme_b:whl")
		harness.ExpectEqual(t, "requests", m.listRequests(), "acme_b-1.0-py3-none-any.whl")
		m.Run(t, "test", "//users:namespace")
		harness.ExpectEqual(t, "requests", m.listRequests(), "acme_a-1.0-py3-none-any.whl acme_b-1.0-py3-none-any.whl")
		m.Run(t, "build", "--nobuild", "@no_lock//acme_b")
		harness.ExpectText(t, m.listRequests(), "lib-1.0-", "server-1.0-")
	})
	t.Run("each lock format gives the same graph", m.testLockFormats)
	t.Run("Python targets get the patched wheels", func(t *testing.T) {
		m.Run(t, "test", "//service/...", "//wheels/...", "//recipes/...", "//users/...")
	})
	t.Run("native libraries load outside a sandbox too", func(t *testing.T) {
		m.Run(t, "test", "--strategy=TestRunner=local", "--nocache_test_results", "//users:native", "//users:standalone")
	})
	t.Run("the other targets of a package are patched", func(t *testing.T) {
		m.Run(t, "build", "//users:wheels", "//users:dist_info", "//wheels:index")
		harness.ExpectText(t, m.readOutput(t, "users/wheels.txt"), "lib-1.0+p1-py3", "core-1.0-py3")
		harness.ExpectText(t, m.readOutput(t, "users/dist_info.txt"), "Version: 1.0+p1\n", "lib-tool = ")
		harness.ExpectText(t, m.readOutput(t, "wheels/index/requirements.txt"), "urllib3==2.8.0+acme.1 ")
	})
	t.Run("the wheel contains no Bazel paths", func(t *testing.T) {
		m.Run(t, "build", "//recipes:plugin")
		harness.ExpectText(t, m.readOutput(t, "recipes/plugin/plugin-1.0+p1-py3-none-linux_x86_64.whl.provenance.json"), `"runpath": "$ORIGIN/../lib"`)
	})
	for platform, extension := range map[string]string{"macosx_11_0_arm64": "md.so", "win_amd64": "md.pyd"} {
		t.Run("the example's recipe applies to "+platform, func(t *testing.T) {
			wheel := wheeltest.Wheel{
				Filename: "charset_normalizer-3.5.2-py3-none-" + platform + ".whl",
				Files:    map[string]string{"charset_normalizer/md.py": "", "charset_normalizer/" + extension: ""},
			}
			if _, err := wheel.Write(filepath.Join(m.Dir, "wheels")); err != nil {
				t.Fatal(err)
			}
			m.editFile(t, "wheels/BUILD.bazel", "@pypi//charset_normalizer:upstream_whl", wheel.Filename)
			m.Run(t, "build", "//wheels:charset_normalizer")
			output := m.readOutput(t, "wheels/charset_normalizer/"+strings.Replace(wheel.Filename, "3.5.2", "3.5.2+acme.1", 1))
			harness.ExpectText(t, output, "charset_normalizer/md.py")
			harness.ExpectEqual(t, "the wheel has "+extension, strings.Contains(output, "charset_normalizer/"+extension), false)
		})
	}
	t.Run("configuration errors fail the build", func(t *testing.T) {
		harness.ExpectText(t, m.RunExpectingFailure(t, "build", "--keep_going", "//invalid:image", "//invalid:unprovided", "//invalid:strict", "//invalid:unlinked", "//invalid:lib"),
			"//invalid:unlinked is linked to the libraries of lib, but no dependency provides it",
			"//invalid:raw_dependency gets the unpatched lib through",
			`the wheel requires "absent", but no dependency provides it`,
			`the wheel requires "core>=2", but its dependencies have core 1.0`,
			`the wheel requires "lib", but no dependency provides it`,
			"is made from lib-1.1-py3-none-linux_x86_64.whl, but the lock has lib 1.0")
	})
	t.Run("no route leads to upstream unless it is allowed", func(t *testing.T) {
		const conditionError = "would get the unpatched core, because its entry in the patched_hub's `conditions` does not match"
		for target, expected := range map[string]string{
			"@stale//app":             `extra_deps = {"app": ["lib"]},`,
			"@stale//app:whl":         `extra_deps = {"app": ["lib"]},`,
			"@stale//:patched.plugin": `extra_deps = {"plugin": [`,
			"@no_extra_deps//app":     `extra_deps = {"lib": ["acme_a"]},`,
			"@no_upstream//base":      "base " + conditionError,
			"@no_upstream//core:data": "core " + conditionError,
			"//invalid:unlisted":      "//invalid:unlisted patches base, but the patched_hub has no replacement for it",
			"//invalid:variants":      `allow_upstream = ["base"],`,
		} {
			harness.ExpectText(t, m.RunExpectingFailure(t, "build", "--nobuild", target), expected)
		}
	})
	t.Run("a replacement must provide what its recipe adds", func(t *testing.T) {
		m.editFile(t, "recipes/BUILD.bazel", `deps = ["@locked//acme_a"],`, "")
		harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//users:transitive"), `the wheel requires "acme-a", but no dependency provides it`)
	})
	t.Run("another hub's copy in a replacement's deps is the only one installed", func(t *testing.T) {
		m.writeLock(t, "requirements.txt", "acme_b-1.0", "charset_normalizer-3.5.2", "requests-2.34.2", "urllib3-2.8.0")
		m.editFile(t, "recipes/BUILD.bazel", `deps = ["@locked//acme_a"],`, `deps = ["@locked//acme_a", "@raw//acme_b"],`)
		m.Run(t, "test", "//users:single_copy")
	})
	t.Run("a project's recipes are replacements", m.testProject)
	t.Run("an upgrade needs only the lock", func(t *testing.T) {
		m.writeLockWithLib(t, "1.1")
		m.Run(t, "test", "//users:upgraded")
	})
	t.Run("a replacement requires its package in the lock", func(t *testing.T) {
		m.writeLock(t, "requirements.txt", "charset_normalizer-3.5.2", "requests-2.34.2")
		harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//service/..."), `the hub has no package "urllib3"`)
	})
}
