//go:build integration && linux

package faults_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"rules_rewheel/tests/harness"
)

// killDuringSwap kills a forced run while all four outputs are symlinks: to the new files if switched, else to the old.
func (f testFixture) killDuringSwap(switched bool) {
	runApply(f)
	f.withCommand(forceLine).killWhen(func() bool { return len(f.readSymlinks()) == 4 && f.exists(outWheel+".intoto.json") == switched })
}

func TestOutputsAreUsableDuringASwap(t *testing.T) {
	key, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	for _, switched := range []bool{false, true} {
		f := newSmallFixture(t)
		f.mustSucceed(err, os.WriteFile(f.path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
		f.killDuringSwap(switched)
		actual := f.takeSnapshot().exclude(temporaryPrefix)
		f.withCommand("verify " + outWheel + " --upstream WHEEL").start().expectSuccess()
		f.withCommand("index area/out -o site").start().expectSuccess()
		harness.Command{Dir: f.dir}.Run(t, "uv", "pip", "install", "--no-cache", "--no-index", "--no-deps", "--target=installed", outWheel)

		// Any run that writes to the directory replaces the symlinks with files.
		f.withCommand("sign " + outWheel + " --key key.pem").start().expectSuccess()
		f.mustSucceed(os.Remove(f.path(outWheel + ".dsse.json")))
		f.expectOneOf(actual)
		harness.ExpectEqual(t, "links", len(f.readSymlinks()), 0)
	}
}

func TestRecoveryKeepsAFileThatReplacedALink(t *testing.T) {
	f := newSmallFixture(t)
	f.killDuringSwap(true)
	f.mustSucceed(os.Remove(f.path(outWheel)), os.WriteFile(f.path(outWheel), []byte("user data"), 0o666))
	f.withCommand(applyLine).start().expect(1, "already exists")
	harness.ExpectEqual(t, "the user's file", harness.ReadFile(t, f.path(outWheel)), "user data")
	harness.ExpectEqual(t, "links", len(f.readSymlinks()), 0)
}

func (f testFixture) killDuringFill() testFixture {
	createOutputDirectory(f)
	unpack := f.withCommand("unpack WHEEL -o .")
	unpack.workDir = "area/out"
	unpack.killWhen(func() bool { return f.exists("area/out/zed.py") })
	return unpack
}

func TestRecoveryKeepsUserChangesToAPartialDirectory(t *testing.T) {
	for _, name := range []string{"area/out/demo/a.py", "area/out/demo/added.py", "area/out/zed.py", "area/out/added.py"} {
		f := newSmallFixture(t)
		unpack := f.killDuringFill()
		harness.WriteFiles(t, f.dir, map[string]string{name: "user data"})
		unpack.start().expect(1, "is not empty: it contains")
		harness.ExpectEqual(t, name, harness.ReadFile(t, f.path(name)), "user data")
	}
}

func TestVerifyRejectsMismatchedProvenanceAfterAKillWithoutLinks(t *testing.T) {
	const provenance = outWheel + ".provenance.json"
	f, noLinks := newSmallFixture(t), scenarios["force without any links"]
	noLinks.prepare(f)
	before := f.takeSnapshot()
	old := harness.ReadFile(t, f.path(provenance))
	p := f.withCommand(noLinks.line).newProcess()
	p.intercept(func(call int32) syscall.Errno {
		if now, err := os.ReadFile(f.path(provenance)); err == nil && string(now) != old {
			return p.killAtStep()
		} else if slices.Contains(noLinks.unsupportedCalls, call) {
			return unix.EPERM
		}
		return 0
	}).expect(-1)
	harness.ExpectEqual(t, "the wheel's checksum", f.takeSnapshot()[outWheel], before[outWheel])
	f.withCommand("verify "+outWheel+" --upstream WHEEL").start().expect(1, "provenance")
	f.withCommand("verify "+outWheel+" --provenance "+provenance).start().expect(1, "provenance")
}

func TestRecoverySurvivesAKillAtEveryStep(t *testing.T) {
	for name, start := range map[string]func(testFixture) testFixture{
		"fill": testFixture.killDuringFill,
		"swap": func(f testFixture) testFixture { f.killDuringSwap(false); return f.withCommand(applyLine + " --force") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newSmallFixture(t)
			start(f).start().expectSuccess()
			complete := f.takeSnapshot()
			for faultStep, recovering := 1, true; recovering; faultStep++ {
				f.reset()
				next, step := start(f), 0
				p := next.newProcess()
				p.intercept(func(call int32) syscall.Errno {
					// Recovery only renames and removes.
					recovering = recovering && slices.Contains([]int32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT}, call)
					if step++; step < faultStep {
						return 0
					}
					return stepFaults["killed"].inject(p, call, true)
				}).expect(-1)
				if !recovering && faultStep < 5 {
					t.Fatal("there was nothing to recover")
				}
				next.start().expectSuccess()
				f.expectOneOf(complete)
			}
		})
	}
}

func TestEditsAfterAKilledEditAreKept(t *testing.T) {
	f, editAgain := newSmallFixture(t), scenarios["edit again"]
	editAgain.prepare(f)
	f.withCommand(editAgain.line).killWhen(func() bool { return !f.exists("area/out/zed.py") })
	harness.WriteFiles(t, f.dir, map[string]string{"area/out/demo/a.py": "user data"})
	f.withCommand(commitLine).start().expect(1, "edit was interrupted")
	f.withCommand(editAgain.line).start().expect(1, "move demo/a.py out of it")
	f.mustSucceed(os.Rename(f.path("area/out/demo/a.py"), f.path("saved.py")))
	f.withCommand(editAgain.line).start().expectSuccess()
	harness.ExpectEqual(t, "the patched file", harness.ReadFile(t, f.path("area/out/demo/a.py")), "A\n")
}

func TestEditDirectoryRejectsConcurrentRuns(t *testing.T) {
	for _, name := range []string{"edit again", "commit"} {
		f, steps := newSmallFixture(t), 0
		scenarios[name].prepare(f)
		f.withCommand(scenarios[name].line).newProcess().intercept(func(int32) syscall.Errno {
			// The first step opens the lock.
			if steps++; steps > 1 {
				f.withCommand([]string{editLine, commitLine}[steps%2]).start().expect(1, "another edit or commit is running in area/out")
			}
			return 0
		}).expectSuccess()
		if steps < 5 {
			t.Errorf("%s made only %d steps", name, steps)
		}
	}
}
