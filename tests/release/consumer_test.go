//go:build integration

package release_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	nativeWheel = "native-1.0-cp312-abi3-manylinux_2_28_x86_64.whl"
	runpath     = "/opt/vendor/lib64"
	answerPatch = "--- a/native/__init__.py\n+++ b/native/__init__.py\n@@ -1 +1 @@\n-ANSWER = 41\n+ANSWER = 42\n"
)

// generatePayload returns bytes that compress about as well as machine code.
func generatePayload(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 0, size)
	for len(data) < size {
		data = append(data, byte(random.IntN(256)), byte(random.IntN(16)))
		from := len(data) - 1 - random.IntN(min(len(data), 20000))
		data = append(data, data[from:min(from+random.IntN(16), len(data))]...)
	}
	return data
}

func buildNativeWheel(librarySize int) []byte {
	return wheeltest.Wheel{Filename: nativeWheel, Files: map[string]string{
		"native/__init__.py": "ANSWER = 41\n",
		"native/_core.so":    string(elftest.Library{Needed: []string{"libvendor.so.1"}, Payload: generatePayload(librarySize)}.Bytes()),
	}}.Bytes()
}

// consumer is examples/smoke, which also depends on a module that has a pin and recipes of its own.
type consumer struct {
	*harness.Bazel
	team string
}

// newConsumer makes a consumer that gets rules_rewheel through override, some lines of MODULE.bazel.
func newConsumer(t *testing.T, bazel, override string) consumer {
	c := consumer{Bazel: harness.OpenModule(t, t.TempDir(), bazel), team: t.TempDir()}
	server := httptest.NewServer(http.FileServer(http.Dir(c.team)))
	t.Cleanup(server.Close)

	upstream := buildNativeWheel(100 << 10)
	harness.WriteFiles(t, c.team, map[string]string{
		nativeWheel:    string(upstream),
		"answer.patch": answerPatch,
		"MODULE.bazel": fmt.Sprintf(`module(name = "team_wheels")
bazel_dep(name = "rules_rewheel", repo_name = "rewheel")
pins = use_extension("@rewheel//rules:extensions.bzl", "pins")
pins.wheel(name = "native", urls = {"%s/%s": "%x"})
use_repo(pins, "native")
`, server.URL, nativeWheel, sha256.Sum256(upstream)),
		"BUILD.bazel": fmt.Sprintf(`load("@rewheel//rules:defs.bzl", "patched_wheel")
[
    patched_wheel(
        name = compression,
        src = "@native//:%s",
        compression = compression,
        local_version = "team",
        patches = ["answer.patch"],
        set_runpath = %q,
    )
    for compression in ["keep", "stored"]
]
`, nativeWheel, runpath),
	})

	smoke := filepath.Join(harness.FindRoot(t), "examples", "smoke")
	for _, name := range []string{"BUILD.bazel", "greet_everyone.patch", smokeWheel} {
		c.WriteFiles(t, map[string]string{name: harness.ReadFile(t, filepath.Join(smoke, name))})
	}
	c.WriteFiles(t, map[string]string{"MODULE.bazel": fmt.Sprintf(`bazel_dep(name = "platforms", version = "0.0.10")
bazel_dep(name = "team_wheels")
local_path_override(module_name = "team_wheels", path = %q)
%s
`, c.team, override)})
	return c
}

// expectCorrectWheels builds the wheels of both modules. That of examples/smoke pins its own hash.
func (c consumer) expectCorrectWheels(t *testing.T) {
	t.Helper()
	greeter, err := wheeltest.ReadValidated(c.Build(t, "//...")[0])
	if err != nil {
		t.Fatal(err)
	}
	harness.ExpectText(t, greeter.Files["greeter/__init__.py"], `"everyone"`)
	c.expectTeamWheel(t, "keep")
}

func (c consumer) expectTeamWheel(t *testing.T, compression string) {
	t.Helper()
	expected := harness.Apply(t, filepath.Join(c.team, nativeWheel), "--compression="+compression,
		"--local-version=team", "--patch="+filepath.Join(c.team, "answer.patch"), "--set-runpath="+runpath)
	harness.ExpectEqual(t, "the other module's wheel", harness.HashFile(t, c.Build(t, "@team_wheels//:"+compression)[0]), harness.HashFile(t, expected))
}

const smokeWheel = "greeter-1.0-py3-none-any.whl"

func TestSmokeWheelMatchesItsDescription(t *testing.T) {
	generated := filepath.Join(t.TempDir(), smokeWheel)
	harness.Command{Dir: harness.FindRoot(t)}.Run(t, "go", "run", "./tools/testutil/mkwheel", "testdata/wheels/greeter.toml", generated)
	harness.ExpectEqual(t, "examples/smoke/"+smokeWheel, harness.HashFile(t, filepath.Join(harness.FindRoot(t), "examples", "smoke", smokeWheel)), harness.HashFile(t, generated))
}

// snapshotCheckout commits the checkout, as it is now, to a new repository.
func snapshotCheckout(t *testing.T) harness.Repository {
	repository, root := harness.NewRepository(t), harness.FindRoot(t)
	listing := harness.Command{Dir: root}.Run(t, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		info, err := os.Stat(filepath.Join(root, name))
		if err != nil {
			continue // Deleted, but not yet committed.
		}
		harness.WriteFiles(t, repository.Dir, map[string]string{name: harness.ReadFile(t, filepath.Join(root, name))})
		if err := os.Chmod(filepath.Join(repository.Dir, name), info.Mode()&0o700); err != nil {
			t.Fatal(err)
		}
	}
	repository.RunGit(t, "add", "--all", "--force")
	repository.Commit(t, nil)
	return repository
}
