//go:build integration

package monorepo

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

// serveDirectory serves a directory, and returns its URL and a function that returns the requested paths.
func serveDirectory(t *testing.T, dir string, negotiate bool) (string, func() string) {
	t.Helper()
	const jsonType = "application/vnd.pypi.simple.v1+json"
	var (
		mu  sync.Mutex
		log strings.Builder
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if negotiate && strings.HasSuffix(r.URL.Path, "/") && strings.Contains(r.Header.Get("Accept"), jsonType) {
			w.Header().Set("Content-Type", jsonType)
			r.URL.Path += "index.json"
		}
		mu.Lock()
		log.WriteString(r.URL.Path + "\n")
		mu.Unlock()
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return log.String()
	}
}

func TestInstallersUseTheIndex(t *testing.T) {
	site, args := t.TempDir(), []string{"index"}
	for _, w := range []wheeltest.Wheel{
		{Filename: "app-1.0-py3-none-any.whl", Requires: []string{"my-lib"}, Files: map[string]string{"app.py": "from my_lib import VALUE"}},
		{Filename: "My.Lib-0.9-py3-none-any.whl"},
		{Filename: "My.Lib-1.0-py3-none-any.whl", Files: map[string]string{"my_lib.py": "VALUE = 42"}},
	} {
		path, err := w.Write(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		args = append(args, filepath.Dir(harness.Apply(t, path, "--local-version", "p1", "--requires-python", ">=3.8,<4")))
	}
	harness.Run(t, harness.BuildRewheel(t), append(args, "--output-dir", site)...)

	installers := map[string][]string{
		"pip": {"python", "-m", "pip", "--isolated", "install", "--no-cache-dir", "--disable-pip-version-check"},
		"uv":  {"uv", "--no-config", "pip", "install", "--no-cache", "--python", "python"},
	}
	pinned := []string{"--require-hashes", "-r", filepath.Join(site, "requirements.txt")}
	install := func(t *testing.T, installer, url string, requirements ...string) (string, []string) {
		target := t.TempDir()
		return target, append(append(installers[installer][1:], "--index-url", url+"/simple", "--target", target), requirements...)
	}
	for installer, command := range installers {
		for format, page := range map[string]string{"HTML": "/simple/my-lib/\n", "JSON": "/simple/my-lib/index.json\n"} {
			t.Run(installer+" "+format, func(t *testing.T) {
				url, requests := serveDirectory(t, site, format == "JSON")
				for _, requirements := range [][]string{pinned, {"app"}} {
					target, args := install(t, installer, url, requirements...)
					harness.Run(t, command[0], args...)
					harness.ExpectText(t, harness.Command{Dir: target}.Run(t, "python", "-c", "import app, importlib.metadata as m; print(app.VALUE, m.version('my-lib'))"), "42 1.0+p1")
				}
				harness.ExpectText(t, requests(), page, "/simple/app/app-1.0+p1-py3-none-any.whl.metadata\n")
			})
		}
	}

	tampered := wheeltest.Wheel{Filename: "app-1.0+p1-py3-none-any.whl", Requires: []string{"my-lib"}}
	if err := os.WriteFile(filepath.Join(site, "simple", "app", tampered.Filename), tampered.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	url, _ := serveDirectory(t, site, false)
	for installer, expected := range map[string]string{"pip": "DO NOT MATCH THE HASHES", "uv": "Hash mismatch"} {
		_, args := install(t, installer, url, pinned...)
		harness.Command{}.RunExpectingFailure(t, expected, installers[installer][0], args...)
	}
}

func TestUnpackedScriptsRun(t *testing.T) {
	path, err := wheeltest.Wheel{Filename: "demo-1.0-py3-none-any.whl", Files: map[string]string{
		"demo.py":                             "import sys\ndef main():\n    print(sys.argv[1:])\n",
		"demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main\n",
	}}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pathWithMetacharacters := filepath.Join(t.TempDir(), `a "python" $HOME`)
	if err := os.Symlink(strings.TrimSpace(harness.Run(t, "python", "-c", "import sys; print(sys.executable)")), pathWithMetacharacters); err != nil {
		t.Fatal(err)
	}
	for _, flags := range [][]string{nil, {"--python", "python"}, {"--python", pathWithMetacharacters}} {
		site := t.TempDir()
		harness.Run(t, harness.BuildRewheel(t), append([]string{"unpack", path, "--output-dir", site}, flags...)...)
		harness.ExpectText(t, harness.Command{Env: []string{"PYTHONPATH=" + site}}.Run(t, filepath.Join(site, "bin", "demo"), "a b"), "['a b']")
	}
}
