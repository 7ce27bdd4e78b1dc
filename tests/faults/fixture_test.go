//go:build integration && linux

// Package faults_test injects faults into each command that writes files, and checks the resulting state.
package faults_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/sdisttest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	wheelName, sdistName = "demo-1.0-py3-none-any.whl", "demo-1.0.tar.gz"
	temporaryPrefix      = ".rewheel-"
)

// commandSpec is a command line that reads input and writes to the directory area/out.
type commandSpec struct {
	args     []string
	workDir  string
	input    string
	contents []byte
	rewheel  string
	// complete is the snapshot after a run without faults, and duration is that run's wall time.
	complete snapshot
	duration time.Duration
}

func newCommandSpecs(t *testing.T) map[string]*commandSpec {
	randomBytes := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(randomBytes) // never fails
	files := map[string]string{"demo/random.bin": string(randomBytes)}
	for i := range 40 {
		files[fmt.Sprintf("demo/%d/a.py", i)] = fmt.Sprintln("A =", i)
	}
	wheel, sdist := wheeltest.Wheel{Filename: wheelName, Files: files}.Bytes(), sdisttest.Pack(sdisttest.NewMembers("demo-1.0", files))
	commands := map[string]*commandSpec{
		"apply":  {args: []string{"apply", wheelName, "--output-dir=area/out"}, contents: wheel},
		"unpack": {args: []string{"unpack", wheelName, "--output-dir=area/out"}, contents: wheel},
		"index":  {args: []string{"index", wheelName, "--output-dir=area/out"}, contents: wheel},
		"edit":   {args: []string{"edit", wheelName, "--all", "--dir=area/out"}, contents: wheel},
		"sdist":  {args: []string{"sdist", sdistName, "--output-dir=area/out"}, contents: sdist},
	}
	for _, spec := range commands {
		spec.input, spec.rewheel = spec.args[1], harness.BuildRewheel(t)
		f := spec.newFixture(t)
		start := time.Now()
		f.start().expectSuccess()
		spec.duration, spec.complete = time.Since(start), f.takeSnapshot()
	}
	return commands
}

// testFixture is a temporary directory that contains a command's input and the empty directory "area".
type testFixture struct {
	*commandSpec
	t   *testing.T
	dir string
}

func (spec *commandSpec) newFixture(t *testing.T) testFixture {
	f := testFixture{spec, t, t.TempDir()}
	f.reset()
	return f
}

// newSmallFixture returns a fixture with a small wheel and no command line.
func newSmallFixture(t *testing.T) testFixture {
	wheel := wheeltest.Wheel{Filename: wheelName, Files: map[string]string{"demo/a.py": "a\n", "demo/b.py": "b\n", "zed.py": "z\n"}}
	return (&commandSpec{rewheel: harness.BuildRewheel(t), input: wheelName, contents: wheel.Bytes()}).newFixture(t)
}

// withCommand returns a copy of the fixture with another command line, in which WHEEL expands to the input path.
func (f testFixture) withCommand(line string) testFixture {
	f.commandSpec = new(*f.commandSpec)
	f.args = strings.Fields(line)
	for i, arg := range f.args {
		f.args[i] = strings.ReplaceAll(arg, "WHEEL", f.path(f.input))
	}
	return f
}

func (f testFixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f testFixture) mustSucceed(errs ...error) {
	f.t.Helper()
	if err := errors.Join(errs...); err != nil {
		f.t.Fatal(err)
	}
}

func (f testFixture) reset() {
	oldTime := time.Unix(1_000_000_000, 0)
	f.mustSucceed(os.RemoveAll(f.path("area")), os.Mkdir(f.path("area"), 0o755), os.WriteFile(f.path(f.input), f.contents, 0o644), os.Chtimes(f.path(f.input), oldTime, oldTime))
}

// snapshot maps files to their checksums.
type snapshot map[string]uint32

func (f testFixture) takeSnapshot() snapshot {
	files := snapshot{}
	f.mustSucceed(fs.WalkDir(os.DirFS(f.dir), "area", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (!entry.IsDir() || strings.HasPrefix(entry.Name(), temporaryPrefix)) {
			// A directory is recorded as empty, and a dangling symlink is skipped.
			if contents, err := os.ReadFile(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
				files[name] = crc32.ChecksumIEEE(contents)
			}
		}
		return err
	}))
	return files
}

func (files snapshot) exclude(substrings ...string) snapshot {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, _ uint32) bool {
		return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(name, substring) })
	})
	return files
}

func (f testFixture) expectOneOf(allowed ...snapshot) {
	f.t.Helper()
	if actual := f.takeSnapshot(); !slices.ContainsFunc(allowed, func(expected snapshot) bool { return maps.Equal(actual, expected) }) {
		f.t.Fatalf("unexpected snapshot %v", actual)
	}
}

// process is one execution of the command.
type process struct {
	*exec.Cmd
	fixture testFixture
	stderr  strings.Builder
}

func (f testFixture) newProcess(flags ...string) *process {
	p := &process{Cmd: exec.Command(f.rewheel, slices.Concat(f.args, flags)...), fixture: f}
	p.Dir, p.Stderr = f.path(f.workDir), &p.stderr
	return p
}

func (f testFixture) start(flags ...string) *process { return f.newProcess(flags...).start() }

func (p *process) start() *process {
	p.fixture.mustSucceed(p.Start())
	return p
}

func (p *process) signal(signal syscall.Signal) { p.fixture.mustSucceed(p.Process.Signal(signal)) }

// waitForExit returns the exit status, which is -1 after a fatal signal.
func (p *process) waitForExit() int {
	if p.ProcessState == nil {
		_ = p.Wait() // the status is read from ProcessState
	}
	if strings.Contains(p.stderr.String(), "goroutine ") {
		p.fixture.t.Fatalf("the process crashed: %s", &p.stderr)
	}
	return p.ProcessState.ExitCode()
}

func (p *process) expectSuccess() {
	p.fixture.t.Helper()
	p.expect(0)
}

func (p *process) expect(status int, expectedTexts ...string) {
	p.fixture.t.Helper()
	if p.waitForExit() != status {
		p.fixture.t.Fatalf("got %s, expected exit status %d: %s", p.ProcessState, status, &p.stderr)
	}
	harness.ExpectText(p.fixture.t, p.stderr.String(), expectedTexts...)
}

// stopWhenOpen alternates SIGSTOP and SIGCONT, and leaves the process stopped once it has a file open
// whose path contains substring. It returns false if the process exits first.
func (p *process) stopWhenOpen(substring string) bool {
	proc := fmt.Sprintf("/proc/%d/", p.Process.Pid)
	for {
		p.signal(syscall.SIGSTOP)
		for stopped := false; !stopped; {
			stat := harness.ReadFile(p.fixture.t, proc+"stat")
			if strings.Contains(stat, ") Z ") {
				return false
			}
			stopped = strings.Contains(stat, ") T ")
		}
		descriptors, _ := filepath.Glob(proc + "fd/*") // the pattern is valid
		for _, descriptor := range descriptors {
			if path, err := os.Readlink(descriptor); err == nil && strings.Contains(path, substring) {
				return true
			}
		}
		p.signal(syscall.SIGCONT)
		time.Sleep(100 * time.Microsecond)
	}
}

// retryUntilInjected calls inject on processes stopped by stopWhenOpen, until inject reports that the fault took effect.
func (f testFixture) retryUntilInjected(substring string, inject func(*process) (injected bool)) {
	f.t.Helper()
	for range 100 {
		f.reset()
		p := f.start()
		if !p.stopWhenOpen(substring) {
			p.expectSuccess()
		} else if inject(p) {
			return
		}
	}
	f.t.Fatal("every run finished before the fault was injected")
}
