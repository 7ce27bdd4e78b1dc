//go:build integration

package index_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func writeWheel(t *testing.T, name, version string) string {
	t.Helper()
	w := wheeltest.Wheel{Filename: name + "-" + version + "-py3-none-any.whl", Files: map[string]string{name + ".py": ""}}
	return errortest.MustValue(w.Write(t.TempDir()))
}

// serveIndex returns the index URL. With useJSON, a directory's page is its index.json.
func serveIndex(t *testing.T, site string, useJSON bool) string {
	files := http.FileServer(http.Dir(site))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if useJSON && strings.HasSuffix(r.URL.Path, "/") {
			w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
			r.URL.Path += "index.json"
		}
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/simple"
}

func TestInstallersApplyAnUploadCutoff(t *testing.T) {
	rewheel, site := harness.BuildRewheel(t), t.TempDir()
	harness.Run(t, rewheel, "index", writeWheel(t, "demo", "1.0+p1"), "-o", site)
	harness.Run(t, rewheel, "index", writeWheel(t, "demo", "2.0+p1"), "-o", site, "--upload-time", "2025-06-01T12:00:00+02:00")
	harness.Run(t, rewheel, "index", writeWheel(t, "other", "1.0"), "-o", site)
	command := harness.Command{Env: []string{"PIP_CONFIG_FILE=" + os.DevNull}}
	uv := []string{"uv", "pip", "install", "--no-config", "--no-cache", "--exclude-newer"}
	pip := []string{"pip", "install", "--isolated", "--disable-pip-version-check", "--no-cache-dir", "--uploaded-prior-to"}
	for _, test := range []struct {
		installer []string
		useJSON   bool
	}{{uv, false}, {uv, true}, {pip, true}} {
		indexURL := serveIndex(t, site, test.useJSON)
		for cutoff, expected := range map[string]string{"2025-06-01T09:00:00Z": "1.0+p1", "2025-06-01T11:00:00Z": "2.0+p1"} {
			target := t.TempDir()
			command.Run(t, test.installer[0], append(test.installer[1:], cutoff, "--index-url", indexURL, "--target", target, "demo")...)
			if _, err := os.Stat(filepath.Join(target, "demo-"+expected+".dist-info")); err != nil {
				t.Errorf("%v with the cutoff %s: %v", test, cutoff, err)
			}
		}
	}
}

func TestConcurrentRunsLoseNothing(t *testing.T) {
	t.Run("new directory", func(t *testing.T) { runConcurrently(t, t.TempDir(), "site") })
	t.Run("working directory", func(t *testing.T) { runConcurrently(t, t.TempDir(), ".") })
}

func runConcurrently(t *testing.T, workingDirectory, site string) {
	const runCount = 12
	rewheel, expected := harness.BuildRewheel(t), t.TempDir()
	var wheels []string
	for index := range runCount {
		wheels = append(wheels, writeWheel(t, fmt.Sprint("demo", index%3), fmt.Sprint(index)))
	}
	var runs sync.WaitGroup
	for _, wheel := range wheels {
		runs.Go(func() {
			if _, err := (harness.Command{Dir: workingDirectory}).TryRun(t.Context(), rewheel, "index", wheel, "-o", site); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	harness.Run(t, rewheel, append([]string{"index", "-o", expected}, wheels...)...)
	harness.Run(t, "diff", "-r", expected, filepath.Join(workingDirectory, site))
}

// The first release wrote no upload times.
func TestAddingUpgradesPagesWithoutUploadTimes(t *testing.T) {
	rewheel, site, expected := harness.BuildRewheel(t), t.TempDir(), t.TempDir()
	old, added := writeWheel(t, "old", "1.0"), writeWheel(t, "added", "1.0")
	harness.Run(t, rewheel, "index", old, "-o", site)
	remover := strings.NewReplacer(` data-upload-time="1980-01-01T00:00:00Z"`, "", ",\n      \"upload-time\": \"1980-01-01T00:00:00Z\"", "")
	for _, name := range []string{"simple/old/index.html", "simple/old/index.json"} {
		text := remover.Replace(harness.ReadFile(t, filepath.Join(site, name)))
		harness.ExpectEqual(t, name+" has an upload time", strings.Contains(text, "upload-time"), false)
		harness.WriteFiles(t, site, map[string]string{name: text})
	}
	harness.Run(t, rewheel, "index", added, "-o", site)
	harness.Run(t, rewheel, "index", old, added, "-o", expected)
	harness.Run(t, "diff", "-r", expected, site)
}
