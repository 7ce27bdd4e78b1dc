package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"rules_rewheel/tools/testutil/sdisttest"
)

// mksdist SDIST DIR packs a directory, adding PKG-INFO unless it has one.
func makeSdist(ts *testscript.TestScript, _ bool, args []string) {
	files := map[string]string{}
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[1])), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = ts.ReadFile(filepath.Join(args[1], name))
		}
		return err
	}))
	root := strings.TrimSuffix(filepath.Base(args[0]), ".tar.gz")
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), sdisttest.Pack(sdisttest.NewMembers(root, files)), 0o666))
}

// tarmember SDIST NAME prints a file.
func printTarMember(ts *testscript.TestScript, _ bool, args []string) {
	files, err := sdisttest.ReadFiles([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	contents, found := files[args[1]]
	if !found {
		ts.Fatalf("member %s not found", args[1])
	}
	fmt.Fprint(ts.Stdout(), contents)
}

// tarmembers SDIST prints each member's mode and name, in order.
func printTarMembers(ts *testscript.TestScript, _ bool, args []string) {
	members, err := sdisttest.Unpack([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	for _, member := range members {
		fmt.Fprintf(ts.Stdout(), "%o %s\n", member.Mode, member.Name)
	}
}
