package pin

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/testutil/errortest"
)

var (
	hashA  = strings.Repeat("a", 64)
	hashB  = strings.Repeat("b", 64)
	hashes = strings.NewReplacer("AAA", hashA, "BBB", hashB)
)

// formatResult formats a result on one line, with the hashes abbreviated as in the inputs.
func formatResult(p Pin, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text := strings.Join(append(strings.Fields(p.FormatURLs()), p.Notes...), " ")
	return strings.NewReplacer("#sha256="+hashA, "=AAA", "#sha256="+hashB, "=BBB").Replace(text)
}

// expectResult compares a pin exactly, and an error by substring.
func expectResult(t *testing.T, caseName, got, expected string) {
	t.Helper()
	expectedError, expectsError := strings.CutPrefix(expected, "error: ")
	if got != expected && (!expectsError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, expectedError)) {
		t.Errorf("%s:\n     got %s\nexpected %s", caseName, got, expected)
	}
}

// buildListing builds a Listing from wheel names without the "demo-" prefix. A leading ! marks a yanked wheel.
func buildListing(wheels string) (l Listing) {
	for wheel := range strings.FieldsSeq(wheels) {
		name, yanked := strings.CutPrefix(wheel, "!")
		name, requiresPython, _ := strings.Cut(name, ";")
		f := resolveLink(&url.URL{Scheme: "https", Host: "files.invalid"}, "demo-"+name+".whl#sha256="+hashA)
		f.yanked, f.requiresPython = yanked, requiresPython
		l.files = append(l.files, f)
	}
	return l
}

func formatSelection(l Listing, versions string, filter Filter) string {
	got := formatResult(l.Pin(context.Background(), Request{Project: "Demo", Versions: errortest.MustValue(pep440.ParseSpecifiers(versions)), Filter: filter}, nil))
	return strings.NewReplacer("https://files.invalid/demo-", "", ".whl=AAA", "", "-py3-none-any", "").Replace(got)
}

func TestVersionSelection(t *testing.T) {
	for _, test := range []struct{ available, versions, expected string }{
		{"1.9 1.10 2.0rc1 2.0.dev1", "", "1.10"},
		{"1.0 1.0.post1", "", "1.0.post1"},
		{"1.0 2.0rc1", ">1", "2.0rc1"},
		{"1.0 1.5 2.0", "<2", "1.5"},
		{"1.0.0 1.1", "==1", "1.0.0"},
		{"1.0 1.1", "==1.2", "error: no wheel matches Demo==1.2; available versions: 1.0, 1.1"},
		{"1 2 3 4 5 6 7 8 9 10 11 12 13", "==0", "error: available versions: ..., 2, 3,"},
		{"1.0+cpu", "==1.0", "1.0+cpu"},
		{"1.0 1.0+cpu", "==1.0", "1.0 1.0+cpu the pin covers the versions 1.0, 1.0+cpu; to select one, specify Demo===1.0"},
		{"1.0 1.0+cpu", "===1.0", "1.0"},
		{"1.0+cpu 1.0+cu121", "==1.0+cpu", "1.0+cpu"},
		{"0.9 1.0+cpu 1.0+cu121", "", "1.0+cpu 1.0+cu121 the pin covers the versions 1.0+cpu, 1.0+cu121; to select one, specify Demo===1.0+cpu"},
		{"1.0 !1.1", "", "1.0"},
		{"1.0 !1.1", "==1.1", "1.1 Demo 1.1 was yanked"},
		{"1.0 !1.1", ">1.0", "error: every matching wheel was yanked"},
		{"!1.0 1.0-1", "==1.0", "1.0-1"},
		{"1.0 1.0", "", "1.0"},
		{"", "", "error: found no wheels of Demo"},
	} {
		available := regexp.MustCompile(`\S+`).ReplaceAllString(test.available, "$0-py3-none-any")
		expectResult(t, fmt.Sprint(test), formatSelection(buildListing(available), test.versions, Filter{}), test.expected)
	}
}

func TestFilters(t *testing.T) {
	l := buildListing(`1-cp312-cp312-manylinux1_x86_64.manylinux_2_5_x86_64 1-cp313-cp313-win_amd64 1-cp313-cp313t-win_amd64
		1-cp39-abi3-musllinux_1_2_aarch64 1-pp310-pypy310_pp73-win32 1-py2.py3-none-win32;>=3.9.2 2-py314-none-any`)
	python := func(version string) (f Filter) {
		if err := f.Interpreter.Set(version); err != nil {
			t.Fatal(err)
		}
		return f
	}
	for _, test := range []struct {
		filter   Filter
		expected string
	}{
		{Filter{}, "2-py314-none-any"},
		{python("3.14"), "2-py314-none-any"},
		{python("3.13.1"), "1-cp313-cp313-win_amd64 1-cp39-abi3-musllinux_1_2_aarch64 1-py2.py3-none-win32"},
		{python("3.13t"), "1-cp313-cp313t-win_amd64 1-py2.py3-none-win32"},
		{python("3.9"), "1-cp39-abi3-musllinux_1_2_aarch64 1-py2.py3-none-win32"},
		{python("3.8"), "error: no matching wheel runs on Python 3.8; their Python tags are cp312, cp313,"},
		{Filter{Platform: []string{"manylinux_2_*", "*_AARCH64"}}, "1-cp312-cp312-manylinux1_x86_64.manylinux_2_5_x86_64 1-cp39-abi3-musllinux_1_2_aarch64"},
		{Filter{Python: []string{"cp313"}, ABI: []string{"*t"}}, "1-cp313-cp313t-win_amd64"},
		{Filter{Python: []string{"cp313"}, Platform: []string{"win*", "macosx*"}}, `error: the platform tag "macosx*"; available tags: win_amd64`},
		{Filter{ABI: []string{"["}}, "error: not a valid glob"},
	} {
		expectResult(t, fmt.Sprint(test.filter), formatSelection(l, "", test.filter), test.expected)
	}
	for _, version := range []string{"", "3", "312", "2.7", "3.7", "cp312"} {
		if new(Interpreter).Set(version) == nil {
			t.Errorf("%q is accepted as an interpreter version", version)
		}
	}
}

func TestGlobMustMatchSelectedVersion(t *testing.T) {
	l := buildListing("1-py3-none-win32 1-py3-none-linux_x86_64 2-py3-none-linux_x86_64")
	got := formatSelection(l, "", Filter{Platform: []string{"win*", "linux*"}})
	expectResult(t, "a dropped platform", got, `error: the platform tag "win*"; available tags: linux_x86_64`)
}

const (
	jsonType = "application/vnd.pypi.simple.v1+json"
	wheel    = "my_demo-1.0-py3-none-any.whl"
)

var pageCases = []struct{ name, contentType, page, expected string }{
	{
		"JSON", jsonType + "; charset=utf-8", `{"meta": {"api-version": "1.4"}, "files": [
			{"filename": "my_demo-1.0.tar.gz", "url": "my_demo-1.0.tar.gz", "hashes": {}},
			{"filename": "WHEEL", "url": "../files/WHEEL", "hashes": {"blake3": "0", "sha256": "AAA"}, "yanked": false, "requires-python": null},
			{"filename": "my_demo-2-py3-none-any.whl", "url": "my_demo-2-py3-none-any.whl", "hashes": {}, "yanked": true},
			{"filename": "my_demo-3-py3-none-any.whl", "url": "my_demo-3-py3-none-any.whl", "hashes": {}, "yanked": "broken"}]}`,
		"SERVER/moved/files/WHEEL=AAA",
	},
	{
		"HTML", "text/html", "\ufeff" + `<!DOCTYPE html><script>a < b; '<a href="my_demo-9-py3-none-any.whl">'</script>
			<!-- <a href="my_demo-8-py3-none-any.whl"> --><a href="..">up</a><a name=top><a href="%zz">
			<a data-yanked href="my_demo-2-py3-none-any.whl">x</a><a href="other-7-py3-none-any.whl">
			<A data-requires-python=">=3.8" HREF=/f/WHEEL#sha256=AAA>my_demo-1.0-py3...</A><br>`,
		"SERVER/f/WHEEL=AAA",
	},
	{
		"base and escapes", "text/html", `<base href="https://me:secret@files.invalid/a/"><base href="/ignored/">
			<a href=' b&amp;c/my_demo-1.0%2Bcpu-py3-none-any.whl?token=secret#egg=x&amp;sha256=BBB '/>`,
		"https://files.invalid/a/b&c/my_demo-1.0%2Bcpu-py3-none-any.whl=BBB URL query strings are omitted, " +
			"since they may contain credentials; use .netrc or a credential helper instead",
	},
	{
		"special characters are escaped", jsonType, `{"files": [{"url": "https://a\"b.invalid/\"), fail(\"é\\ \u2028/WHEEL#sha256=AAA"}]}`,
		`https://a"b.invalid/%22%29,%20fail%28%22%C3%A9%5C%20%E2%80%A8/WHEEL=AAA`,
	},
	{
		"no hash", "text/html", `<a href="SERVER/WHEEL#egg=x">`,
		"SERVER/WHEEL#sha256=" + digest.Of([]byte("PK")).String() + " no SHA-256 is listed for WHEEL, so it was downloaded and hashed",
	},
	{"wrong md5", "text/html", `<a href="SERVER/WHEEL#md5=0">`, "error: md5 mismatch"},
	{"wrong sha512", jsonType, `{"files": [{"url": "/WHEEL", "hashes": {"SHA512": "00"}}]}`, "error: sha512 mismatch"},
	{"wrong size", jsonType, `{"files": [{"url": "/WHEEL", "size": 3}]}`, "error: size mismatch"},
	{"correct size beside SHA-256", jsonType, `{"files": [{"url": "/WHEEL#sha256=AAA", "size": 2}]}`, "SERVER/WHEEL=AAA"},
	{"wrong size beside SHA-256", jsonType, `{"files": [{"url": "/WHEEL#sha256=AAA", "size": 3}]}`, "error: size mismatch"},
	{"wrong md5 beside SHA-256", "text/html", `<a href="/WHEEL#md5=0&sha256=` + digest.Of([]byte("PK")).String() + `">`, "error: md5 mismatch"},
	{"contradictory fragment", jsonType, `{"files": [{"url": "/WHEEL#sha256=AAA", "hashes": {"sha256": "BBB"}}]}`, "error: two sha256 hashes"},
	{"mirrors", "text/html", `<a href="/a/WHEEL#sha256=AAA"><a href="/b/WHEEL#sha256=AAA">`, "SERVER/a/WHEEL=AAA SERVER/b/WHEEL=AAA"},
	{"two hashes", "text/html", `<a href="WHEEL#sha256=AAA"><a href="WHEEL#sha256=BBB">`, "error: two hashes"},
	{"bad hash", "text/html", `<a href="WHEEL#sha256=12">`, "error: expected 64 hex digits"},
	{"local file", "text/html", `<a href="file:///WHEEL#sha256=AAA">`, "error: has no http or https URL"},
	{"URL with a different file name", jsonType, `{"files": [{"filename": "WHEEL", "url": "/blob/7#sha256=AAA"}]}`, "error: must end in that name"},
	{"unsupported JSON API version", jsonType, `{"meta": {"api-version": "2.0"}, "files": 1}`, `error: version "2.0"`},
	{"unsupported HTML API version", "text/html", `<meta name="pypi:repository-version" content="2.0">`, `error: version "2.0"`},
	{"malformed JSON", jsonType, `{"files": [`, "error: not a project page"},
	{"login page", "text/html", `<form>Sign in</form>`, "error: lists no files"},
}

func TestIndexPages(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, test := range pageCases {
		var placeholders *strings.Replacer
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch _, password, _ := r.BasicAuth(); {
			case password != "secret":
				w.WriteHeader(http.StatusUnauthorized)
			case r.URL.Path == "/my-demo/" && strings.HasPrefix(r.Header.Get("Accept"), jsonType):
				http.Redirect(w, r, "/moved/my-demo/", http.StatusMovedPermanently)
			case r.URL.Path == "/moved/my-demo/":
				w.Header().Set("Content-Type", test.contentType)
				_, _ = io.WriteString(w, placeholders.Replace(hashes.Replace(test.page)))
			case r.URL.Path == "/"+wheel:
				_, _ = io.WriteString(w, "PK")
			}
		}))
		host := server.Listener.Addr().String()
		placeholders = strings.NewReplacer("WHEEL", wheel, "SERVER", "http://"+host)
		server.Start()
		var p Pin
		listing, err := FromIndex(t.Context(), errortest.MustValue(download.Parse("http://me:secret@"+host)), "My.Demo")
		if err == nil {
			p, err = listing.Pin(t.Context(), Request{Project: "My.Demo"}, nil)
		}
		server.Close()
		expectResult(t, test.name, formatResult(p, err), placeholders.Replace(test.expected))
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: the password is in %q", test.name, err)
		}
	}
}

var lockCases = []struct{ name, text, expected string }{
	{"uv.lock", `version = 1
		revision = 3
		[[package]]
		name = "app"
		source = { virtual = "." }
		dependencies = [{ name = "my-demo" }]
		[package.metadata]
		requires-dist = [{ name = "my-demo" }]
		[[package]]
		name = "my-demo"
		version = "1.0"
		source = { registry = "https://index.invalid/simple" }
		sdist = { url = "https://files.invalid/my_demo-1.0.tar.gz", hash = "sha256:BBB", size = 1 }
		wheels = [{ url = "https://files.invalid/WHEEL", hash = "sha256:AAA", size = 2, upload-time = "2026-01-01T00:00:00Z" }]`,
		"https://files.invalid/WHEEL=AAA"},
	{"uv.lock, direct", `version = 1
		[[package]]
		name = "my-demo"
		source = { url = "https://files.invalid/WHEEL" }
		wheels = [{ filename = "WHEEL", hash = "sha256:AAA" }]`,
		"https://files.invalid/WHEEL=AAA"},
	{"uv.lock, forked", `version = 1
		package = [
			{ name = "my-demo", wheels = [{ url = "https://files.invalid/WHEEL", hash = "sha256:AAA" }] },
			{ name = "my-demo", wheels = [{ url = "https://files.invalid/my_demo-2-py3-none-any.whl", hash = "sha256:BBB" }] }]`,
		"error: several versions match: 1.0, 2"},
	{"uv.lock, git", "version = 1\npackage = [{ name = 'my-demo', source = { git = 'x' } }]", "error: no wheels"},
	{"pylock.toml", `lock-version = "1.0"
		[[packages]]
		name = "my-demo"
		[[packages.wheels]]
		name = "WHEEL"
		url = "https://files.invalid/WHEEL"
		upload-time = 2026-01-01T00:00:00Z
		[packages.wheels.hashes]
		sha256 = "AAA"`,
		"https://files.invalid/WHEEL=AAA"},
	{"pylock.toml, direct", `lock-version = "1.0"
		packages = [{ name = "my-demo", archive = { url = "https://files.invalid/WHEEL", hashes = { sha256 = "BBB" } } }]`,
		"https://files.invalid/WHEEL=BBB"},
	{"pylock.toml, local", `lock-version = "1.0"
		packages = [{ name = "my-demo", wheels = [{ path = "dist/WHEEL", hashes = { sha256 = "BBB" } }] }]`,
		"error: a local wheel needs no pin"},
	{"misspelled project", "version = 1\npackage = [{ name = 'my-dmeo' }]", `error: did you mean "my-dmeo"`},
	{"unsupported lock version", `lock-version = "2.0"`, "error: expected a uv.lock with version = 1"},
	{"requirements.txt", "\nmy-demo==1.0", "error: generate the lock with --generate-hashes"},
	{"requirements.txt, token in the path", "my-demo @ https://files.invalid/${TOKEN}/WHEEL --hash=sha256:AAA", "error: may put a token in its path"},
	{"requirements.txt, token as the password", "my-demo @ https://me:${TOKEN}@files.invalid/WHEEL --hash=sha256:AAA", "https://files.invalid/WHEEL=AAA"},
	{"requirements.txt, CR only", "# comment\rmy-demo @ https://files.invalid/WHEEL \\\r  --hash=sha256:AAA\r", "https://files.invalid/WHEEL=AAA"},
	{"requirements.txt, direct", "my-demo @ https://files.invalid/WHEEL --hash=sha256:AAA", "https://files.invalid/WHEEL=AAA"},
}

func parseLock(text []byte, project string) ([]file, error) {
	lock, err := lockfile.Parse("lock", text)
	if err != nil {
		return nil, err
	}
	files, _, err := listLockedFiles(lock, project)
	return files, err
}

func TestLockFiles(t *testing.T) {
	t.Setenv("TOKEN", "hG7xKpQ2mZrT9vLw")
	for _, test := range lockCases {
		var p Pin
		files, err := parseLock([]byte(strings.ReplaceAll(hashes.Replace(test.text), "WHEEL", wheel)), "My_Demo")
		if err == nil {
			p, err = Listing{locked: true, files: files}.Pin(t.Context(), Request{Project: "My_Demo", DeferChecks: true}, nil)
		}
		expectResult(t, test.name, formatResult(p, err), strings.ReplaceAll(test.expected, "WHEEL", wheel))
	}
}

// FuzzListing checks that no index page or lock file can inject syntax into the Starlark or TOML output.
func FuzzListing(f *testing.F) {
	for _, test := range pageCases {
		f.Add(strings.ReplaceAll(hashes.Replace(test.page), "WHEEL", wheel))
	}
	for _, test := range lockCases {
		f.Add(strings.ReplaceAll(hashes.Replace(test.text), "WHEEL", wheel))
	}
	block := regexp.MustCompile(`^pins\.wheel\(\n    name = "x",\n    urls = \{\n` +
		`(        "https?://([!#-\[\]-~]|\\")+": "[0-9a-f]{64}",\n)+    \},\n\)\nuse_repo\(pins, "x"\)\n$`)
	base := errortest.MustValue(url.Parse("https://index.invalid/simple/my-demo/"))
	f.Fuzz(func(t *testing.T, text string) {
		fromLock, _ := parseLock([]byte(text), "my-demo")
		fromJSON, _ := parsePage(download.Page{Body: []byte(text), ContentType: jsonType, URL: base})
		fromHTML, _ := parsePage(download.Page{Body: []byte(text), URL: base})
		// A file with no hash would be downloaded.
		files := slices.DeleteFunc(slices.Concat(fromLock, fromJSON, fromHTML), func(f file) bool { return f.listed.GetHash("sha256") == "" })
		p, err := Listing{files: files}.Pin(t.Context(), Request{Project: "my-demo", DeferChecks: true}, nil)
		if err != nil {
			return
		}
		if !block.MatchString(p.FormatStarlark("x")) {
			t.Errorf("got the block %s", p.FormatStarlark("x"))
		}
		var recipe map[string]map[string]digest.SHA256
		if err := toml.Unmarshal([]byte(p.FormatTOML()), &recipe); err != nil || len(recipe) != 1 {
			t.Fatalf("got the table %s: %v", p.FormatTOML(), err)
		}
		for _, w := range p.Wheels {
			if recipe["upstream_hashes"][w.Filename] != w.SHA256 {
				t.Errorf("%s is not in the table %s", w.Filename, p.FormatTOML())
			}
		}
	})
}
