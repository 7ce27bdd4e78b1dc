//go:build integration

// Package text_test checks that no value from a recipe or a wheel can inject a header, a RECORD row, markup, code or a path.
package text_test

import (
	"cmp"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/sdisttest"
	"rules_rewheel/tools/testutil/wheeltest"
)

// Each payload replaces the placeholder in an otherwise valid value.
var injectionPayloads = []string{"\nInjected: 1", "\rInjected: 1", "\u2028Injected: 1", `";injected();"`, `';injected();'`, `"><injected>`, "/../../../injected"}

const placeholder = "§"

// flagsByKey maps each recipe key whose value is written to an output to the flags that set it.
var flagsByKey = map[string][]string{
	"add":             {"--add=demo/new§=file"},
	"patches":         {"--patch=new.patch", "--recipe=tables.toml"},
	"fixes":           {"--replace=demo/version.py=file --fix=CVE-2025-50181§", "--replace=demo/version.py=file --fix=OSV-1§", "--replace=demo/version.py=file --fix=OSV-1,OSV-2§"},
	"ignore_checks":   {"--ignore-check=metadata§"},
	"when":            {`--when=platform="linux*",headers={Summary="""a§"""}`, `--when=platform="""linux*§""",local_version="p1"`, `--when=upstream_version=""">=1§""",local_version="p1"`},
	"bundle":          {"--add-needed=libb.so --bundle=libb.so"},
	"rename":          {"--rename=other§"},
	"version":         {"--version=2§"},
	"local_version":   {"--local-version=p§", "--local-version=p§ --version-file=demo/version.py"},
	"commit_id":       {"--commit-id=g1§ --version-file=demo/version.py"},
	"build_tag":       {"--build-tag=1§"},
	"python_tag":      {"--python-tag=py2§"},
	"abi_tag":         {"--python-tag=cp38 --abi-tag=abi3§"},
	"platform_tag":    {"--platform-tag=manylinux1_x86_64§"},
	"repins":          {"--repin=six==1§", "--repin=six===1§", "--repin=six@file:///a§"},
	"requires":        {"--require=a§", "--require=a[b§]", "--require=a@file:///a§", `--require=a;os_name=="b§"`},
	"extras":          {"--extra=a§"},
	"requires_python": {"--requires-python=>=3§", "--requires-python====3§"},
	"headers":         {"--header=Summary=a§", "--header=Keywords§=a"},
	"variables":       {`--variable=v=default="""a§""" --header=Summary={v}`},
	"profile":         {"--variable=v=loose=true --profile=v=1§ --header=Summary={v}", "--variable=v=loose=true --profile=v=1§ --local-version={v} --version-file=demo/version.py"},
	"provenance_keys": {`--provenance-key=note§="a"`},
	"upstream_url":    {"--upstream-url=https://example.com/a§"},
	"base_commit":     {"--base-commit=" + strings.Repeat("a", 40) + "§"},
	"fix_commit":      {"--fix-commit=" + strings.Repeat("a", 40) + "§"},
}

// exemptKeys lists the keys and key groups that only select existing content or are written to no text file.
var exemptKeys = []string{
	"Input", "ELF", "Output", "Sdist", "remove", "source", "replace", "patch_strip", "patch_include", "patch_exclude", "executables",
	"expect_before", "expect_after", "version_files", "drop_requires",
}

const wheelFilename = "demo-1.0-py3-none-linux_x86_64.whl"

func newFixtureWheel() wheeltest.Wheel {
	return wheeltest.Wheel{Filename: wheelFilename, Requires: []string{"six"}, Files: map[string]string{
		"demo/version.py": "__version__ = '1.0'\n__commit_id__ = \"g0\"\n",
		"demo/liba.so":    string(elftest.Library{}.Bytes()),
	}}
}

func TestRecipeValuesAreNotInjected(t *testing.T) {
	t.Parallel()
	w := newFixtureWheel()
	inputs := map[string]string{
		wheelFilename:     string(w.Bytes()),
		"demo-1.0.tar.gz": string(sdisttest.Pack(sdisttest.NewMembers("demo-1.0", w.Files))),
		"pyproject.toml":  "[project]\nname = 'demo'\nversion = '1.0'\ndependencies = ['six']\n",
		"tables.toml":     `patches = [{ file = "plain.patch", fixes = ["""OSV-1§"""] }]`,
		"plain.patch":     "--- /dev/null\n+++ b/demo/plain\n@@ -0,0 +1 @@\n+new\n",
		"file":            "",
		"new.patch":       "--- /dev/null\n+++ b/demo/new§\n@@ -0,0 +1 @@\n+new\n",
	}
	table := harness.ReadFile(t, filepath.Join(harness.FindRoot(t), "rules/private/recipe_keys.bzl"))
	keys := regexp.MustCompile(`"(\w+)": struct\(group = "(\w+)"`).FindAllStringSubmatch(table, -1)
	if len(keys) < len(flagsByKey) {
		t.Fatalf("found only the keys %q", keys)
	}
	for _, match := range keys {
		key, group := match[1], match[2]
		if len(flagsByKey[key]) == 0 && !slices.Contains(exemptKeys, key) && !slices.Contains(exemptKeys, group) {
			t.Errorf("key %s is in neither flagsByKey nor exemptKeys", key)
		}
		for _, flags := range flagsByKey[key] {
			if !runWithPayloads(t, inputs, "apply "+wheelFilename+" --embed-sbom --output-dir=out "+flags) {
				t.Errorf("apply rejects %s even without a payload", flags)
			}
			runWithPayloads(t, inputs, "sdist demo-1.0.tar.gz --output-dir=out "+flags)
			runWithPayloads(t, inputs, "editable --output-dir=out "+flags)
			if group == "Files" {
				runWithPayloads(t, inputs, "edit "+wheelFilename+" --dir=out "+flags)
			}
		}
	}
}

func TestWheelFieldsAreNotInjected(t *testing.T) {
	t.Parallel()
	const info, start = "demo-1.0.dist-info/", "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
	for _, field := range []struct{ filename, member, contents string }{
		{filename: "demo§-1.0-py3-none-any.whl"},
		{filename: "demo-1.0+a§-py3-none-any.whl"},
		{filename: "demo-1.0-1§-py3-none-any.whl"},
		{filename: "demo-1.0-py3-none-any§.whl"},
		{member: "demo/a§"},
		{member: "demo-1.0.data/data/a§"},
		{member: "demo-1.0.data/scripts/a§"},
		{member: info + "METADATA", contents: start + "Requires-Python: >=3§\n"},
		{member: info + "METADATA", contents: start + "Requires-Python: >=3\n  §\n"},
		{member: info + "entry_points.txt", contents: "[console_scripts]\na§ = demo:main\n"},
		{member: info + "entry_points.txt", contents: "[console_scripts]\na = demo§:main\n"},
		{member: info + "entry_points.txt", contents: "[console_scripts]\na = demo:main§\n"},
	} {
		for _, text := range append([]string{""}, injectionPayloads...) {
			w := newFixtureWheel()
			w.Filename = strings.ReplaceAll(cmp.Or(field.filename, wheelFilename), placeholder, text)
			if field.member != "" {
				w.Files[strings.ReplaceAll(field.member, placeholder, text)] = strings.ReplaceAll(field.contents, placeholder, text)
			}
			// A file name is unescaped when it is read, so escaping lets it contain any character.
			name := url.PathEscape(w.Filename)
			inputs := map[string]string{name: string(w.Bytes())}
			for _, subcommand := range []string{"apply --python-tag=py2.py3 --output-dir", "index --output-dir", "unpack --output-dir", "edit --dir"} {
				// Upstream's METADATA is copied unchanged, so a payload there is not an injection.
				if !runAndCheckOutputs(t, inputs, strings.Fields(subcommand+" out "+name), field.member == info+"METADATA") && text == "" {
					t.Errorf("%s rejects %+v even without a payload", subcommand, field)
				}
			}
		}
	}
}

// runWithPayloads runs command with each payload. It returns false if command fails without a payload.
func runWithPayloads(t *testing.T, inputs map[string]string, command string) bool {
	for _, text := range append([]string{""}, injectionPayloads...) {
		args, files := strings.Fields(command), maps.Clone(inputs)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], placeholder, text)
		}
		for _, name := range []string{"new.patch", "tables.toml"} {
			files[name] = strings.ReplaceAll(files[name], placeholder, text)
		}
		// The SONAME becomes a member's name and an SBOM component's.
		files["libb.so"] = string(elftest.Library{Soname: "libb" + text + ".so"}.Bytes())
		if !runAndCheckOutputs(t, files, args, false) && text == "" {
			return false
		}
	}
	return true
}

var (
	injectedLine = regexp.MustCompile(`[\n\r\x{2028}]Injected`)
	injectedCode = regexp.MustCompile(`injected\(\)`)
	sinks        = map[string]*regexp.Regexp{
		"METADATA": injectedLine, "PKG-INFO": injectedLine, "WHEEL": injectedLine, "RECORD": injectedLine, "requirements.txt": injectedLine, "*.pth": injectedLine, "*.toml": injectedLine,
		"version.py": injectedCode, "a": regexp.MustCompile(`(?i)injected`), "*.html": regexp.MustCompile(`<injected|";injected`),
	}
)

// runAndCheckOutputs runs rewheel in a directory of inputs, checks its output files for injections, and reports whether it succeeded.
func runAndCheckOutputs(t *testing.T, inputs map[string]string, args []string, skipMetadata bool) bool {
	const work = "a/b/c/"
	requireNoError := func(err error) {
		if err != nil {
			t.Fatalf("%q: %v", args, err)
		}
	}
	root := t.TempDir()
	requireNoError(os.MkdirAll(filepath.Join(root, work), 0o777))
	for name, contents := range inputs {
		requireNoError(os.WriteFile(filepath.Join(root, work, name), []byte(contents), 0o666))
	}
	command := exec.Command(harness.BuildRewheel(t), args...)
	command.Dir = filepath.Join(root, work)
	log, runErr := command.CombinedOutput()
	if strings.Contains(string(log), "goroutine ") {
		t.Errorf("%q crashed: %s", args, log)
	}

	requireNoError(fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, isInput := inputs[strings.TrimPrefix(name, work)]; err != nil || entry.IsDir() || isInput {
			return err
		}
		if !strings.HasPrefix(name, work+"out/") || runErr != nil {
			t.Errorf("%q wrote %s", args, name)
		}
		files, err := readOutputFiles(filepath.Join(root, name), args[0])
		for member, contents := range files {
			base := path.Base(filepath.ToSlash(member))
			for pattern, injected := range sinks {
				if isSink, _ := path.Match(pattern, base); isSink && injected.MatchString(contents) && (base != "METADATA" || !skipMetadata) {
					t.Errorf("%q: %s is %q", args, member, contents)
				}
			}
			if slices.Contains(strings.Split(member, "/"), "..") {
				t.Errorf("%q wrote the member %s", args, member)
			}
		}
		return err
	}))
	return runErr == nil
}

// readOutputFiles returns the members of an archive that the subcommand wrote, or else the file itself.
func readOutputFiles(path, subcommand string) (map[string]string, error) {
	if strings.HasSuffix(path, ".whl") && subcommand != "index" {
		w, err := wheeltest.ReadValidated(path)
		return w.Files, err
	}
	contents, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".tar.gz") {
		return sdisttest.ReadFiles(contents)
	}
	return map[string]string{path: string(contents)}, err
}
