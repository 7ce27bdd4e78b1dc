//go:build integration

package bazel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const allOutputGroups = "--output_groups=wheel,provenance,statement,sbom,vex,osv_scanner"

// expectSameAsCommand compares a target's wheel and documents with all that rewheel apply writes for a TOML recipe.
func (m *module) expectSameAsCommand(t *testing.T, target, upstream, recipe string, flags ...string) builtWheel {
	t.Helper()
	pkg, _, _ := strings.Cut(strings.TrimPrefix(target, "//"), ":")
	m.WriteFiles(t, map[string]string{pkg + "/recipe.toml": recipe})
	wheelPath := harness.Apply(t, filepath.Join(m.Dir, upstream), "--attest", "--recipe="+filepath.Join(m.Dir, pkg, "recipe.toml"))
	expected, err := filepath.Glob(wheelPath + "*")
	if err != nil {
		t.Fatal(err)
	}
	outputs := m.Build(t, append(flags, target, allOutputGroups)...)
	harness.ExpectEqual(t, target+": number of files", len(outputs), len(expected))
	for _, path := range outputs {
		harness.ExpectEqual(t, target+": "+filepath.Base(path), harness.HashFile(t, path), harness.HashFile(t, filepath.Join(filepath.Dir(wheelPath), filepath.Base(path))))
	}
	return m.buildWheel(t, append(flags, target)...)
}

func makeVersionPatch(prefix string) string {
	return fmt.Sprintf("--- a/%sdemo/version.py\n+++ b/%[1]sdemo/version.py\n@@ -1 +1,2 @@\n __version__ = \"1.0\"\n+PATCHED = True\n", prefix)
}

func testPatchTables(t *testing.T, m *module) {
	m.declarePackage(t, "tables", `patched_wheel(
    name = "tables",
    src = "//:demo",
    local_version = "p1",
    patches = [
        {"file": "version.patch", "strip": 2, "exclude": ["demo/absent.py"], "fixes": ["CVE-2025-1234"]},
        select({"@platforms//os:windows": [], "//conditions:default": ["core.patch"]}),
    ],
    upstream_url = "https://example.com/`+demoWheel+`",
    tags = ["team"],
)
patched_wheel(name = "chained", src = ":tables.wheel", local_version = "p2")
patched_wheel(name = "inferred", src = "//:demo", patches = select({"//conditions:default": ["source.patch"]}))
patched_wheel(name = "explicit", src = "//:demo", patches = ["source.patch"], patch_strip = 1)`, map[string]string{
		"version.patch": makeVersionPatch("src/") + "--- a/src/demo/absent.py\n+++ b/src/demo/absent.py\n@@ -1 +1 @@\n-a\n+b\n",
		"source.patch":  makeVersionPatch("src/"),
		"core.patch":    makeCorePatch(42),
	})
	got := m.expectSameAsCommand(t, "//tables:tables", demoWheel, `local_version = "p1"
upstream_url = "https://example.com/`+demoWheel+`"
patches = [{file = "version.patch", strip = 2, exclude = ["demo/absent.py"], fixes = ["CVE-2025-1234"]}, "core.patch"]`)
	harness.ExpectEqual(t, core, got.Files[core], "ANSWER = 42\n")
	harness.ExpectText(t, got.provenance, "https://example.com/"+demoWheel)
	harness.ExpectText(t, harness.ReadFile(t, m.Build(t, "//tables:chained", "--output_groups=vex")[0]), "CVE-2025-1234", "1.0%2Bp1.p2")

	m.expectSameAsCommand(t, "//tables:inferred", demoWheel, `patches = ["source.patch"]`)
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//tables:explicit"), "src/demo/version.py")

	harness.ExpectEqual(t, "tagged run targets", m.Run(t, "query", `attr(tags, "manual, team", kind(wheel_command, //tables:all))`),
		"//tables:tables.commit\n//tables:tables.diff\n//tables:tables.edit\n//tables:tables.sign\n")
}

const (
	linuxWheel = "demo-1.0-cp312-cp312-manylinux_2_28_x86_64.whl"
	macosWheel = "demo-1.0-cp312-cp312-macosx_11_0_arm64.whl"
)

func testWhenSections(t *testing.T, m *module) {
	m.declarePackage(t, "when", `[patched_wheel(
    name = name,
    src = src,
    local_version = "all",
    patches = [{"file": "version.patch", "strip": 2}],
    add = {"demo/all.txt": "notes.txt"},
    when = [
        {"platform": "*linux*", "python": "3.12", "local_version": "linux", "add": {"demo/linux.txt": "notes.txt"}, "fix_commit": "abc123"},
        {"platform": "macosx*", "replace": {"demo/unused.py": select({"//conditions:default": [":notes.txt"]})}, "build_tag": "1"},
        {"upstream_version": ">=2", "patches": ["missing.patch"]},
        {"upstream_version": "<2", "patches": [{"file": "core.patch", "fixes": ["CVE-2025-1234"]}]},
    ],
) for name, src in [("linux", "`+linuxWheel+`"), ("macos", "`+macosWheel+`")]]`, map[string]string{
		linuxWheel: string(newDemoWheel(linuxWheel).Bytes()), macosWheel: string(newDemoWheel(macosWheel).Bytes()),
		"version.patch": makeVersionPatch("src/"), "core.patch": makeCorePatch(42), "notes.txt": "# Notes\n",
	})
	const recipe = `local_version = "all"
patches = [{file = "version.patch", strip = 2}]
add = {"demo/all.txt" = "notes.txt"}
when = [
    {platform = "*linux*", python = "3.12", local_version = "linux", add = {"demo/linux.txt" = "notes.txt"}, fix_commit = "abc123"},
    {platform = "macosx*", replace = {"demo/unused.py" = "notes.txt"}, build_tag = "1"},
    {upstream_version = ">=2", patches = ["missing.patch"]},
    {upstream_version = "<2", patches = [{file = "core.patch", fixes = ["CVE-2025-1234"]}]},
]`
	harness.ExpectText(t, m.expectSameAsCommand(t, "//when:linux", "when/"+linuxWheel, recipe).Filename, "1.0+linux-cp312")
	harness.ExpectText(t, m.expectSameAsCommand(t, "//when:macos", "when/"+macosWheel, recipe).Filename, "1.0+all-1-cp312")

	m.Run(t, "run", "//when:linux.edit")
	harness.ExpectText(t, harness.ReadFile(t, filepath.Join(m.Dir, "when/linux.edit/demo/version.py")), "PATCHED")
	m.WriteFiles(t, map[string]string{"when/linux.edit/" + core: "ANSWER = 43\n"})
	m.Run(t, "run", "//when:linux.commit")
	harness.ExpectText(t, harness.ReadFile(t, filepath.Join(m.Dir, "when/core.patch")), "-"+oldCore+"+ANSWER = 43\n")
	harness.ExpectEqual(t, core, m.buildWheel(t, "//when:linux").Files[core], "ANSWER = 43\n")
}

func testBundle(t *testing.T, m *module) {
	upstream := wheeltest.Wheel{Filename: linuxWheel, Files: map[string]string{
		"demo/_core.so": string(elftest.Library{Needed: []string{"libone.so", "libtwo.so.2"}}.Bytes()),
	}}
	m.declarePackage(t, "bundle", `filegroup(name = "one", srcs = ["libone.a", "libone.so"])
filegroup(name = "two", srcs = ["libtwo.so.2.1", "libtwo.so.debug"])
patched_wheel(name = "bundle", src = "`+linuxWheel+`", bundle = [":one"], when = [{"platform": "*linux*", "bundle": [":two"]}])`, map[string]string{
		linuxWheel: string(upstream.Bytes()), "libone.a": "!<arch>\n", "libtwo.so.debug": "",
		"libone.so":     string(elftest.Library{Soname: "libone.so"}.Bytes()),
		"libtwo.so.2.1": string(elftest.Library{Soname: "libtwo.so.2"}.Bytes()),
	})
	got := m.expectSameAsCommand(t, "//bundle:bundle", "bundle/"+linuxWheel, `bundle = ["libone.so", "libtwo.so.2.1"]`)
	var libraryCount int
	for member := range got.Files {
		if strings.HasPrefix(filepath.Base(member), "lib") {
			libraryCount++
		}
	}
	harness.ExpectEqual(t, "number of bundled libraries", libraryCount, 2)
}

func testIndexOfAllPlatforms(t *testing.T, m *module) {
	const muslWheel = "demo-1.0-cp313-cp313-musllinux_1_2_x86_64.whl"
	m.setPins(t, `pins.wheel(name = "multi", urls = {`+m.publishWheel(linuxWheel)+m.publishWheel(macosWheel)+m.publishWheel(muslWheel)+`})
use_repo(pins, "multi")
`)
	m.declarePackage(t, "index", `load("@multi//:wheels.bzl", "WHEELS")
load("@rules_rewheel//rules:defs.bzl", "patched_wheels", "wheel_index")
patched_wheels(name = "each", srcs = WHEELS, local_version = "p1", when = [{"platform": "*linux*", "repins": ["numpy>=2"], "fixes": ["CVE-2025-1234"]}])
wheel_index(name = "by_file", wheels = [":each"])
patched_wheel(name = "selected", src = "@multi//:cp312", local_version = select({"@platforms//os:macos": "mac", "//conditions:default": "other"}))
patched_wheel(name = "pure", src = "//:demo", local_version = "pure")
wheel_index(name = "by_platform", wheels = [":selected", ":pure"], platforms = ["//:linux_x86_64", "//:macos_arm64"])`, nil)

	expectFiles := func(target string, hasFixesByWheel map[string]bool) {
		dir := filepath.Join(m.Build(t, target)[0], "simple", "demo")
		page := harness.ReadFile(t, filepath.Join(dir, "index.html"))
		harness.ExpectEqual(t, target+": number of links", strings.Count(page, "<a "), len(hasFixesByWheel))
		for wheel, hasFixes := range hasFixesByWheel {
			for suffix, expected := range map[string]bool{
				"": true, ".provenance.json": true, ".intoto.json": true, ".cdx.json": true, ".openvex.json": hasFixes, ".osv-scanner.toml": hasFixes,
			} {
				_, err := os.Stat(filepath.Join(dir, wheel+suffix))
				harness.ExpectEqual(t, target+" has "+wheel+suffix, err == nil, expected)
			}
		}
	}
	addLabel := func(wheel, label string) string { return strings.Replace(wheel, "1.0", "1.0+"+label, 1) }
	expectFiles("//index:by_file", map[string]bool{addLabel(linuxWheel, "p1"): true, addLabel(muslWheel, "p1"): true, addLabel(macosWheel, "p1"): false})
	expectFiles("//index:by_platform", map[string]bool{addLabel(linuxWheel, "other"): false, addLabel(macosWheel, "mac"): false, addLabel(demoWheel, "pure"): false})
}
