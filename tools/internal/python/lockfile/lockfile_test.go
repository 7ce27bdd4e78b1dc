package lockfile

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/testutil/errortest"
)

// In each sample, the first package is leaf 1.0, and top depends on it.
var samples = map[string]struct{ text, files, edited string }{
	"pip-compile": {`# header
--index-url https://example.org/simple

Leaf[fast]==1.0 ; sys_platform == 'linux' \
    --hash=sha256:aa \
    --hash=sha512:bb
    # via
    #   -r requirements.in
    #   top
top==2.0 --hash=sha256:cc  # via -r requirements.in
`, "[{   0 map[sha256:aa]} {   0 map[sha512:bb]}]",
		"\n--find-links 'out dir'  # added by rewheel lock\nLeaf[fast]==1.0+p1 ; sys_platform == 'linux' \\\n    --hash=sha256:ff\n    # via\n"},
	"direct reference": {"leaf @ https://example.org/leaf-1.0-py3-none-any.whl ; os_name == 'posix' --hash sha256:aa # via top\ntop===2.0",
		"[{leaf-1.0-py3-none-any.whl https://example.org/leaf-1.0-py3-none-any.whl  0 map[sha256:aa]}]",
		"\nleaf==1.0+p1 ; os_name == 'posix' --hash=sha256:ff # via top\n"},
	"uv fork": {`version = 1

[[package]]
name = "leaf"
version = "1.0"
source = { registry = "../wheels" }
resolution-markers = ["os_name == 'posix'"]
sdist = { url = "https://example.org/leaf-1.0.tar.gz", hash = "sha256:bb", size = 7 }
wheels = [
    { path = "leaf-1.0-py3-none-any.whl" },
]

[[package]]
name = "top"
version = "2.0"
source = { virtual = "." }
dependencies = [
    { name = "leaf", version = "1.0", source = { registry = "../wheels" }, marker = "os_name == 'posix'" },
]
`, "[{leaf-1.0-py3-none-any.whl  ../wheels/leaf-1.0-py3-none-any.whl 0 map[]} {leaf-1.0.tar.gz https://example.org/leaf-1.0.tar.gz  7 map[sha256:bb]}]",
		`{ name = "leaf", version = "1.0+p1", source = { registry = "out dir" }, marker`},
	"pip lock": {`lock-version = "1.0"

[[packages]]
name = "leaf"
version = "1.0"
index = "https://example.org/simple"

[[packages.wheels]]
url = "https://example.org/leaf-1.0-py3-none-any.whl"

[packages.wheels.hashes]
sha256 = "AA"
md5 = "bb"

[[packages]]
name = "top"
dependencies = [{ name = "leaf" }]
`, "[{leaf-1.0-py3-none-any.whl https://example.org/leaf-1.0-py3-none-any.whl  0 map[md5:bb sha256:aa]}]",
		"version = \"1.0+p1\"\nwheels = [\n    { name = \"x.whl\", path = \"out dir/x.whl\", size = 3, hashes = { sha256 = \"ff\" } },\n]\n\n[[packages]]"},
}

func patchFirstPackage(lock *Lock) ([]byte, *Lock, error) {
	release := Release{errortest.MustValue(pep440.Parse("1.0+p1")), "out dir", []File{{Name: "x.whl", Path: "out dir/x.whl", Size: 3, Hashes: map[string]string{"sha256": "ff"}}}}
	return lock.Edit(Changes{Entries: map[int]Entry{0: lock.FormatEntry(lock.Packages[0], release)}, FindLinks: []string{"out dir"}})
}

func TestReadEditAndRestore(t *testing.T) {
	encodings := map[string]func(string) []byte{
		"LF":       func(text string) []byte { return []byte(text) },
		"BOM CRLF": func(text string) []byte { return []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")) },
		"UTF-16": func(text string) []byte {
			return errortest.MustValue(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text)))
		},
	}
	for name, sample := range samples {
		for encoding, encode := range encodings {
			t.Run(name+"/"+encoding, func(t *testing.T) {
				lock, err := Parse("lock", encode(sample.text))
				errortest.Must(t, err)
				leaf, top := lock.Packages[0], lock.Packages[1]
				if actual := fmt.Sprint(leaf.Name, " ", leaf.Version, " ", top.Dependencies[0].Name, leaf.Files); actual != "leaf 1.0 leaf"+sample.files {
					t.Errorf("parsed %s, expected the files %s", actual, sample.files)
				}
				_, edited, err := patchFirstPackage(lock)
				errortest.Must(t, err)
				if !strings.Contains(edited.text, sample.edited) || len(edited.Packages[0].Files) != 1 {
					t.Errorf("expected one file and %q in:\n%s", sample.edited, edited.text)
				}
				restored, _, err := edited.Edit(Changes{Entries: map[int]Entry{0: lock.GetEntry(leaf)}})
				if err != nil || !bytes.Equal(restored, encode(sample.text)) {
					t.Errorf("error %v; restored:\n%s", err, restored)
				}
			})
		}
	}
}

func TestRedactKeepsTheSyntax(t *testing.T) {
	actual := Entry{filesSlot: `{ url = "https://user:secret@example.org/a.whl?token=secret", size = 1 }`}.Redact()[filesSlot]
	if expected := `{ url = "https://example.org/a.whl", size = 1 }`; actual != expected {
		t.Errorf("actual %s, expected %s", actual, expected)
	}
}

func TestEditUVFindLinksIsReversible(t *testing.T) {
	isOwned := func(location string) bool { return location == "patched" }
	for text, isPyproject := range map[string]bool{
		"[project]\nname = 'a'\n":                                  true,
		"[project]\r\nname = 'a'":                                  true,
		"[[tool.uv.index]]\nurl = 'x'\n":                           true,
		"[tool.uv]\npackage = false\n":                             true,
		"[tool.uv]\nfind-links = ['a'] # b\n":                      true,
		"[tool.uv]\nfind-links = [\n  # why\n  'a',\n]\n[other]\n": true,
		"offline = true\n[pip]\nfind-links = ['a']\n":              false,
	} {
		edited, err := EditUVFindLinks([]byte(text), isPyproject, []string{"patched"}, isOwned)
		errortest.Must(t, err)
		restored, err := EditUVFindLinks(edited, isPyproject, nil, isOwned)
		if err != nil || !bytes.Contains(edited, []byte(`"patched"`)) || string(restored) != text {
			t.Errorf("%q became %q, and then %q (error %v)", text, edited, restored, err)
		}
	}
	if _, err := EditUVFindLinks([]byte("tool = { uv = {} }\n"), true, []string{"patched"}, isOwned); err == nil {
		t.Error("an inline table was edited")
	}
}

func FuzzEdit(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = EditUVFindLinks(data, true, []string{"a"}, func(string) bool { return true }) // must not panic
		lock, err := Parse("lock", data)
		if err != nil || len(lock.Packages) == 0 {
			return
		}
		if _, edited, err := patchFirstPackage(lock); err == nil && fmt.Sprint(edited.Packages[0].Version) != "1.0+p1" {
			t.Errorf("the version is %s after the edit", edited.Packages[0].Version)
		}
	})
}
