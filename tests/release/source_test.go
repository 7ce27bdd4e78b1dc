//go:build integration

package release_test

import (
	"fmt"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

const encoderModule = "github.com/klauspost/compress"

// TestGitOverride builds the tool for a Go project that has an older SDK, and an encoder that does not compile.
func TestGitOverride(t *testing.T) {
	t.Parallel()
	repository := snapshotCheckout(t)
	c := newConsumer(t, "", fmt.Sprintf(`bazel_dep(name = "rules_rewheel")
git_override(module_name = "rules_rewheel", remote = %q, commit = %q)

bazel_dep(name = "rules_go", version = "0.66.0")
go_sdk = use_extension("@rules_go//go:extensions.bzl", "go_sdk")
go_sdk.download(name = "consumer_sdk", version = "1.24.13")

bazel_dep(name = "gazelle", version = "0.51.3")  # the version that rules_go requires
go_deps = use_extension("@gazelle//:extensions.bzl", "go_deps")
go_deps.from_file(go_mod = "//:go.mod")
use_repo(go_deps, "com_github_klauspost_compress")`,
		"file://"+repository.Dir, repository.RunGit(t, "rev-parse", "HEAD")))
	// With the checkout's flags, the standard library is in the disk cache.
	c.Flags = []string{"--@rules_go//go/config:gc_goopts=-dwarf=false", "--experimental_output_paths=strip"}
	c.WriteFiles(t, map[string]string{
		"go.mod":                   fmt.Sprintf("module consumer\n\ngo 1.24.13\n\nrequire %s v1.99.0\n\nreplace %[1]s => ./encoder\n", encoderModule),
		"go.sum":                   "",
		"encoder/go.mod":           "module " + encoderModule + "\n",
		"encoder/flate/deflate.go": "package flate\n",
	})
	c.expectCorrectWheels(t)

	// The offline set-up substitutes the installed Go for every SDK, so the build alone would not show which one ran.
	actions := c.Run(t, "aquery", "--noinclude_artifacts", `mnemonic("GoCompilePkg|GoLink", deps(//:greeter))`)
	harness.ExpectText(t, actions, "rules_rewheel__download", "go_modules+com_github_klauspost_compress")
	for _, name := range []string{"consumer_sdk", "go_deps"} {
		harness.ExpectEqual(t, "an action uses "+name, strings.Contains(actions, name), false)
	}
}
