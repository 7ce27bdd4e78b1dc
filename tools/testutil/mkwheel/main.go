// Command mkwheel builds a small upstream wheel for the examples, from a description in testdata/wheels.
//
//	mkwheel DESCRIPTION.toml DIR/NAME-VERSION-TAGS.whl
package main

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/fatbintest"
	"rules_rewheel/tools/testutil/wheeltest"
)

type description struct {
	Requires     []string
	Files        map[string]string
	Libraries    map[string]elftest.Library
	GPULibraries map[string]fatbintest.Library `toml:"gpu_libraries"`
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: mkwheel DESCRIPTION.toml DIR/NAME-VERSION-TAGS.whl")
		os.Exit(2)
	}
	if err := buildWheel(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "mkwheel:", err)
		os.Exit(1)
	}
}

func buildWheel(descriptionPath, wheelPath string) error {
	file, err := os.Open(descriptionPath)
	if err != nil {
		return err
	}
	defer file.Close()
	spec := description{Files: map[string]string{}}
	if err := toml.NewDecoder(file).DisallowUnknownFields().Decode(&spec); err != nil {
		return fmt.Errorf("%s: %w", descriptionPath, err)
	}
	var machine elf.Machine
	if strings.HasSuffix(wheelPath, "_aarch64.whl") {
		machine = elf.EM_AARCH64
	}
	for member, library := range spec.Libraries {
		library.Machine = cmp.Or(machine, library.Machine)
		spec.Files[member] = string(library.Bytes())
	}
	for member, library := range spec.GPULibraries {
		library.Machine = machine
		spec.Files[member] = string(library.Bytes())
	}
	_, err = wheeltest.Wheel{Filename: filepath.Base(wheelPath), Files: spec.Files, Requires: spec.Requires}.Write(filepath.Dir(wheelPath))
	return err
}
