//go:build integration

package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Bazel runs tools/bazelw in one module.
type Bazel struct {
	Dir     string
	Version string   // "" takes it from USE_BAZEL_VERSION or .bazelversion
	Startup []string // options before the command
	Flags   []string // options after the command
	Env     []string // NAME=VALUE, added to the test's environment
}

// OpenCheckout returns Bazel for this repository. It shares the developer's server and leaves it running.
func OpenCheckout(t testing.TB) *Bazel {
	t.Helper()
	return &Bazel{Dir: FindRoot(t)}
}

// OpenModule returns Bazel for an existing module, with a separate output base. The server stops when t ends.
func OpenModule(t testing.TB, dir, version string) *Bazel {
	t.Helper()
	b := &Bazel{Dir: dir, Version: version, Startup: []string{
		"--output_base=" + filepath.Join(t.TempDir(), "output"),
		"--max_idle_secs=120",
		// A short-lived server does not benefit from the optimizing JIT compiler.
		"--host_jvm_args=-XX:TieredStopAtLevel=1",
	}}
	// Besides stopping the server, this removes read-only outputs that t.TempDir could not.
	t.Cleanup(func() { b.Run(t, "clean", "--expunge") })
	return b
}

// NewModule returns Bazel for a temporary module that depends on the prebuilt rules. moduleText is the rest of its MODULE.bazel.
func NewModule(t testing.TB, version, moduleText string) *Bazel {
	t.Helper()
	b := OpenModule(t, t.TempDir(), version)
	b.WriteFiles(t, map[string]string{
		"BUILD.bazel": "",
		"MODULE.bazel": fmt.Sprintf(`module(name = "scratch")
bazel_dep(name = "bazel_skylib", version = "1.7.1")
bazel_dep(name = "platforms", version = "0.0.10")
bazel_dep(name = "rules_rewheel")
local_path_override(module_name = "rules_rewheel", path = %q)
%s`, CreatePrebuiltRules(t), moduleText),
	})
	return b
}

// CreatePrebuiltRules returns a copy of the module rules_rewheel whose toolchain is an already built
// binary, so that Bazel compiles no Go. Point --override_module=rules_rewheel=DIR at it.
func CreatePrebuiltRules(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "rules"), os.DirFS(filepath.Join(FindRoot(t), "rules"))); err != nil {
		t.Fatal(err)
	}
	const marker = "# All that follows is needed only to build rewheel from source"
	consumerSection, _, found := strings.Cut(ReadFile(t, filepath.Join(FindRoot(t), "MODULE.bazel")), marker)
	if !found {
		t.Fatalf("MODULE.bazel has no line %q", marker)
	}
	WriteFiles(t, dir, map[string]string{
		"MODULE.bazel": consumerSection + `register_toolchains("//built:toolchain")` + "\n",
		"built/BUILD.bazel": `load("//rules:defs.bzl", "rewheel_toolchain")
rewheel_toolchain(name = "built", rewheel = "rewheel")
toolchain(name = "toolchain", toolchain = ":built", toolchain_type = "//rules:toolchain_type")
`,
	})
	// A copy, since Bazel's sandbox hides a symlink's target if that is under /tmp.
	if err := os.CopyFS(filepath.Join(dir, "built"), os.DirFS(filepath.Dir(BuildRewheel(t)))); err != nil {
		t.Fatal(err)
	}
	return dir
}

// WriteFiles writes files, keyed by slash-separated path, to the module.
func (b *Bazel) WriteFiles(t testing.TB, files map[string]string) {
	t.Helper()
	WriteFiles(t, b.Dir, files)
}

// TryRun runs a Bazel command, and returns its standard output and standard error.
func (b *Bazel) TryRun(command string, args ...string) (stdout, stderr string, err error) {
	root, err := findRoot()
	if err != nil {
		return "", "", err
	}
	options := []string{command, "--color=no", "--curses=no", "--noshow_progress", "--nogenerate_json_trace_profile"}
	if command != "clean" {
		options = append(options, b.Flags...)
	}
	runner := Command{Dir: b.Dir, Env: b.Env}
	if b.Version != "" {
		runner.Env = append(slices.Clip(b.Env), "USE_BAZEL_VERSION="+b.Version)
	}
	output, err := runner.TryRun(context.Background(), filepath.Join(root, "tools", "bazelw"), slices.Concat(b.Startup, options, args)...)
	return output.Stdout, output.Stderr, err
}

// Run runs a command that must succeed, and returns its standard output.
func (b *Bazel) Run(t testing.TB, command string, args ...string) string {
	t.Helper()
	stdout, _, err := b.TryRun(command, args...)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

// RunExpectingFailure runs a command that must fail, and returns its standard output and standard error.
func (b *Bazel) RunExpectingFailure(t testing.TB, command string, args ...string) string {
	t.Helper()
	stdout, stderr, err := b.TryRun(command, args...)
	if err == nil {
		t.Fatalf("bazel %s %s succeeded, expected a failure\n%s%s", command, strings.Join(args, " "), stdout, stderr)
	}
	return stdout + stderr
}

// Build runs bazel build with args and returns the absolute paths of the outputs.
func (b *Bazel) Build(t testing.TB, args ...string) []string {
	t.Helper()
	_, log, err := b.TryRun("build", append([]string{"--show_result=1000"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	var outputs []string
	for line := range strings.Lines(log) {
		path := strings.TrimSpace(line)
		switch link, rest, _ := strings.Cut(path, "/"); {
		case strings.HasPrefix(line, "  /"):
			outputs = append(outputs, path)
		case strings.HasPrefix(line, "  bazel-"):
			// The next build may retarget the symlink.
			dir, err := filepath.EvalSymlinks(filepath.Join(b.Dir, link))
			if err != nil {
				t.Fatal(err)
			}
			outputs = append(outputs, filepath.Join(dir, rest))
		}
	}
	return outputs
}
