//go:build integration

// Package harness runs real programs for the integration tests.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// FindRoot returns the checkout's root directory.
func FindRoot(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

var buildRewheel = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	// Go relinks nothing if this file is up to date, so all test packages share one build.
	binary := filepath.Join(root, ".build", "bin", "rewheel")
	if err := os.MkdirAll(filepath.Dir(binary), 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(root, ".build", "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	_, err = Command{Dir: root, Env: []string{"CGO_ENABLED=0"}}.TryRun(context.Background(), "go", "build", "-trimpath", "-o", binary, "./tools/rewheel")
	return binary, err
})

// BuildRewheel returns the path of the binary, built from this checkout. Its directory contains no other file.
func BuildRewheel(t testing.TB) string {
	t.Helper()
	binary, err := buildRewheel()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Command configures how programs run. The zero value uses the test's working directory and environment.
type Command struct {
	Dir string
	// Env is added to the test's environment.
	Env   []string
	Stdin string
}

// Output is a program's captured output.
type Output struct{ Stdout, Stderr string }

// TryRun runs a program. On failure, the error includes the program's output.
func (c Command) TryRun(ctx context.Context, program string, args ...string) (Output, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = c.Dir, strings.NewReader(c.Stdin), &stdout, &stderr
	command.Env = append(append(command.Environ(), "REWHEEL_NO_CACHE=1"), c.Env...) // keeps tests out of the user's cache
	err := command.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return Output{stdout.String(), stderr.String()}, err
}

// Run runs a program that must succeed, and returns its standard output.
func (c Command) Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := c.TryRun(context.Background(), program, args...)
	if err != nil {
		t.Fatal(err)
	}
	return output.Stdout
}

// RunExpectingFailure runs a program that must exit with a non-zero status and print expected. It returns stdout and stderr, concatenated.
func (c Command) RunExpectingFailure(t testing.TB, expected, program string, args ...string) string {
	t.Helper()
	output, err := c.TryRun(context.Background(), program, args...)
	combined := output.Stdout + output.Stderr
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || !strings.Contains(combined, expected) {
		t.Fatalf("%s %s: expected a failure with %q, got %v\n%s", program, strings.Join(args, " "), expected, err, combined)
	}
	return combined
}

// Run is Command.Run in the test's working directory.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	return Command{}.Run(t, program, args...)
}

// Apply runs rewheel apply into a new directory, and returns the output wheel's path.
func Apply(t testing.TB, wheel string, flags ...string) string {
	t.Helper()
	paths := Run(t, BuildRewheel(t), append([]string{"apply", wheel, "--output-dir", t.TempDir()}, flags...)...)
	output, _, _ := strings.Cut(paths, "\n")
	return output
}

// WriteFiles writes files under dir, creating directories as needed.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, contents := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(contents), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

// ReadFile returns a file's contents.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	contents, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(contents)
}
