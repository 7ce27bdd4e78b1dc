//go:build integration

package bazel_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

func testSameAsCommandLine(t *testing.T, m *module) {
	m.declarePackage(t, "same", `patched_wheel(
    name = "same",
    src = "//:demo",
    patches = ["fix.patch"],
    patch_strip = 0,
    remove = ["demo/unused.*"],
    replace = {"demo/version.py": "version.py"},
    add = {"demo/E=8,N=1 100%s é.json": "E=8.json", "demo/tool": "version.py"},
    executables = ["demo/tool"],
    expect_before = {"demo/core.py": "SHA256:`+strings.ToUpper(hashString(oldCore))+`"},
    rename = "Acme.Demo",
    version = "{release}",
    local_version = "py{python.0}{python.1}",
    version_files = ["demo/version.py"],
    build_tag = "1",
    python_tag = "py3.py2",
    drop_requires = ["six"],
    repins = ["numpy>=2"],
    requires = ['colorama; os_name == "nt"'],
    headers = {"Summary": "It's \"quoted\": $HOME \\ é"},
    variables = {"python": {"pattern": r'\d+\.\d+(:"\\)?'}, "release": {"default": "2.0-RC1"}},
    profile = {"python": "3.12"},
    embed_sbom = True,
    fix_commit = "abc123",
    provenance_keys = {"review": {"ticket": 7, "note": "two\nlines", "by": None}},
)`, map[string]string{
		"fix.patch":  strings.NewReplacer(" a/", " ", " b/", " ").Replace(makeCorePatch(42)),
		"version.py": "# Replaced\n__version__ = \"1.0\"\n",
		"E=8.json":   "{}",
	})
	got := m.buildWheel(t, "//same")
	harness.ExpectEqual(t, "file name", got.Filename, "acme_demo-2.0rc1+py312-1-py2.py3-none-any.whl")

	out := t.TempDir()
	// --add cannot take a file whose name contains "=".
	harness.WriteFiles(t, m.Dir, map[string]string{"same/add.toml": `add = {"demo/E=8,N=1 100%s é.json" = "E=8.json"}`})
	harness.Command{Dir: filepath.Join(m.Dir, "same")}.Run(t, harness.BuildRewheel(t), "apply", "../"+demoWheel, "--output-dir="+out, "--attest",
		"--patch=fix.patch", "--patch-strip=0", "--remove=demo/unused.*", "--replace=demo/version.py=version.py",
		"--recipe=add.toml", "--add=demo/tool=version.py", "--executable=demo/tool",
		"--expect-before=demo/core.py="+hashString(oldCore), "--rename=Acme.Demo", "--version=2.0-RC1", "--local-version=py312",
		"--version-file=demo/version.py", "--build-tag=1", "--python-tag=py3.py2", "--drop-require=six", "--repin=numpy>=2",
		`--require=colorama; os_name == "nt"`, `--header=Summary=It's "quoted": $HOME \ é`, "--embed-sbom", "--fix-commit=abc123",
		"--variable=python=", "--profile=python=3.12", `--provenance-key=review={"ticket": 7, "note": "two\nlines", "by": null}`)
	expected := filepath.Join(out, got.Filename)
	harness.ExpectEqual(t, "wheel", harness.HashFile(t, got.path), harness.HashFile(t, expected))

	m.Build(t, "//same", "--output_groups=metadata,sbom,statement")
	harness.ExpectEqual(t, "METADATA", harness.ReadFile(t, got.path+".metadata"), got.Files["acme_demo-2.0rc1+py312.dist-info/METADATA"])
	for _, suffix := range []string{".provenance.json", ".intoto.json", ".cdx.json"} {
		harness.ExpectEqual(t, suffix, harness.ReadFile(t, got.path+suffix), harness.ReadFile(t, expected+suffix))
	}
}

// listExecutedActions builds targets, and returns the sorted mnemonics of the commands that ran.
func (m *module) listExecutedActions(t *testing.T, args ...string) string {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log.json")
	m.Run(t, "build", append(args, "--execution_log_json_file="+log)...)
	var mnemonics []string
	for line := range strings.Lines(harness.ReadFile(t, log)) {
		if mnemonic, found := strings.CutPrefix(strings.TrimSpace(line), `"mnemonic": `); found {
			mnemonics = append(mnemonics, strings.Trim(mnemonic, `",`))
		}
	}
	slices.Sort(mnemonics)
	return strings.Join(mnemonics, " ")
}

func testIncrementalRebuilds(t *testing.T, m *module) {
	declareTargets := func(answer int, fixCommit string) {
		m.declarePackage(t, "reruns", `filegroup(name = "upstream", srcs = ["`+demoWheel+`"])
patched_wheel(name = "patched", src = ":upstream", patches = ["fix.patch"], fix_commit = "`+fixCommit+`")
wheel_variants(
    name = "variants",
    src = ":upstream",
    local_version = "{label}",
    variables = {"label": {}},
    profiles = {"a": {"label": "a"}, "b": {"label": "b"}},
)`, map[string]string{"fix.patch": makeCorePatch(answer), demoWheel: string(newDemoWheel(demoWheel).Bytes())})
	}
	declareTargets(42, "1111")
	harness.ExpectEqual(t, "three recipes", m.listExecutedActions(t, "//reruns:all"),
		"WheelCheck WheelProvenance WheelProvenance WheelProvenance WheelRewrite WheelRewrite WheelRewrite")
	declareTargets(43, "1111")
	harness.ExpectEqual(t, "a patch edit", m.listExecutedActions(t, "//reruns:all"), "WheelProvenance WheelRewrite")
	declareTargets(43, "2222")
	harness.ExpectEqual(t, "a new commit id", m.listExecutedActions(t, "//reruns:all"), "WheelProvenance")
}

func testActionKeys(t *testing.T, m *module) {
	m.declarePackage(t, "keys", `patched_wheel(name = "keys", src = "//:demo", local_version = "p1")`, nil)
	type action struct {
		Mnemonic             string
		Arguments            []string
		EnvironmentVariables []struct{ Key string }
	}
	query := func(flags ...string) []action {
		args := append([]string{`mnemonic("Wheel.*", deps(//keys))`, "--output=jsonproto", "--action_env=HOME"}, flags...)
		actions := decodeJSON[struct{ Actions []action }](t, m.Run(t, "aquery", args...)).Actions
		harness.ExpectEqual(t, "number of actions", len(actions), 3)
		return actions
	}
	containsConfiguration := func(a action) bool { return strings.Contains(strings.Join(a.Arguments, " "), "fastbuild") }
	for _, a := range query("--experimental_output_paths=strip") {
		command := strings.Join(a.Arguments, " ")
		if len(a.EnvironmentVariables) > 0 || strings.Contains(command, os.TempDir()) || containsConfiguration(a) {
			t.Errorf("%s depends on the host or the configuration: %v %s", a.Mnemonic, a.EnvironmentVariables, command)
		}
	}
	if !slices.ContainsFunc(query(), containsConfiguration) {
		t.Error("no path contains the configuration even without path mapping, so the previous assertion is vacuous")
	}
}

func testChaining(t *testing.T, m *module) {
	m.declarePackage(t, "chain", `patched_wheel(name = "first", src = "//:demo", patches = ["first.patch"], local_version = "a")
patched_wheel(name = "second", src = ":first", local_version = "b")
patched_wheel(name = "third", src = ":second.wheel", local_version = "c")`, map[string]string{"first.patch": makeCorePatch(42)})
	got := m.buildWheel(t, "//chain:third")
	harness.ExpectEqual(t, "file name", got.Filename, "demo-1.0+a.b.c-py3-none-any.whl")
	harness.ExpectEqual(t, core, got.Files[core], "ANSWER = 42\n")
	harness.ExpectText(t, got.provenance, demoWheel, "first.patch", "demo-1.0+a-py3-none-any.whl")
}

func testBuildFlags(t *testing.T, m *module) {
	m.declarePackage(t, "flags", `string_flag(name = "cuda", build_setting_default = "")
string_flag(name = "tag", build_setting_default = "")
bool_flag(name = "sbom", build_setting_default = False)
patched_wheel(
    name = "flags",
    src = "//:demo",
    python_tag = "py312",
    local_version = "cu{cuda.0}{cuda.1}",
    requires = ["cuda-runtime=={cuda}"],
    variables = {"cuda": {"default": "12.1", "pattern": "[0-9]+[.][0-9]+"}},
    from_flags = {"embed_sbom": ":sbom", "python_tag": ":tag"},
    profile_flags = {"cuda": ":cuda"},
)`, nil)
	plain := m.buildWheel(t, "//flags")
	harness.ExpectEqual(t, "no flags", plain.Filename, "demo-1.0-py312-none-any.whl")
	harness.ExpectText(t, plain.Files["demo-1.0.dist-info/METADATA"], "cuda-runtime==12.1\n")

	flagged := m.buildWheel(t, "//flags", "--//flags:cuda=13.0", "--//flags:tag=py313", "--//flags:sbom")
	harness.ExpectEqual(t, "flags", flagged.Filename, "demo-1.0+cu130-py313-none-any.whl")
	harness.ExpectText(t, flagged.Files["demo-1.0+cu130.dist-info/METADATA"], "cuda-runtime==13.0\n")
	harness.ExpectText(t, flagged.Files["demo-1.0+cu130.dist-info/RECORD"], "/sboms/")

	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "//flags", "--//flags:cuda=13.0.1"), `"13.0.1" does not match the pattern`)
}

func newWrongRecordWheel() wheeltest.Wheel {
	w := newDemoWheel("wrong-1.0-py3-none-any.whl")
	w.Files["wrong-1.0.dist-info/RECORD"] = core + "," + wheeltest.RecordHash("other") + ",12\n"
	return w
}

func testUnusualWheels(t *testing.T, m *module) {
	const unusualMember = "demo/a b,\"c\" é.json"
	odd := newDemoWheel("Odd.Name-1.0+cu121-py3-none-any.whl")
	odd.Files[unusualMember], odd.Files["demo/"], odd.Files["Odd.Name-1.0+cu121.data/scripts/run"] = "{}", "", "#!python\n"
	m.declarePackage(t, "odd", `genrule(name = "copy", srcs = ["odd.zip"], outs = ["Odd.Name-1.0%2Bcu121-py3-none-any.whl", "other.txt"], cmd = "tee $(OUTS) <$< >/dev/null")
patched_wheel(
    name = "odd",
    src = "Odd.Name-1.0%2Bcu121-py3-none-any.whl",
    local_version = "p1",
    patches = ["windows.patch"],
    expect_after = {'`+unusualMember+`': "`+hashString("{}")+`"},
)
patched_wheel(name = "repaired", src = "wrong-1.0-py3-none-any.whl", repair_record = True)`, map[string]string{
		"odd.zip":                      string(odd.Bytes()),
		"windows.patch":                "\ufeff" + strings.ReplaceAll(makeCorePatch(42), "\n", "\r\n"),
		newWrongRecordWheel().Filename: string(newWrongRecordWheel().Bytes()),
	})
	got := m.buildWheel(t, "//odd")
	harness.ExpectEqual(t, "file name", got.Filename, "odd_name-1.0+cu121.p1-py3-none-any.whl")
	harness.ExpectEqual(t, core, got.Files[core], "ANSWER = 42\n")
	harness.ExpectEqual(t, "script", got.Files["odd_name-1.0+cu121.p1.data/scripts/run"], "#!python\n")
	harness.ExpectText(t, m.buildWheel(t, "//odd:repaired").provenance, "record_repairs")
}

func testErrors(t *testing.T, m *module) {
	signed := newDemoWheel("signed-1.0-py3-none-any.whl")
	signed.Files["signed-1.0.dist-info/RECORD.jws"] = "{}"
	escaping := newDemoWheel("escaping-1.0-py3-none-any.whl")
	escaping.Files["../outside.py"] = ""
	errorsByAttributes := map[string]string{
		`src = "wrong-1.0-py3-none-any.whl"`:                                                   "repair",
		`src = "signed-1.0-py3-none-any.whl"`:                                                  "RECORD.jws",
		`src = "escaping-1.0-py3-none-any.whl"`:                                                "../outside.py",
		`src = "page-1.0-py3-none-any.whl"`:                                                    "HTML",
		`src = "stale.patch"`:                                                                  "must provide exactly one .whl file, but it provides stale.patch",
		`src = "//:demo", patches = ["stale.patch"]`:                                           "ANSWER = 40",
		`src = "//:demo", remove = ["demo/unusde.py"]`:                                         `did you mean "demo/unused.py"`,
		`src = "//:demo", local_version = "a/b"`:                                               `"a/b" is not a local version label`,
		`src = "//:demo", version = "{x}", variables = {"y": {}}`:                              "version uses {x}, but the variables are y",
		`src = "//:demo", elf_rules = [{"set_runpth": "/x"}]`:                                  "set_runpth",
		`src = "//:demo", variables = {"cuda": "12"}`:                                          "Expected: A dict such as",
		`src = "//:demo", headers = {"Summary": "a\nRequires-Dist: evil"}`:                     "line break",
		`src = "//:demo", from_flags = {"repair_record": ":flag"}`:                             "holds a string, but repair_record is a bool",
		`src = "//:demo", when = [{"platform": "win*", "pathces": []}]`:                        `when section 1: unknown key "pathces"`,
		`src = "//:demo", when = [{"platform": "*linxu*", "patches": ["stale.patch"]}]`:        "matches no known tag",
		`src = "//:demo", when = [{"upstream_version": "1.0"}]`:                                `when section 1: upstream_version: "1.0" is not a version specifier`,
		`src = "//:demo", when = json.encode([{"python": "py3", "patches": ["stale.patch"]}])`: "where Bazel cannot see it",
		`src = "//:demo", patches = [{"file": "stale.patch", "exclde": ["a"]}]`:                "exclde",
		`src = "//:demo", bundle = [":two"]`:                                                   "is named *.so or *.so.VERSION",
		`src = "//:demo", expect_output = "` + strings.Repeat("0", 64) + `"`:                   strings.Repeat("0", 64),
		`src = "//:demo", add = {"demo/a": ":two"}, local_version = "twofiles"`:                "has 2 files, expected one",
	}
	targets := `string_flag(name = "flag", build_setting_default = "")
filegroup(name = "two", srcs = ["stale.patch", "BUILD.bazel"])
wheel_variants(name = "duplicates", src = "//:demo", variables = {"x": {}}, profiles = {"a": {"x": "1"}, "b": {"x": "2"}})
`
	expected := []string{"are both " + demoWheel}
	for attributes, expectedError := range errorsByAttributes {
		targets += `patched_wheel(name = "` + hashString(attributes)[:8] + `", ` + attributes + ")\n"
		expected = append(expected, expectedError)
	}
	m.declarePackage(t, "invalid", targets, map[string]string{
		newWrongRecordWheel().Filename: string(newWrongRecordWheel().Bytes()),
		signed.Filename:                string(signed.Bytes()),
		escaping.Filename:              string(escaping.Bytes()),
		"page-1.0-py3-none-any.whl":    "<!DOCTYPE html><html>Not found</html>",
		"stale.patch":                  strings.ReplaceAll(makeCorePatch(42), "41", "40"),
	})
	harness.ExpectText(t, m.RunExpectingFailure(t, "build", "--keep_going", "//invalid:all"), expected...)
}

func testDiagnostics(t *testing.T, m *module) {
	m.declarePackage(t, "diagnostics", `patched_wheel(name = "contradiction", src = "//:demo", requires = ["numpy>=2"])
patched_wheel(name = "same_version", src = "//:demo", repins = ["numpy>=2"], fixes = ["CVE-2025-1234"], version = "1.0")
patched_wheel(name = "wrong_record", src = "wrong-1.0-py3-none-any.whl")
patched_wheel(name = "existing_member", src = "//:demo", add = {"demo/core.py": "BUILD.bazel"})
patched_wheel(name = "unset_variable", src = "//:demo", requires = ["cuda=={cuda}"], variables = {"cuda": {}})`,
		map[string]string{newWrongRecordWheel().Filename: string(newWrongRecordWheel().Bytes())})

	for target, attribute := range map[string]string{"contradiction": "ignore_checks", "same_version": "local_version", "wrong_record": "repair_record", "existing_member": "replace", "unset_variable": "profile"} {
		output := m.RunExpectingFailure(t, "build", "//diagnostics:"+target)
		harness.ExpectText(t, output, attribute)
		if flag := "--" + strings.ReplaceAll(attribute, "_", "-"); strings.Contains(output, flag) {
			t.Errorf("the error of %s contains the flag %s:\n%s", target, flag, output)
		}
	}
}
