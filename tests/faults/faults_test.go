//go:build integration && linux

package faults_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/sdisttest"
)

func TestFaults(t *testing.T) {
	commands := newCommandSpecs(t)
	for name, fault := range map[string]func(testFixture){
		"killed at intervals":       testKillAtIntervals,
		"killed while writing":      testKillWhileWriting,
		"stale temporary directory": testStaleTemporaryDirectory,
		"interrupted":               testInterrupt,
		"disk full":                 testDiskFull,
		"read-only directory":       testReadOnlyDirectory,
		"concurrent runs":           testConcurrentRuns,
		"input truncated":           func(f testFixture) { testInputChange(f, func(input *os.File) error { return input.Truncate(1000) }) },
		"input overwritten":         func(f testFixture) { testInputChange(f, overwriteEnd) },
		"closed standard output":    testClosedStandardOutput,
	} {
		for commandName, spec := range commands {
			t.Run(name+"/"+commandName, func(t *testing.T) { fault(spec.newFixture(t)) })
		}
	}
	for name, fault := range map[string]func(testFixture){
		"disk full":       testForcedDiskFull,
		"concurrent runs": testForcedConcurrentRuns,
	} {
		t.Run("forced/"+name, func(t *testing.T) { fault(commands["apply"].newFixture(t)) })
	}
}

const intervalCount = 8

func (f testFixture) killAfterInterval(interval int) {
	p := f.start()
	time.Sleep(f.duration * time.Duration(interval) / intervalCount)
	p.signal(syscall.SIGKILL)
	p.waitForExit()
}

// expectRecovery allows temporary files and a provenance file, which the next run must remove and reuse, respectively.
func (f testFixture) expectRecovery() {
	f.t.Helper()
	actual := f.takeSnapshot().exclude(temporaryPrefix)
	if maps.Equal(actual, f.complete) {
		return
	}
	if len(actual.exclude(".provenance.json")) > 0 {
		f.t.Fatalf("a killed run left %v", actual)
	}
	f.start().expectSuccess()
	f.expectOneOf(f.complete)
}

func testKillAtIntervals(f testFixture) {
	for interval := range intervalCount {
		f.reset()
		f.killAfterInterval(interval)
		f.expectRecovery()
	}
}

func testKillWhileWriting(f testFixture) {
	f.retryUntilInjected(temporaryPrefix, func(p *process) bool {
		p.signal(syscall.SIGKILL)
		p.waitForExit()
		unpublished := len(f.takeSnapshot().exclude(temporaryPrefix)) == 0
		f.expectRecovery()
		return unpublished
	})
}

// A run that is killed while it fills the working directory or a mount point leaves such a temporary directory.
func testStaleTemporaryDirectory(f testFixture) {
	harness.WriteFiles(f.t, f.dir, map[string]string{"area/out/" + temporaryPrefix + "stale.tmp/partial": ""})
	f.start().expectSuccess()
	f.expectOneOf(f.complete)
}

func testInterrupt(f testFixture) {
	f.retryUntilInjected(temporaryPrefix, func(p *process) bool {
		p.signal(syscall.SIGTERM)
		p.signal(syscall.SIGCONT)
		p.waitForExit()
		f.expectOneOf(nil, f.complete)
		if len(f.takeSnapshot()) > 0 {
			return false
		}
		p.expect(128+int(syscall.SIGTERM), "interrupted")
		return true
	})
}

// startWithUlimit starts the command under a resource limit, given as arguments to ulimit.
func (f testFixture) startWithUlimit(limit string, flags ...string) *process {
	p := f.newProcess(flags...)
	p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$@"`, "sh"}, p.Args...)
	return p.start()
}

func testDiskFull(f testFixture) {
	f.startWithUlimit("-f 1024").expect(1, "file too large", "area/out")
	f.expectOneOf(nil)
}

func testReadOnlyDirectory(f testFixture) {
	// Root ignores permissions, so run as nobody, who may have no access to the binary in the checkout.
	f.mustSucceed(os.CopyFS(f.dir, os.DirFS(filepath.Dir(f.rewheel))))
	f.mustSucceed(os.Chmod(filepath.Dir(f.dir), 0o755), os.Chmod(f.dir, 0o755), os.Chmod(f.path("rewheel"), 0o755), os.Chmod(f.path(f.input), 0o644))
	f.mustSucceed(os.Mkdir(f.path("area/out"), 0o555))
	for _, readOnlyDir := range []string{"area/out", "area"} {
		f.mustSucceed(os.Chmod(f.path(readOnlyDir), 0o555))
		p := f.newProcess()
		if p.Path = f.path("rewheel"); os.Geteuid() == 0 {
			const nobody = 65534
			p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		p.start().expect(1, "cannot write", "area/out", "permission denied")
		f.expectOneOf(nil)
		f.mustSucceed(os.RemoveAll(f.path(readOnlyDir)))
	}
}

func testConcurrentRuns(f testFixture) {
	for range 3 {
		f.reset()
		runs := []*process{f.start(), f.start(), f.start()}
		failed := slices.DeleteFunc(slices.Clone(runs), func(p *process) bool { return p.waitForExit() == 0 })
		minSuccessCount, maxSuccessCount := 1, 1
		switch f.args[0] {
		case "apply", "sdist", "index": // an existing output with identical bytes is a success
			minSuccessCount, maxSuccessCount = len(runs), len(runs)
		case "edit": // it may reuse a completed output directory
			maxSuccessCount = len(runs)
		}
		if successCount := len(runs) - len(failed); successCount < minSuccessCount || successCount > maxSuccessCount {
			f.t.Errorf("%d runs succeeded, expected %d to %d", successCount, minSuccessCount, maxSuccessCount)
		}
		for _, p := range failed {
			p.expect(1, "area/out")
		}
		f.expectOneOf(f.complete)
	}
}

func overwriteEnd(input *os.File) error {
	_, err := input.WriteAt([]byte("changed"), 7<<20)
	return err
}

func testInputChange(f testFixture, change func(*os.File) error) {
	f.retryUntilInjected(f.input, func(p *process) bool {
		input, err := os.OpenFile(f.path(f.input), os.O_WRONLY, 0)
		f.mustSucceed(err)
		f.mustSucceed(change(input), input.Close())
		p.signal(syscall.SIGCONT)
		if p.waitForExit() == 0 {
			f.expectOneOf(f.complete)
			return false
		}
		p.expect(1, f.input)
		f.expectOneOf(nil)
		return true
	})
}

// Paths are printed last, so the output is complete when the write to the closed pipe raises SIGPIPE.
func testClosedStandardOutput(f testFixture) {
	reader, writer, err := os.Pipe()
	f.mustSucceed(err, reader.Close())
	defer writer.Close()
	p := f.newProcess()
	p.Stdout = writer
	p.start().waitForExit()
	if command := f.args[0]; command == "unpack" || command == "index" {
		p.expectSuccess() // these print nothing
	} else if status := p.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGPIPE {
		f.t.Errorf("got %s, expected termination by SIGPIPE: %s", p.ProcessState, &p.stderr)
	}
	f.expectOneOf(f.complete)
}

func TestFullStandardOutputFailsEveryCommand(t *testing.T) {
	f := newSmallFixture(t)
	harness.WriteFiles(t, f.dir, map[string]string{
		sdistName:        string(sdisttest.Pack(sdisttest.NewMembers("demo-1.0", nil))),
		"pyproject.toml": "[project]\nname = 'demo'\nversion = '1.0'\n",
	})
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	f.mustSucceed(err)
	defer full.Close()
	for _, line := range []string{
		"apply WHEEL -o area/out", "apply WHEEL --dry-run", "verify WHEEL", "inspect WHEEL", "inspect WHEEL --json", "diff WHEEL WHEEL", "edit WHEEL",
		"sdist " + sdistName + " -o area/sdist", "editable -o area/editable", "--help", "apply --help", "--version", "completion bash",
	} {
		p := f.withCommand(line).newProcess()
		p.Stdout = full
		p.start().expect(1, "standard output: no space left on device")
	}
}

// otherWheelFlags produce a wheel with the same file name but different contents.
var otherWheelFlags = []string{"--force", "--require=six"}

func testForcedDiskFull(f testFixture) {
	f.start().expectSuccess()
	f.startWithUlimit("-f 1024", otherWheelFlags...).expect(1, "file too large")
	f.expectOneOf(f.complete)
}

func testForcedConcurrentRuns(f testFixture) {
	f.start(otherWheelFlags...).expectSuccess()
	other := f.takeSnapshot()
	for range 5 {
		for _, p := range []*process{f.start("--force"), f.start(otherWheelFlags...), f.start("--force"), f.start(otherWheelFlags...)} {
			p.expectSuccess()
		}
		f.expectOneOf(f.complete, other)
	}
}
