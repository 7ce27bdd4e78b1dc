//go:build integration

// Package docs_test runs the commands in the manual.
package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
)

// The address at which pages serve their directory. Each page's test substitutes a free port.
const documentedHost, documentedPort = "127.0.0.1", "8000"

func TestPages(t *testing.T) {
	root, tools := harness.FindRoot(t), t.TempDir()
	harness.Command{Dir: root}.Run(t, "go", "build", "-o", tools, "./tools/testutil/mkwheel")
	env := []string{
		"PATH=" + strings.Join([]string{filepath.Dir(harness.BuildRewheel(t)), tools, os.Getenv("PATH")}, string(os.PathListSeparator)),
		"CHECKOUT=" + root, "LC_ALL=C",
		// Each page has a separate download cache; the Go and Bazel caches are shared.
		"GOCACHE=" + strings.TrimSpace(harness.Run(t, "go", "env", "GOCACHE")), "TOOL_CACHE=" + os.Getenv("XDG_CACHE_HOME"),
	}
	for _, page := range listMarkdownFiles(t) {
		name := filepath.Base(page)
		if name == "README.md" && filepath.Dir(page) != root {
			name = filepath.Base(filepath.Dir(page)) + "-" + name
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			steps, err := parsePage(harness.ReadFile(t, page))
			errortest.Must(t, err)
			runSteps(t, steps, env)
		})
	}
}

// runSteps uses one shell, so that cd and variables carry over from block to block.
func runSteps(t *testing.T, steps []step, env []string) {
	dir, results := t.TempDir(), t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	_, port, _ := strings.Cut(server.Listener.Addr().String(), ":")
	replacePort := func(text, oldPort, port string) string {
		return strings.NewReplacer(documentedHost+":"+oldPort, documentedHost+":"+port, documentedHost+" "+oldPort, documentedHost+" "+port).Replace(text)
	}

	var script strings.Builder
	script.WriteString(harness.ReadFile(t, "testdata/helpers.sh"))
	for i, s := range steps {
		if strings.Contains(s.command, "http.server") {
			server.Close() // the page starts its own server
		}
		// Preserve the exit status for pages that print it with echo $?.
		result := shellquote.Join(filepath.Join(results, fmt.Sprint(i)))
		fmt.Fprintf(&script, "{\n%s\n} > %s 2>&1 < /dev/null\nstatus=$?; echo $status > %[2]s.status; (exit $status)\n", replacePort(s.command, documentedPort, port), result)
	}
	harness.WriteFiles(t, results, map[string]string{"script": script.String() + "true\n"})
	env = slices.Concat(env, []string{
		"SERVER=" + server.URL, "RULES=" + harness.CreatePrebuiltRules(t), "OUTPUT_BASE=" + t.TempDir(), "XDG_CACHE_HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(),
	})
	harness.Command{Dir: dir, Env: env}.Run(t, "bash", filepath.Join(results, "script"))

	for i, s := range steps {
		result := filepath.Join(results, fmt.Sprint(i))
		output := replacePort(harness.ReadFile(t, result), port, documentedPort)
		failed := harness.ReadFile(t, result+".status") != "0\n"
		if expectsFailure := strings.Contains("\n"+s.output, "\nrewheel: "); failed != expectsFailure || !matchOutput(s.output, output) {
			t.Errorf("line %d: $ %s\nfailed: %t\nactual output:\n%sexpected output:\n%s", s.line, s.command, failed, output, s.output)
		}
	}
}
