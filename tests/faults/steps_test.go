//go:build integration && linux

package faults_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"rules_rewheel/tests/harness"
)

const (
	outWheel    = "area/out/" + wheelName
	outDistInfo = "area/out/demo-1.0.dist-info"
	applyLine   = "apply WHEEL -o area/out"
	forceLine   = applyLine + " --force --attest --require=six"
	editLine    = "edit WHEEL --dir area/out"
	commitLine  = "commit WHEEL --dir area/out --patch area/fix.patch"
	// The first file diff applies, the second adds a file, and the third is rejected.
	mixedPatch = "--- a/demo/a.py\n+++ b/demo/a.py\n@@ -1 +1 @@\n-a\n+A\n--- /dev/null\n+++ b/new/c.py\n@@ -0,0 +1 @@\n+c\n--- a/demo/b.py\n+++ b/demo/b.py\n@@ -1 +1 @@\n-x\n+y\n"
)

// A scenario is a command that is run once for each of its steps, with a fault injected at that step.
type scenario struct {
	line, workDir string
	prepare       func(testFixture)
	// next is the command line that must succeed afterwards, if it differs from line.
	next string
	// unsupportedCalls are the system calls that fail with EPERM, as on a file system that lacks them.
	unsupportedCalls []int32
	// allowPartial reports whether a state other than "before" and "after" is valid. If it is nil, none is.
	allowPartial func(actual, before snapshot) bool
	// partialOnFailure allows a partial state after a failed or interrupted run, not only after a killed one.
	partialOnFailure bool
	// requiredStates are the results of classifyState that at least one kill must produce.
	requiredStates []string
}

func isMissing(name string) func(actual, before snapshot) bool {
	return func(actual, _ snapshot) bool { return len(actual.exclude(name)) == len(actual) }
}

func runApply(f testFixture) { f.withCommand(applyLine).start().expectSuccess() }

func createOutputDirectory(f testFixture) { f.mustSucceed(os.Mkdir(f.path("area/out"), 0o755)) }

var scenarios = map[string]scenario{
	"first apply": {line: applyLine + " --attest --require=six", next: applyLine, allowPartial: isWheelMissing, requiredStates: []string{"partial"}},
	"force":       {line: forceLine, prepare: runApply, requiredStates: []string{"before, linked", "after, linked"}},
	"force over a user's link": {line: applyLine + " --force --require=six", requiredStates: []string{"before, linked", "after, linked"}, prepare: func(f testFixture) {
		runApply(f)
		f.mustSucceed(os.Rename(f.path(outWheel), f.path("area/kept")), os.Symlink("../kept", f.path(outWheel)))
	}},
	"force without hard links": {line: applyLine + " --force --require=six", prepare: runApply, unsupportedCalls: []int32{unix.SYS_LINKAT}, requiredStates: []string{"after, linked"}},
	"force without any links": {
		line: applyLine + " --force --require=six", prepare: runApply, unsupportedCalls: []int32{unix.SYS_LINKAT, unix.SYS_SYMLINKAT}, requiredStates: []string{"partial"},
		allowPartial: func(actual, before snapshot) bool { return actual[outWheel] == before[outWheel] },
	},
	"unpack into an empty directory": {line: "unpack WHEEL -o area/out", prepare: createOutputDirectory},
	"unpack here":                    {line: "unpack WHEEL -o .", workDir: "area/out", prepare: createOutputDirectory, allowPartial: isMissing(outDistInfo), requiredStates: []string{"partial"}},
	"index here":                     {line: "index WHEEL -o .", workDir: "area/out", prepare: createOutputDirectory, allowPartial: isMissing("simple"), requiredStates: []string{"partial"}},
	"edit here":                      {line: "edit WHEEL --dir .", workDir: "area/out", prepare: createOutputDirectory, allowPartial: isMissing(".rewheel/"), requiredStates: []string{"partial"}},
	"edit again": {line: editLine + " --patch area/fix.patch --remove zed.py", allowPartial: allowAnyState, partialOnFailure: true, requiredStates: []string{"partial"}, prepare: func(f testFixture) {
		f.withCommand(editLine).start().expectSuccess()
		harness.WriteFiles(f.t, f.dir, map[string]string{"area/fix.patch": mixedPatch})
	}},
	"commit": {line: commitLine, allowPartial: allowAnyState, partialOnFailure: true, requiredStates: []string{"partial"}, prepare: func(f testFixture) {
		f.withCommand(editLine).start().expectSuccess()
		harness.WriteFiles(f.t, f.dir, map[string]string{"area/out/demo/a.py": "edited\n"})
	}},
}

func isWheelMissing(actual, _ snapshot) bool { return actual[outWheel] == 0 }

// A partial edit directory cannot be mistaken for a complete one, so only the next run's result is checked.
func allowAnyState(_, _ snapshot) bool { return true }

// A stepFault's inject function is called for each system call from the fault step onward.
type stepFault struct {
	inject func(p *process, call int32, first bool) syscall.Errno
	// canRollBack is true if the fault lets the process restore the previous state.
	canRollBack bool
	statuses    []int
}

var stepFaults = map[string]stepFault{
	"killed": {statuses: []int{-1}, inject: func(p *process, _ int32, _ bool) syscall.Errno { return p.killAtStep() }},
	"interrupted": {statuses: []int{0, 128 + int(syscall.SIGTERM)}, canRollBack: true, inject: func(p *process, _ int32, first bool) syscall.Errno {
		if first {
			p.signal(syscall.SIGTERM)
		}
		return 0
	}},
	"ENOSPC once": {statuses: []int{0, 1}, canRollBack: true, inject: func(_ *process, _ int32, first bool) syscall.Errno { return failWithENOSPCIf(first) }},
	"persistent ENOSPC": {statuses: []int{0, 1}, inject: func(_ *process, call int32, _ bool) syscall.Errno {
		return failWithENOSPCIf(call != unix.SYS_UNLINKAT)
	}},
}

func failWithENOSPCIf(full bool) syscall.Errno {
	if full {
		return unix.ENOSPC
	}
	return 0
}

func TestFaultAtEveryStep(t *testing.T) {
	for name, sc := range scenarios {
		for faultName, fault := range stepFaults {
			t.Run(name+"/"+faultName, func(t *testing.T) {
				t.Parallel()
				seen := sc.runAllSteps(newSmallFixture(t), fault)
				for _, state := range append([]string{"before"}, sc.requiredStates...) {
					if faultName == "killed" && !seen[state] {
						t.Errorf("no kill produced the state %q; got %v", state, seen)
					}
				}
			})
		}
	}
}

// runAllSteps injects fault at each step, and returns the set of resulting states.
func (sc scenario) runAllSteps(base testFixture, fault stepFault) map[string]bool {
	f := base.withCommand(sc.line)
	f.workDir = sc.workDir
	next := f
	if sc.next != "" {
		next = f.withCommand(sc.next)
	}
	if sc.prepare != nil {
		sc.prepare(base)
	}
	f.mustSucceed(os.CopyFS(f.path("start"), os.DirFS(f.path("area"))))
	restoreInitialState := func() {
		f.mustSucceed(os.RemoveAll(f.path("area")), os.CopyFS(f.path("area"), os.DirFS(f.path("start"))))
	}
	before, userSymlinks := f.takeSnapshot(), f.readSymlinks()
	next.start().expectSuccess()
	final := f.takeSnapshot()
	restoreInitialState()
	f.start().expectSuccess()
	after := f.takeSnapshot()

	seen, recoveredTrees := map[string]bool{}, map[string]bool{}
	for faultStep := 1; ; faultStep++ {
		restoreInitialState()
		p, step := f.newProcess(), 0
		p.intercept(func(call int32) syscall.Errno {
			if slices.Contains(sc.unsupportedCalls, call) {
				return unix.EPERM
			} else if step++; step < faultStep {
				return 0
			}
			return fault.inject(p, call, step == faultStep)
		})
		if step < faultStep {
			p.expectSuccess()
			f.expectOneOf(after)
			return seen
		}

		actual, status := f.takeSnapshot().exclude(temporaryPrefix), p.waitForExit()
		state := classifyState(actual, before, after, slices.ContainsFunc(f.readSymlinks(), isTemporary))
		seen[state] = true
		fail := func(problem string) {
			f.t.Fatalf("step %d: %s; status %d, state %q, files %v: %s", faultStep, problem, status, state, f.takeSnapshot(), &p.stderr)
		}
		switch log := p.stderr.String(); {
		case !slices.Contains(fault.statuses, status), status == 0 && state != "after":
			fail("unexpected exit status")
		case status == 1 && !strings.Contains(log, "no space left on device"):
			fail("the error does not name ENOSPC")
		case strings.HasPrefix(state, "partial") && (sc.allowPartial == nil || !sc.allowPartial(actual, before)):
			fail("the output is neither the old nor the new")
		case state == "before" && !slices.Equal(f.readSymlinks(), userSymlinks):
			fail("the user's symlink was removed")
		case sc.workDir == "" && len(before) == 0 && sc.prepare != nil && !f.exists("area/out"):
			fail("the user's directory was removed")
		case fault.canRollBack && !sc.partialOnFailure && status == 1 && state != "before" && !strings.Contains(log, "are complete"):
			fail("a failed run changed the output")
		case status > 1 && !strings.Contains(log, "interrupted"):
			fail("an interrupted run did not report the interruption")
		case status > 1 && len(actual) != len(f.takeSnapshot()):
			fail("an interrupted run left temporary files")
		case status > 1 && !sc.partialOnFailure && state != "before" && state != "after":
			fail("an interrupted run left a partial output")
		}

		tree := f.describeTree()
		if recoveredTrees[tree] {
			continue
		}
		recoveredTrees[tree] = true
		// The next run may fail only because a complete output already exists.
		if p := next.start(); p.waitForExit() == 0 {
			f.expectOneOf(final)
		} else if state == "after" {
			f.expectOneOf(after)
		} else {
			fail("the next run failed with " + p.stderr.String())
		}
		if len(f.readSymlinks()) > 0 {
			fail("symlinks remain after the next run")
		}
	}
}

func classifyState(actual, before, after snapshot, linked bool) string {
	state := "partial"
	if maps.Equal(actual, before) {
		state = "before"
	} else if maps.Equal(actual, after) {
		state = "after"
	}
	if linked {
		state += ", linked"
	}
	return state
}

// describeTree returns all that a run can observe of earlier ones: each entry's name, mode and contents.
func (f testFixture) describeTree() string {
	description := fmt.Sprint(f.takeSnapshot(), f.readSymlinks())
	f.mustSucceed(fs.WalkDir(os.DirFS(f.dir), "area", func(name string, _ fs.DirEntry, err error) error {
		info, statErr := os.Lstat(f.path(name))
		if statErr == nil {
			description += fmt.Sprintln(name, info.Mode())
		}
		return errors.Join(err, statErr)
	}))
	return description
}

// readSymlinks returns the targets of the symlinks among the outputs.
func (f testFixture) readSymlinks() (targets []string) {
	entries, _ := os.ReadDir(f.path("area/out")) // it may not exist yet
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join(f.path("area/out"), entry.Name())); err == nil && !isTemporary(entry.Name()) {
			targets = append(targets, target)
		}
	}
	return targets
}

func isTemporary(name string) bool { return strings.HasPrefix(name, temporaryPrefix) }

func (f testFixture) exists(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}
