package download

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestIsURL(t *testing.T) {
	for text, expected := range map[string]bool{
		"HTTPS://host.invalid/a.whl": true,
		"s3://bucket/a.whl":          true,
		"a.whl":                      false,
		"C://wheels/a.whl":           false,
		"./https://a.whl":            false,
	} {
		if IsURL(text) != expected {
			t.Errorf("IsURL(%q) is not %t", text, expected)
		}
	}
}

func TestParseErrorsOmitTheURL(t *testing.T) {
	for address, expected := range map[string]string{
		"https://me:secret/x@host.invalid/a.whl": "malformed",
		"https://me:secret%@host.invalid/a.whl":  "malformed",
		"ftp://me:secret@host.invalid/a.whl":     "starts with https://",
		"me:secret@host.invalid/a.whl":           "starts with https://",
		"https:///a.whl":                         "starts with https://",
	} {
		_, err := Parse(address)
		expectError(t, err, expected)
	}
}

// FuzzFilename checks that the name cannot escape its cache directory.
func FuzzFilename(f *testing.F) {
	for _, path := range []string{wheelPath, "", "/", "/..", "/%2e%2e", "/..%2Fa.whl", "/..%5Ca.whl", "/a%00.whl", "/C:a.whl", "/a.whl?b/c"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		u, err := Parse("https://host.invalid" + path)
		if err != nil {
			return
		}
		name, err := Filename(u)
		if err == nil && (!filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/\\\x00")) {
			t.Errorf("got the name %q", name)
		}
	})
}
