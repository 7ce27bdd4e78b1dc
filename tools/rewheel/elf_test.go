package main

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/testscript"

	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/wheeltest"
)

// mkelf FILE [FIELD=VALUE...] writes a library. The fields are elftest.Library's, in TOML.
func makeELF(ts *testscript.TestScript, _ bool, args []string) {
	var library elftest.Library
	ts.Check(toml.NewDecoder(strings.NewReader(strings.Join(args[1:], "\n"))).DisallowUnknownFields().Decode(&library))
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o777))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), library.Bytes(), 0o666))
}

// dynamic WHEEL MEMBER TAG=VALUE... checks a member's dynamic entries with debug/elf.
// The entries must be in the order SONAME, RPATH, RUNPATH, NEEDED.
func expectDynamic(ts *testscript.TestScript, _ bool, args []string) {
	w, err := wheeltest.ReadValidated(ts.MkAbs(args[0]))
	ts.Check(err)
	file, err := elf.NewFile(strings.NewReader(w.Files[args[1]]))
	ts.Check(err)
	var entries []string
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_NEEDED} {
		values, err := file.DynString(tag)
		ts.Check(err)
		for _, value := range values {
			entries = append(entries, fmt.Sprintf("%s=%s", strings.TrimPrefix(tag.String(), "DT_"), value))
		}
	}
	if got, expected := strings.Join(entries, " "), strings.Join(args[2:], " "); got != expected {
		ts.Fatalf("%s has %s, expected %s", args[1], got, expected)
	}
}
