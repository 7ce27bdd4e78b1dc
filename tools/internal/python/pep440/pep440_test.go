package pep440_test

import (
	"cmp"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/pep440"
)

func parse(t *testing.T, text string) pep440.Version {
	t.Helper()
	version, err := pep440.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return version
}

var ascendingVersions = strings.Fields(`0.9 1.0.dev1 1.0.dev10 1.0a1.dev1 1.0a1 1.0a1.post1.dev1 1.0a1.post1 1.0a2 1.0b1 1.0rc1
	1.0 1.0+a 1.0+a.b 1.0+a.2 1.0+a.10 1.0+b 1.0+0 1.0+5 1.0.post0.dev0 1.0.post0 1.0.post1 1.0.0.1 1.2 1.10
	1.99999999999999999999 1.100000000000000000000 1!0`)

func TestOrder(t *testing.T) {
	for i, a := range ascendingVersions {
		for j, b := range ascendingVersions {
			if got := pep440.Compare(parse(t, a), parse(t, b)); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%s, %s) = %d", a, b, got)
			}
		}
	}
	if pep440.Compare(parse(t, "1"), parse(t, "0!1.0.0")) != 0 {
		t.Error("Compare(1, 0!1.0.0) != 0; a zero epoch and trailing zeros must be ignored")
	}
}

func TestContains(t *testing.T) {
	for _, c := range []struct{ specifiers, matching, nonMatching string }{
		{"", "1 2rc1", ""},
		{"==1.0", "1 1.0.0 1.0+x", "1.0.1 1.0.post1"},
		{"==1.0+x", "1.0+x", "1.0 1.0+x.p1"},
		{"===1.0", "1.0", "1.0.0 1.0+x"},
		{"==1.0.*", "1 1.0.5 1.0rc1", "1.1 1!1.0"},
		{"~=1.4.2", "1.4.2 1.4.9", "1.4.1 1.5"},
		{">1.0", "1.0.1 1.1.post1", "1.0 1.0+x 1.0.post1"},
		{"<2", "1.9rc1", "2.0rc1 2.dev0 2"},
		{" >= 1, <= 2, != 1.5.*, ", "1 2+x", "1.5.1 0.9 2.1"},
	} {
		set, err := pep440.ParseSpecifiers(c.specifiers)
		if err != nil {
			t.Fatal(err)
		}
		for expected, versions := range map[bool]string{true: c.matching, false: c.nonMatching} {
			for version := range strings.FieldsSeq(versions) {
				if set.Contains(parse(t, version)) != expected {
					t.Errorf("%q contains %s: expected %t", c.specifiers, version, expected)
				}
			}
		}
	}
}

func TestInvalidSpecifiers(t *testing.T) {
	for text, expected := range map[string]string{
		"1.0":                       "start with one of",
		"=1.0":                      "start with one of",
		">=1,,<2":                   "start with one of",
		">=1 <2":                    "a comma before the next",
		">=1.*":                     ".* can only follow",
		"==1rc1.*":                  ".* can only follow",
		">=1+x":                     "local label",
		"~=1":                       "two numbers",
		"===":                       "one word",
		strings.Repeat(">1,", 1001): "limit",
	} {
		if _, err := pep440.ParseSpecifiers(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.20q: got %v, expected %q", text, err, expected)
		}
	}
}

func FuzzVersions(f *testing.F) {
	for i, text := range ascendingVersions {
		f.Add(text, ascendingVersions[i/2], " V01.0-Alpha_2-3dev+A-01")
	}
	f.Fuzz(func(t *testing.T, first, second, third string) {
		var versions []pep440.Version
		for _, text := range []string{first, second, third} {
			v, err := pep440.Parse(text)
			if err != nil {
				return
			}
			if parse(t, v.String()) != v || strings.Trim(v.String(), "abcdefghijklmnopqrstuvwxyz0123456789.!+") != "" {
				t.Fatalf("%q is normalized to %q", text, v)
			}
			if pin, err := pep440.ParseSpecifiers("==" + text); err != nil || !pin.Contains(v) {
				t.Fatalf("==%q does not contain its version: %v", text, err)
			}
			versions = append(versions, v)
		}
		a, b, c := versions[0], versions[1], versions[2]
		order := pep440.Compare(a, b)
		if order != -pep440.Compare(b, a) || order == pep440.Compare(b, c) && order != pep440.Compare(a, c) {
			t.Fatalf("%s, %s and %s have no consistent order", a, b, c)
		}
	})
}
