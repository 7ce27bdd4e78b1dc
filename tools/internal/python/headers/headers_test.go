package headers_test

import (
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/headers"
)

var setCases = []struct {
	name, before string
	values       []string
	after        string
}{
	{"in place", "A: 1\ntag:x\nB:  2\n", []string{"y"}, "A: 1\ntag: y\nB:  2\n"},
	{"same value", "Tag:x \nTag: a\n b\n", []string{"x", "a b"}, "Tag:x \nTag: a\n b\n"},
	{"more values", "Tag: x\nB: 2\n", []string{"y", "z"}, "Tag: y\nTag: z\nB: 2\n"},
	{"fewer values", "Tag: x\nB: 2\nTag: y\n\tz\n", []string{"w"}, "Tag: w\nB: 2\n"},
	{"before the description", "A: 1\n\nTag: x\n", []string{"y"}, "A: 1\nTag: y\n\nTag: x\n"},
	{"header-like folded line", "A: 1\n Tag: x\n \n b\n", []string{"y"}, "A: 1\n Tag: x\n \n b\nTag: y\n"},
	{"description with no empty line", "A: 1\nmore words\nTag: x\n", []string{"y"}, "A: 1\nTag: y\nmore words\nTag: x\n"},
	{"CRLF", "Tag: x\r\n\r\nbody\n", []string{"y", "z"}, "Tag: y\r\nTag: z\r\n\r\nbody\n"},
	{"lone CR", "A: 1\rTag: x\n\nbody", nil, "A: 1\r\n\nbody"},
	{"no final newline", "A: 1", []string{"y"}, "A: 1\nTag: y\n"},
	{"byte order mark", "\ufeffTag: x\nA: \xe9\n", []string{"y"}, "\ufeffTag: y\nA: \xe9\n"},
}

func TestSet(t *testing.T) {
	for _, c := range setCases {
		file, err := headers.Parse([]byte(c.before))
		if err != nil {
			t.Fatal(err)
		}
		if err := file.Set("Tag", c.values...); err != nil || string(file.Bytes()) != c.after {
			t.Errorf("%s: got %q, %v; expected %q", c.name, file.Bytes(), err, c.after)
		}
	}
}

func TestHeaderInjectionIsRejected(t *testing.T) {
	for _, c := range [][2]string{
		{"B", "x\nC: 1"}, {"B", "x\rC: 1"}, {"B", "x\u2028y"}, {"B", "x\u0085y"}, {"B", "\x00"}, {"B", "\xff"},
		{"", "x"}, {" B", "x"}, {"B: 1\nC", "x"}, {"B:C", "x"},
	} {
		file, err := headers.Parse([]byte("B: 1\n"))
		if err != nil {
			t.Fatal(err)
		}
		if file.Set(c[0], c[1]) == nil || file.Append(c[0], c[1]) == nil || string(file.Bytes()) != "B: 1\n" {
			t.Errorf("%q gives %q", c, file.Bytes())
		}
	}
}

func TestParseRejectsInvalidFirstLine(t *testing.T) {
	for _, text := range []string{"", "\nName: a\n", " Name: a\n", "<html>", "\xff\xfeN\x00:\x00"} {
		if _, err := headers.Parse([]byte(text)); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for _, c := range setCases {
		f.Add(c.before, "Tag", "new value")
	}
	f.Fuzz(func(t *testing.T, text, key, value string) {
		before, err := headers.Parse([]byte(text))
		if err != nil {
			return
		}
		if string(before.Bytes()) != text {
			t.Fatalf("%q round-trips as %q", text, before.Bytes())
		}
		file, _ := headers.Parse([]byte(text))
		if file.Set(key, value, value) != nil {
			return
		}
		after, err := headers.Parse(file.Bytes())
		if value = strings.Trim(value, " \t"); err != nil || !slices.Equal(after.Values(key), []string{value, value}) {
			t.Fatalf("%q does not contain the values: %v", file.Bytes(), err)
		}
		for _, other := range slices.Concat(before.Keys(), after.Keys()) {
			if !strings.EqualFold(other, key) && !slices.Equal(before.Values(other), after.Values(other)) {
				t.Fatalf("%q became %q, which changes %q", text, file.Bytes(), other)
			}
		}
	})
}
