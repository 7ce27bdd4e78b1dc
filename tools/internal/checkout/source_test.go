package checkout

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/recipe"
)

const (
	fixedContents = "def answer():\n    return 42\n"
	commit        = "9a9cbb67ac23d78cf7384650b561ce7b122f770b"
)

func newExportPin() *recipe.Source {
	return &recipe.Source{
		Commit:           commit,
		Files:            map[string]digest.SHA256{"src/pkg/core.py": digest.Of([]byte(fixedContents))},
		StripPrefix:      "src",
		Manifest:         "identity.json",
		ManifestContents: map[string]any{"commit": commit, "schema": int64(1)},
	}
}

func writeFile(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func replaceWithSymlink(t *testing.T, dir, name string) {
	t.Helper()
	moved := filepath.Join(dir, "moved")
	if err := os.Rename(filepath.Join(dir, name), moved); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(moved, filepath.Join(dir, name)); err != nil {
		t.Fatal(err)
	}
}

func TestExport(t *testing.T) {
	type change func(t *testing.T, dir string, pin *recipe.Source)
	overwriteFile := func(name, text string) change {
		return func(t *testing.T, dir string, _ *recipe.Source) { writeFile(t, dir, name, text) }
	}
	symlinkFile := func(name string) change {
		return func(t *testing.T, dir string, _ *recipe.Source) { replaceWithSymlink(t, dir, name) }
	}
	editPin := func(edit func(*recipe.Source)) change {
		return func(_ *testing.T, _ string, pin *recipe.Source) { edit(pin) }
	}
	addPinnedPath := func(path string) change {
		return editPin(func(pin *recipe.Source) { pin.Files[path] = digest.SHA256{} })
	}
	for name, test := range map[string]struct {
		change        change
		expectedError string
	}{
		"clean":                 {editPin(func(*recipe.Source) {}), ""},
		"checked out with CRLF": {overwriteFile("src/pkg/core.py", strings.ReplaceAll(fixedContents, "\n", "\r\n")), ""},
		"manifest with a BOM":   {overwriteFile("identity.json", "\ufeff{\"schema\": 1.0,\r\n\"commit\": \""+commit+"\"}"), ""},
		"hashes only":           {editPin(func(p *recipe.Source) { p.Commit, p.Manifest, p.ManifestContents = "", "", nil }), ""},
		"edited file":           {overwriteFile("src/pkg/core.py", "edited"), ", got " + digest.Of([]byte("edited")).String()},
		"extra manifest key":    {overwriteFile("identity.json", `{"commit": "`+commit+`", "schema": 1, "x": 2}`), `"x":2}, expected`},
		"manifest is not JSON":  {overwriteFile("identity.json", "commit"), "identity.json is not JSON"},
		"no manifest":           {editPin(func(p *recipe.Source) { p.Manifest = "other.json" }), "other.json is missing"},
		"unverifiable commit":   {editPin(func(p *recipe.Source) { p.Manifest, p.ManifestContents = "", nil }), "cannot be verified"},
		"linked file":           {symlinkFile("src/pkg/core.py"), "src/pkg/core.py is a symlink"},
		"linked directory":      {symlinkFile("src/pkg"), "src/pkg/core.py is a symlink"},
		"linked manifest":       {symlinkFile("identity.json"), "identity.json is a symlink"},
		"missing file":          {addPinnedPath("src/pkg/absent.py"), "src/pkg/absent.py is missing"},
		"file as a directory":   {addPinnedPath("src/pkg/core.py/x"), "src/pkg/core.py/x is missing"},
		"directory as a file":   {addPinnedPath("src/pkg"), "src/pkg is not a regular file"},
		"outside the checkout":  {addPinnedPath("src/../../x"), "not a path inside the checkout"},
		"outside the prefix":    {addPinnedPath("srcs/x"), "srcs/x is not under `strip_prefix` \"src\""},
		"short commit":          {editPin(func(p *recipe.Source) { p.Commit = commit[:10] }), "expected a full commit ID"},
		"no files":              {editPin(func(p *recipe.Source) { p.Files = nil }), "`files` is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, pin := t.TempDir(), newExportPin()
			writeFile(t, dir, "src/pkg/core.py", fixedContents)
			writeFile(t, dir, "identity.json", `{"commit": "`+commit+`", "schema": 1}`)
			test.change(t, dir, pin)

			files, err := ReadFiles(pin, Location{Checkout: dir})
			if test.expectedError == "" {
				if err != nil || len(files) != 1 || string(files["pkg/core.py"]) != fixedContents {
					t.Fatalf("got %q, %v", files, err)
				}
			} else if err == nil || !strings.Contains(err.Error(), test.expectedError) {
				t.Fatalf("got %v, expected %q", err, test.expectedError)
			}
		})
	}
}

func TestPinAndLocationRequireEachOther(t *testing.T) {
	if files, err := ReadFiles(nil, Location{}); files != nil || err != nil {
		t.Errorf("no pin: got %v, %v", files, err)
	}
	if _, err := ReadFiles(nil, Location{Checkout: "x"}); err == nil || !strings.Contains(err.Error(), "[source]") {
		t.Errorf("a checkout without a pin: got %v", err)
	}
	if _, err := ReadFiles(newExportPin(), Location{}); err == nil || !strings.Contains(err.Error(), "`source_checkout`") {
		t.Errorf("a pin without a checkout: got %v", err)
	}
}

func TestRecordedArchiveNeedsNoManifest(t *testing.T) {
	dir, pin := t.TempDir(), newExportPin()
	pin.Manifest, pin.ManifestContents = "", nil
	writeFile(t, dir, "copies/0", fixedContents)
	writeFile(t, dir, "facts.json", `{"pinned_archive": true, "files": {"src/pkg/core.py": {"kind": "file", "contents": "copies/0"}}}`)
	files, err := ReadFiles(pin, Location{StateFile: filepath.Join(dir, "facts.json")})
	if err != nil || string(files["pkg/core.py"]) != fixedContents {
		t.Fatalf("got %q, %v", files, err)
	}
}

// FuzzParseListing checks that no quoted path is parsed as another path's entry.
func FuzzParseListing(f *testing.F) {
	for _, path := range []string{"a.py", "é,\"x\".py", "a\tb\n100644 c", "\xff\\"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		quoted := `"`
		for _, b := range []byte(path) {
			if b < ' ' || b > '~' || b == '"' || b == '\\' {
				quoted += `\` + strconv.FormatInt(0o1000+int64(b), 8)[1:]
			} else {
				quoted += string(b)
			}
		}
		if entries := parseListing("100644 id 0\t" + quoted + "\"\n"); len(entries) != 1 || entries[path] != "100644 id 0" {
			t.Fatalf("%q gave %q", path, entries)
		}
	})
}
