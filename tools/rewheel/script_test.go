package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rewheel": main}) }

// scriptCommands are the custom testscript commands.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"mkwheel":     makeWheel,
	"member":      printMember,
	"members":     printMembers,
	"sha256env":   setHashVariable,
	"status":      expectStatus,
	"mkelf":       makeELF,
	"dynamic":     expectDynamic,
	"serve":       serveDirectory,
	"zeros":       writeZeros,
	"escaped":     writeEscaped,
	"library":     writeLibrary,
	"mksdist":     makeSdist,
	"tarmember":   printTarMember,
	"tarmembers":  printTarMembers,
	"keypair":     makeKeyPair,
	"dssepayload": printPayload,
	"restore":     restoreDirectory,
	"substitute":  substituteText,
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands, RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
		return nil
	}})
}

// mkwheel WHEEL DIR [REQUIREMENT...] packs a directory, adding METADATA, WHEEL and RECORD unless it has them.
func makeWheel(ts *testscript.TestScript, _ bool, args []string) {
	w := wheeltest.Wheel{Filename: filepath.Base(args[0]), Requires: args[2:], Files: map[string]string{}, Modes: map[string]fs.FileMode{}}
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[1])), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode()&0o100 != 0 {
			w.Modes[name] = 0o755
		}
		w.Files[name] = ts.ReadFile(filepath.Join(args[1], name))
		return err
	}))
	_, err := w.Write(ts.MkAbs(filepath.Dir(args[0])))
	ts.Check(err)
}

// member WHEEL NAME checks that the wheel is valid, and prints the member.
func printMember(ts *testscript.TestScript, absent bool, args []string) {
	w, err := wheeltest.ReadValidated(ts.MkAbs(args[0]))
	ts.Check(err)
	contents, found := w.Files[args[1]]
	if found == absent {
		ts.Fatalf("member %s: exists = %t, expected %t", args[1], found, !absent)
	}
	fmt.Fprint(ts.Stdout(), contents)
}

// members WHEEL checks that the wheel is valid, and prints each member's mode and name.
func printMembers(ts *testscript.TestScript, _ bool, args []string) {
	w, err := wheeltest.ReadValidated(ts.MkAbs(args[0]))
	ts.Check(err)
	for _, name := range slices.Sorted(maps.Keys(w.Files)) {
		fmt.Fprintf(ts.Stdout(), "%o %s\n", w.Modes[name].Perm(), name)
	}
}

// sha256env VARIABLE FILE sets the variable to the file's hash.
func setHashVariable(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], digest.Of([]byte(ts.ReadFile(args[1]))).String())
}

// status CODE PROGRAM ARG... runs a program that must fail with that exit code.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || !strings.HasSuffix(err.Error(), "exit status "+args[0]) {
		ts.Fatalf("got %v, expected exit status %s", err, args[0])
	}
}
