//go:build integration

package sharing_test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/sdisttest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	runpath = "/opt/vendor/lib64"

	buildFile = `load("@rules_rewheel//rules:defs.bzl", "patched_sdist", "patched_wheel", "wheel_index", "wheel_test")
load("@rules_rewheel//rules:python.bzl", "wheel_library")

patched_wheel(
    name = "native",
    src = "@native",
    fix_commit = "1111",
    local_version = "p1",
    patches = ["answer.patch"],
    set_runpath = "` + runpath + `",
)

patched_wheel(name = "chained", src = ":native", rename = "chained")

wheel_library(name = "native_library", wheel = ":native")

wheel_library(name = "chained_library", wheel = ":chained", deps = [":native_library"])

wheel_test(name = "native_test", wheel = ":native")

patched_sdist(name = "sdist", src = "native-1.0.tar.gz", patches = ["answer.patch"])

wheel_index(name = "index", wheels = [":native"])

platform(name = "arm", constraint_values = ["@platforms//os:linux", "@platforms//cpu:aarch64"])
`

	// allMnemonics lists the mnemonics of a build of //..., sorted.
	allMnemonics = "SdistRewrite WheelCheck WheelCheck WheelIndex WheelProvenance WheelProvenance WheelRewrite WheelRewrite WheelUnpack WheelUnpack"
)

// servePins serves a wheel for each Linux architecture, and returns the lines of MODULE.bazel that pin them.
func servePins(t *testing.T) string {
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	pin := func(architecture string, machine elf.Machine) string {
		path, err := wheeltest.Wheel{
			Filename: "native-1.0-cp312-abi3-manylinux_2_28_" + architecture + ".whl",
			Files: map[string]string{
				"native/__init__.py": "ANSWER = 41\n",
				"native/_core.so":    string(elftest.Library{Machine: machine, Needed: []string{"libvendor.so.1"}}.Bytes()),
			},
		}.Write(dir)
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf("%q: %q", server.URL+"/"+filepath.Base(path), harness.HashFile(t, path))
	}
	return fmt.Sprintf(`pins = use_extension("@rules_rewheel//rules:extensions.bzl", "pins")
pins.wheel(name = "native", urls = {%s, %s})
use_repo(pins, "native")
`, pin("x86_64", elf.EM_X86_64), pin("aarch64", elf.EM_AARCH64))
}

// project is one user's checkout, with its own output base and the .bazelrc of examples/remote-cache.
type project struct{ *harness.Bazel }

func newProject(t *testing.T, bazel, pins string, env ...string) project {
	p := project{harness.NewModule(t, bazel, pins)}
	// Debian's rules_python loads on no Bazel that BuildBox supports, and unpacking needs only this stub.
	rulesPython := t.TempDir()
	harness.WriteFiles(t, rulesPython, map[string]string{
		"MODULE.bazel":       `module(name = "rules_python")`,
		"python/BUILD.bazel": `toolchain_type(name = "toolchain_type", visibility = ["//visibility:public"])`,
		"python/py_info.bzl": `def _defaults(transitive_sources, imports = depset(), uses_shared_libraries = False):
    return dict(transitive_sources = transitive_sources, imports = imports, uses_shared_libraries = uses_shared_libraries)

PyInfo, _ = provider(init = _defaults)`,
	})
	p.Flags, p.Env = []string{"--disk_cache=", "--override_module=rules_python=" + rulesPython}, env
	p.WriteFiles(t, map[string]string{
		".bazelrc":          harness.ReadFile(t, filepath.Join(harness.FindRoot(t), "examples", "remote-cache", ".bazelrc")),
		"BUILD.bazel":       buildFile,
		"native-1.0.tar.gz": string(sdisttest.Pack(sdisttest.NewMembers("native-1.0", map[string]string{"native/__init__.py": "ANSWER = 41\n"}))),
		"answer.patch":      "--- a/native/__init__.py\n+++ b/native/__init__.py\n@@ -1 +1 @@\n-ANSWER = 41\n+ANSWER = 42\n",
	})
	return p
}

// spawn is an entry of Bazel's execution log: a command that ran, or was found in a cache.
type spawn struct {
	Mnemonic, Runner string
	Digest           struct{ Hash string }
	Inputs           []loggedFile
	ActualOutputs    []loggedFile
}

type loggedFile struct {
	Path   string
	IsTool bool
	Digest struct{ Hash string }
}

type spawns []spawn

// buildWithLog runs bazel build, and returns its execution log.
func (p project) buildWithLog(t *testing.T, args ...string) (all spawns) {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log.json")
	p.Run(t, "build", append(args, "--execution_log_json_file="+log)...)
	for decoder := json.NewDecoder(strings.NewReader(harness.ReadFile(t, log))); decoder.More(); {
		var s spawn
		if err := decoder.Decode(&s); err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

// joinField joins one field of each spawn, sorted.
func (all spawns) joinField(field func(spawn) string) string {
	var values []string
	for _, s := range all {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

func (all spawns) mnemonics() string {
	return all.joinField(func(s spawn) string { return s.Mnemonic })
}

func (all spawns) keys() string { return all.joinField(func(s spawn) string { return s.Digest.Hash }) }

func (all spawns) filterByRunner(runner string) spawns {
	return slices.DeleteFunc(slices.Clone(all), func(s spawn) bool { return s.Runner != runner })
}

// executed excludes cache hits.
func (all spawns) executed() spawns {
	return slices.DeleteFunc(slices.Clone(all), func(s spawn) bool { return s.Runner == cacheHit })
}

// outputs returns the hash of every output, by its path below bazel-bin.
func (all spawns) outputs() map[string]string {
	hashes := map[string]string{}
	for _, s := range all {
		for _, output := range s.ActualOutputs {
			_, path, _ := strings.Cut(output.Path, "/bin/")
			hashes[path] = output.Digest.Hash
		}
	}
	return hashes
}

// wheels is outputs, for wheels only.
func (all spawns) wheels() map[string]string {
	hashes := all.outputs()
	maps.DeleteFunc(hashes, func(path, _ string) bool { return !strings.HasSuffix(path, ".whl") })
	return hashes
}
