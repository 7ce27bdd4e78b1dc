package edit_test

import (
	"strings"
	"testing"

	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
)

const upstreamMetadata = `Metadata-Version: 2.1
Name: demo
Version: 1.0
Summary: old
Requires-Dist: My_Lib[fast] (>=1.0) ; python_version < '3.12'
requires-dist:my.lib>=2;
  python_version >= "3.12" and extra == 'Dev_Tools'
Requires-Dist: remote @ https://example.test/a;b.whl ; os_name == "posix"
Requires-Dist: pytz>dev
Requires-Dist: broken; os == linux
Requires-Dist: demo[dev-tools]==1.0;extra == "all"
Provides-Extra: Dev_Tools

Requires-Dist: pytz
`

const (
	firstLib  = "Requires-Dist: My_Lib[fast] (>=1.0) ; python_version < '3.12'\n"
	secondLib = "requires-dist:my.lib>=2;\n  python_version >= \"3.12\" and extra == 'Dev_Tools'\n"
)

func parseMetadata(t *testing.T, text string) *headers.File {
	t.Helper()
	file, err := headers.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestMetadataEditsPreserveOtherBytes(t *testing.T) {
	drop := func(texts ...string) recipe.Metadata { return recipe.Metadata{DropRequires: texts} }
	repin := func(texts ...string) recipe.Metadata { return recipe.Metadata{Repins: texts} }
	for _, c := range []struct {
		edits        recipe.Metadata
		replacements []string
	}{
		{recipe.Metadata{}, nil},
		{drop("my-lib"), []string{firstLib + secondLib, ""}},
		{drop(`my-lib; extra == "dev-tools"`), []string{secondLib, ""}},
		{drop(`my-lib; extra == ""`), []string{firstLib, ""}},
		{drop(`my-lib;python_version<"3.12"`), []string{firstLib, ""}},
		{drop("my-lib[FAST]"), []string{firstLib, ""}},
		{drop("my-lib >= 2"), []string{secondLib, ""}},
		{drop("broken"), []string{"Requires-Dist: broken; os == linux\n", ""}},
		{repin("MY-LIB==3"), []string{" (>=1.0)", "==3", ":my.lib>=2;\n", ": my.lib==3;"}},
		{repin(`my-lib<2; python_version < "3.12"`), []string{" (>=1.0)", "<2"}},
		{repin("remote==1"), []string{" @ https://example.test/a;b.whl", "==1"}},
		{repin("demo @ file:///demo.whl"), []string{"==1.0;", " @ file:///demo.whl ;"}},
		{repin("pytz>=2020"), []string{">dev", ">=2020"}},
		{recipe.Metadata{DropRequires: []string{"pytz"}, Requires: []string{"pytz (==1)", `b;extra=='New_One'`}, Extras: []string{"dev.tools", "empty"}}, []string{
			"Requires-Dist: pytz>dev\n", "",
			"Provides-Extra: Dev_Tools\n", "Requires-Dist: pytz (==1)\nRequires-Dist: b;extra=='New_One'\nProvides-Extra: Dev_Tools\nProvides-Extra: new-one\nProvides-Extra: empty\n",
		}},
		{recipe.Metadata{RequiresPython: ">=3.9", Headers: map[string]string{"summary": "", "Metadata-Version": "2.4", "License-Expression": "MIT"}}, []string{
			"2.1\n", "2.4\n", "Summary: old\n", "", "\n\n", "\nRequires-Python: >=3.9\nLicense-Expression: MIT\n\n",
		}},
	} {
		expected := strings.NewReplacer(c.replacements...).Replace(upstreamMetadata)
		for _, newline := range []string{"\n", "\r\n"} {
			file := parseMetadata(t, strings.ReplaceAll(upstreamMetadata, "\n", newline))
			if err := edit.ApplyMetadataFile(file, c.edits); err != nil || string(file.Bytes()) != strings.ReplaceAll(expected, "\n", newline) {
				t.Errorf("%+v: got %v\n%s", c.edits, err, file.Bytes())
			}
		}
	}
}

func TestMetadataEditErrors(t *testing.T) {
	for expected, edits := range map[string]recipe.Metadata{
		`drop_requires: there is no requirement named "mylib"; did you mean "My_Lib"?`: {DropRequires: []string{"mylib"}},
		"requirements with that name:\n  My_Lib[fast] (>=1.0)":                         {Repins: []string{`my-lib==1; extra == "dev"`}},

		"no requirement matches remote @":  {DropRequires: []string{"remote @ file:///other"}},
		`named "pytz"`:                     {DropRequires: []string{"pytz"}, Repins: []string{"pytz==1"}},
		`write "pytz>=0"`:                  {Repins: []string{"pytz"}},
		"remove upstream's requirement":    {Repins: []string{"broken==1"}},
		"is not a requirement":             {Requires: []string{"a 1.0"}},
		"Requires-Dist cannot hold":        {Requires: []string{"a; os_name == '\nName: b'"}},
		"cannot hold \"pytz @":             {Repins: []string{"pytz @ file:///a\nName:b"}},
		"extras: \"a b\" is not a name":    {Extras: []string{"a b"}},
		"requires_python: \"3.9\" is not":  {RequiresPython: "3.9"},
		"use `rename`":                     {Headers: map[string]string{"name": "b"}},
		"use `version` or `local_version`": {Headers: map[string]string{"Version": "2"}},
		"use `requires`, `repins`":         {Headers: map[string]string{"Requires-Dist": "b"}},
		"Summary cannot hold":              {Headers: map[string]string{"Summary": "a\nName: b"}},
		"are the same header":              {Headers: map[string]string{"Summary": "a", "summary": "b"}},
		`remove; did you mean "Summary"?`:  {Headers: map[string]string{"Sumary": ""}},
		`Metadata-Version cannot be ""`:    {Headers: map[string]string{"Metadata-Version": ""}},
		"needs Metadata-Version 2.4":       {Headers: map[string]string{"License-Expression": "MIT", "Metadata-Version": "2.2"}},
	} {
		if err := edit.ApplyMetadataFile(parseMetadata(t, upstreamMetadata), edits); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestSelfRequirementsAreUpdated(t *testing.T) {
	for stem, expected := range map[string]string{
		"demo-1.0+p1":   "demo[dev-tools]==1.0",
		"demo-2.0":      "demo[dev-tools]==2.0",
		"acme_demo-1.0": "acme_demo[dev-tools]==1.0",
		"acme_demo-2.0": "acme_demo[dev-tools]==2.0",
	} {
		from, _ := wheelname.Parse("Demo-1.0-py3-none-any.whl")
		to, _ := wheelname.Parse(stem + "-py3-none-any.whl")
		file := parseMetadata(t, upstreamMetadata)
		if err := edit.UpdateSelfRequirements(file, from, to); err != nil || string(file.Bytes()) != strings.Replace(upstreamMetadata, "demo[dev-tools]==1.0", expected, 1) {
			t.Errorf("%s: got %v\n%s", stem, err, file.Bytes())
		}
	}
}
