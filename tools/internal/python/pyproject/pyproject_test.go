package pyproject

import (
	"bytes"
	"maps"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/python/pep440"
)

func buildDistInfo(t *testing.T, text []byte) (map[string][]byte, error) {
	version, err := pep440.Parse("1")
	if err != nil {
		t.Fatal(err)
	}
	file, err := Parse(Filename, text)
	if err != nil {
		return nil, err
	}
	return file.BuildDistInfo(sourcetree.FileMap{}, version)
}

func TestInvalidProjects(t *testing.T) {
	for line, expected := range map[string]string{
		`description = "a\nRequires-Dist: b"`:                  "project.description",
		`keywords = ["a\rb"]`:                                  "project.keywords",
		`authors = [{ name = "a\u2028b" }]`:                    "project.authors",
		`authors = [{}]`:                                       "a name or an email",
		`urls = { "a\nb" = "c" }`:                              "project.urls",
		`license = "MIT\nName: b"`:                             "project.license",
		`license = { file = "a", text = "b" }`:                 "either file or text",
		`license-files = ["../LICENSE"]`:                       "is outside the project",
		`license-files = ["LICENSE"]`:                          "matches no file",
		`license-files = { paths = [] }`:                       "a list of globs",
		`readme = "../README.md"`:                              "outside the project",
		`readme = { text = "a" }`:                              "content-type",
		`requires-python = "3"`:                                "project.requires-python",
		`dependencies = ["a\nb"]`:                              "project.dependencies",
		`optional-dependencies = { 'a" or "b' = [] }`:          "project.optional-dependencies",
		`optional-dependencies = { a_b = [], A-B = [] }`:       "two keys that normalize to the extra a-b",
		`scripts = { "../a" = "m:f" }`:                         "not a valid entry point name",
		`scripts = { a = "m:f; import os" }`:                   "expected an object",
		`scripts = { a = "m" }`:                                "expected an object",
		`entry-points = { "a]\n[b" = { c = "m" } }`:            "not a valid group name",
		`entry-points = { console_scripts = { a = "m:f" } }`:   "belongs in",
		`entry-points = { group = { "a = m\nb" = "module" } }`: "not a valid entry point name",
		`dependancies = []`:                                    `did you mean "dependencies"`,
	} {
		if _, err := buildDistInfo(t, []byte("[project]\nname = 'demo'\n"+line)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", line, err, expected)
		}
	}
}

// FuzzMetadataInjection checks with net/mail that no value adds a header, and that none adds an entry point.
func FuzzMetadataInjection(f *testing.F) {
	f.Add("a", "b\nName: c\r\rVersion: 2\n\nd", "m:f")
	f.Add("a b", "\n", "m.n:f [x]")
	f.Fuzz(func(t *testing.T, line, lines, reference string) {
		text, err := toml.Marshal(map[string]any{"project": map[string]any{
			"name": "demo", "description": "x" + line, "authors": []Person{{line, "a@example.org"}}, "scripts": map[string]string{line: reference},
			"license": map[string]string{"text": "x" + lines}, "readme": map[string]string{"text": lines, "content-type": "text/plain"},
		}})
		if err != nil {
			t.Fatal(err)
		}
		files, err := buildDistInfo(t, text)
		if err != nil {
			return
		}
		message, err := mail.ReadMessage(bytes.NewReader(files["METADATA"]))
		if err != nil {
			t.Fatal(err)
		}
		expected := []string{"Author-Email", "Description-Content-Type", "License", "Metadata-Version", "Name", "Summary", "Version"}
		if got := slices.Sorted(maps.Keys(message.Header)); !slices.Equal(got, expected) || len(slices.Concat(slices.Collect(maps.Values(message.Header))...)) != len(expected) {
			t.Errorf("got the headers %q", message.Header)
		}
		if entries := files["entry_points.txt"]; bytes.Count(entries, []byte("\n")) != 3 || bytes.Count(entries, []byte("=")) != 1 {
			t.Errorf("got the entry points %q", entries)
		}
	})
}

func TestSetPreservesOtherBytes(t *testing.T) {
	version, extra := []string{"project", "version"}, groupKey("a.b")
	for _, test := range []struct {
		key           []string
		old, expected string
	}{
		{version, "[project]\r\n  'version' = \"\"\"1\"\"\" # c\r\n", "[project]\r\n  version = '2' # c\r\n"},
		{version, "project.version = '1'\n[tool.project]\nversion = '1'", "project.version = '2'\n[tool.project]\nversion = '1'"},
		{version, "[project]\r\nname = 'a'", "[project]\r\nversion = '2'\r\nname = 'a'"},
		{version, "[project]", "[project]\nversion = '2'\n"},
		{extra, "[project]\n", "[project]\noptional-dependencies.'a.b' = ['2']\n"},
		{extra, "[project.optional-dependencies]\n[project]\n", "[project.optional-dependencies]\n'a.b' = ['2']\n[project]\n"},
		{version, "project = { version = '1' }", ""},
	} {
		file, err := Parse(Filename, []byte(test.old))
		if err != nil {
			t.Fatal(err)
		}
		var value any = "2"
		if len(test.key) == len(extra) {
			value = []string{"2"}
		}
		if err := file.Set(test.key, value); (err != nil) != (test.expected == "") || err == nil && string(file.Bytes()) != test.expected {
			t.Errorf("%q: got %q and %v, expected %q", test.old, file.Bytes(), err, test.expected)
		}
	}
}
