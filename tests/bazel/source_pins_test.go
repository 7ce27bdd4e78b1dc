//go:build integration

package bazel_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

const (
	fixedCore = "ANSWER = 42\n"
	// Neither the name nor the contents would survive being treated as a label or as text.
	binary         = "demo/é [1].bin"
	binaryContents = "\x00\xff\xfe\r\n\xc3"
)

// sourceTree is a repository in which one commit fixes the demo wheel.
type sourceTree struct {
	harness.Repository
	base, fix string
}

func newSourceTree(t *testing.T) sourceTree {
	s := sourceTree{Repository: harness.NewRepository(t)}
	s.base = s.Commit(t, map[string]string{"src/" + core: oldCore, "src/BUILD.bazel": "not Starlark", ".gitattributes": "*.py ident\n"})
	s.fix = s.Commit(t, map[string]string{"src/" + core: fixedCore, "src/" + binary: binaryContents})
	return s
}

func (s sourceTree) formatPin(name, attributes string) string {
	return fmt.Sprintf(`pins.source(name = %q, commit = %q, base_commit = %q, strip_prefix = "src", files = {%q: %q, %q: %q}, %s)
use_repo(pins, %[1]q)
`, name, s.fix, s.base, "src/"+core, hashString(fixedCore), "src/"+binary, hashString(binaryContents), attributes)
}

func (m *module) declareSourced(t *testing.T, names ...string) {
	upstream := newDemoWheel(demoWheel)
	upstream.Files[binary] = ""
	m.declarePackage(t, "sourced", fmt.Sprintf(`[patched_wheel(name = name, src = %q, source = "@" + name) for name in %q.split(" ")]`,
		demoWheel, strings.Join(names, " ")), map[string]string{demoWheel: string(upstream.Bytes())})
}

func (s sourceTree) expectFixed(t *testing.T, got builtWheel) {
	t.Helper()
	harness.ExpectEqual(t, core, got.Files[core], fixedCore)
	harness.ExpectEqual(t, binary, got.Files[binary], binaryContents)
	harness.ExpectText(t, got.provenance, `"base_commit": "`+s.base, `"fix_commit": "`+s.fix)
}

// setConflictingGitEnv sets variables that would redirect git to another repository, until t ends.
func (m *module) setConflictingGitEnv(t *testing.T) {
	other := harness.NewRepository(t).Dir
	m.Env = []string{"GIT_DIR=" + other + "/.git", "GIT_INDEX_FILE=" + other + "/index", "GIT_OBJECT_DIRECTORY=" + other, "GIT_GLOB_PATHSPECS=1"}
	t.Cleanup(func() { m.Env = nil })
}

func testFetchedSources(t *testing.T, m *module) {
	s := newSourceTree(t)
	archive := filepath.Join(t.TempDir(), "source.tar.gz")
	s.RunGit(t, "archive", "--prefix=demo-1.1/", "--output="+archive, "HEAD")
	archiveHash := m.serveFile("/source.tar.gz", []byte(harness.ReadFile(t, archive)))
	s.Commit(t, map[string]string{"src/" + core: "later\n"})
	wrongBase, absent := s, s
	wrongBase.base, absent.fix = s.fix, strings.Repeat("1", 40)
	remote := fmt.Sprintf("remote = %q", "file://"+s.Dir)

	m.setConflictingGitEnv(t)
	m.setPins(t, s.formatPin("git", remote)+wrongBase.formatPin("wrong_base", remote)+absent.formatPin("absent", remote)+
		s.formatPin("archive", fmt.Sprintf(`urls = [%q], sha256 = %q, archive_prefix = "demo-1.1"`, m.url+"/source.tar.gz", archiveHash)))
	m.declareSourced(t, "git", "archive", "wrong_base", "absent")
	s.expectFixed(t, m.buildWheel(t, "//sourced:git"))
	s.expectFixed(t, m.buildWheel(t, "//sourced:archive"))
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "--keep_going", "//sourced:wrong_base", "//sourced:absent"),
		"HEAD's parent is "+s.base, "its remote has no commit "+absent.fix)
}

func testLocalSources(t *testing.T, m *module) {
	s := newSourceTree(t)
	manifest := fmt.Sprintf(`manifest = "identity.json", manifest_contents = {"commit": %q}`, s.fix)
	m.setConflictingGitEnv(t)
	m.setPins(t, s.formatPin("named", manifest)+s.formatPin("export", manifest+`, path = "export"`))
	m.declareSourced(t, "named", "export")
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//sourced:named"), "--repo_env=REWHEEL_SOURCE_NAMED=")

	// Each change must be detected without bazel clean between the builds.
	named := []string{"//sourced:named", "--repo_env=REWHEEL_SOURCE_NAMED=" + s.Dir}
	s.expectFixed(t, m.buildWheel(t, named...))
	harness.WriteFiles(t, s.Dir, map[string]string{"src/" + core: "edited\n"})
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", named...), ", got "+hashString("edited\n"))
	s.RunGit(t, "add", "--all")
	harness.WriteFiles(t, s.Dir, map[string]string{"src/" + core: fixedCore})
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", named...), "has staged changes")
	s.RunGit(t, "add", "--all")
	s.expectFixed(t, m.buildWheel(t, named...))
	s.RunGit(t, "update-ref", "refs/heads/main", s.base)
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", named...), "HEAD is "+s.base)

	export := filepath.Join(m.Dir, "export")
	harness.WriteFiles(t, export, map[string]string{"real/" + core: fixedCore, "real/" + binary: binaryContents})
	if err := os.Symlink("real", filepath.Join(export, "src")); err != nil {
		t.Fatal(err)
	}
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//sourced:export"), "is a symlink or lies behind one")
	if err := errors.Join(os.Remove(filepath.Join(export, "src")), os.Rename(filepath.Join(export, "real"), filepath.Join(export, "src"))); err != nil {
		t.Fatal(err)
	}
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//sourced:export"), "identity.json is missing")
	harness.WriteFiles(t, export, map[string]string{"identity.json": `{"commit": "` + s.fix + `"}`})
	s.expectFixed(t, m.buildWheel(t, "//sourced:export"))
}
