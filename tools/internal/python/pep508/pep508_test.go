package pep508_test

import (
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/python/pep508"
)

func parse(t *testing.T, text string) pep508.Requirement {
	t.Helper()
	requirement, err := pep508.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return requirement
}

func TestParseFields(t *testing.T) {
	r := parse(t, ` My._Lib [ a , B_c ] ( >=1.0 , <2 ) ;(os.name=='nt')and'X_y'==extra `)
	if pep508.NormalizeName(r.Name) != "my-lib" || !slices.Equal(r.Extras, []string{"a", "B_c"}) || r.Specifiers.String() != "<2,>=1.0" ||
		r.Marker.String() != `extra == "x-y" and os_name == "nt"` || !slices.Equal(r.Marker.Extras(), []string{"x-y"}) {
		t.Errorf("got %#v", r)
	}
	if r := parse(t, `lib@https://example.test/a;b.whl ; os_name == "a;b"`); r.URL != "https://example.test/a;b.whl" {
		t.Errorf("URL %q", r.URL)
	}
}

func buildNestedRequirement(depth int) string {
	return "lib;" + strings.Repeat("(", depth) + `os_name=="nt"` + strings.Repeat(")", depth)
}

var invalidRequirements = map[string]string{
	"":                                  "is not a name",
	"lib-":                              "is not a name",
	"lib[a":                             "expected ]",
	"lib[a b]":                          "is not a name",
	"lib 1.0":                           "is not a version specifier",
	"lib (>=1":                          "is not a version specifier",
	"lib @":                             "expected a URL",
	`lib @ file:///a; os_name == "nt"`:  "after the URL",
	"lib;":                              "found end of input",
	`lib; python_verison < "3"`:         `did you mean "python_version"`,
	`lib; python_version < 3`:           "a quoted string",
	`lib; os_name == "nt`:               "a quoted string",
	`lib; os_name = "nt"`:               "one of ==",
	`lib; os_name not "nt"`:             "not in",
	`lib; (os_name == "nt"`:             `or ")"`,
	`lib; os_name == "a" os_name == ""`: "or the end",
	buildNestedRequirement(40_000):      "limit of 64 KiB",
	buildNestedRequirement(limits.MarkerNesting + 1): "limit of 64 nested",
}

func TestInvalidRequirements(t *testing.T) {
	for text, expected := range invalidRequirements {
		if _, err := pep508.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", text, err, expected)
		}
	}
	parse(t, buildNestedRequirement(limits.MarkerNesting))
}

func TestIncludes(t *testing.T) {
	const a, b, x = `os_name == "a"`, `os_name != "b"`, `extra == "x"`
	for _, c := range []struct {
		marker, other string
		expected      bool
	}{
		{a + " and " + x, x, true},
		{"(" + a + " and " + b + ") and " + x, x + " and " + a, true},
		{"(" + a + " or " + b + ") and " + x, b + " or " + a, true},
		{a + " or " + b + " and " + x, x, false},
		{x, x + " and " + a, false},
		{a, `extra == ""`, true},
		{a + " or " + x, `extra == ""`, false},
	} {
		if got := parse(t, "lib;"+c.marker).Marker.Includes(parse(t, "lib;"+c.other).Marker); got != c.expected {
			t.Errorf("%s includes %s: got %t", c.marker, c.other, got)
		}
	}
}

func TestMayMatch(t *testing.T) {
	environment := map[string]string{"os_name": "posix", "python_version": "3.12", "extra": ""}
	for marker, expected := range map[string]bool{
		`python_version > "3.9"`:                          true,
		`"3.9" > python_version`:                          false,
		`python_version in "2.7 3.12"`:                    true,
		`os_name not in "posix"`:                          false,
		`platform_machine == "arm64"`:                     true,
		`platform_machine == "arm64" and extra == "a"`:    false,
		`os_name == "nt" or platform_machine != "x86_64"`: true,
	} {
		if got := parse(t, "lib;"+marker).Marker.MayMatch(environment); got != expected {
			t.Errorf("%s: got %t", marker, got)
		}
	}
	if !parse(t, "lib").Marker.MayMatch(environment) {
		t.Error("a requirement without a marker must match every environment")
	}
}

func TestWithExtraMarker(t *testing.T) {
	for text, expected := range map[string]string{
		"lib>=1":                                `lib>=1; extra == "a-b"`,
		"lib @ file:///a;b":                     `lib @ file:///a;b ; extra == "a-b"`,
		`lib ; os_name == "a" or os_name == ""`: `lib; (os_name == "a" or os_name == "") and extra == "a-b"`,
	} {
		if got := parse(t, text).WithExtraMarker("A_b"); got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
}

func FuzzRequirements(f *testing.F) {
	for text := range invalidRequirements {
		f.Add(text[:min(len(text), 200)], "lib==2")
	}
	f.Add(`lib[a] (>=1);os_name=='"' or extra=="A_b" and "x" not in os.name`, "lib @ file:///a;b")
	f.Add(`lib @ file:///a;b ; extra == "x"`, "lib (===x)")
	f.Fuzz(func(t *testing.T, text, pinText string) {
		r, err := pep508.Parse(text)
		if r.String() != strings.Trim(text, " \t") {
			t.Fatalf("%q round-trips as %q", text, r)
		}
		pin, pinErr := pep508.Parse(pinText)
		if err != nil || pinErr != nil {
			return
		}
		if normalized := r.Marker.String(); normalized != "" && strings.Count(normalized, "(") <= limits.MarkerNesting {
			if reparsed := parse(t, "lib;"+normalized).Marker; reparsed.String() != normalized || !reparsed.Includes(r.Marker) {
				t.Fatalf("the marker %s round-trips as %s", normalized, reparsed)
			}
		}
		got := parse(t, r.WithConstraint(pin))
		if got.Name != r.Name || !slices.Equal(got.Extras, r.Extras) || got.Marker.String() != r.Marker.String() ||
			got.URL != pin.URL || got.Specifiers.String() != pin.Specifiers.String() {
			t.Fatalf("%q re-pinned to %q gives %q", r, pin, got)
		}
	})
}
