//go:build integration

package oddwheels_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

// testPinValuesAreEscaped checks that pin values are not interpreted as code in a generated BUILD file or as git options.
func testPinValuesAreEscaped(t *testing.T, b *harness.Bazel) {
	const optionLike, code = "--help", `'+fail('injected')+'"+fail("injected")+"\"""{name}` + "\n"
	upstream, err := wheeltest.Wheel{Filename: "demo-1.0-py3-none-any.whl", Files: map[string]string{optionLike: "old"}}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, upstream) }))
	defer server.Close()
	url := server.URL + "/'+fail('injected')+'/" + filepath.Base(upstream)

	repository := harness.NewRepository(t)
	commit := repository.Commit(t, map[string]string{optionLike: "new"})
	pinned := fmt.Sprintf("commit = %q, files = {%q: %q}", commit, optionLike, harness.HashFile(t, filepath.Join(repository.Dir, optionLike)))
	marker := filepath.Join(t.TempDir(), "marker")

	b.WriteFiles(t, map[string]string{
		"MODULE.bazel": harness.ReadFile(t, filepath.Join(b.Dir, "MODULE.bazel")) + strings.Join([]string{
			`pins = use_extension("@rules_rewheel//rules:extensions.bzl", "pins")`,
			fmt.Sprintf(`pins.wheel(name = "upstream", urls = {%q: %q})`, url, harness.HashFile(t, upstream)),
			fmt.Sprintf(`pins.source(name = "code", %s, path = %q, remote = %q)`, pinned, repository.Dir, code),
			fmt.Sprintf(`pins.source(name = "option", %s, remote = %q)`, pinned, "--upload-pack=touch "+marker),
			`use_repo(pins, "code", "option", "upstream")`,
		}, "\n"),
		"pins/BUILD.bazel": loadRule + `[patched_wheel(name = name, src = "@upstream", source = "@" + name) for name in ("code", "option")]`,
	})
	outputs := b.Build(t, "//pins:code")
	built, err := wheeltest.ReadValidated(outputs[0])
	if err != nil {
		t.Fatal(err)
	}
	harness.ExpectEqual(t, "the member", built.Files[optionLike], "new")
	harness.ExpectText(t, harness.ReadFile(t, outputs[1]), fmt.Sprintf(`"upstream_url": %q`, server.URL))

	harness.ExpectText(t, b.RunExpectingFailure(t, "build", "//pins:option"), "git fetch failed")
	if _, err := os.Stat(marker); err == nil {
		t.Error("git parsed the remote as an option")
	}
}
