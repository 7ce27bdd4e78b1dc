package recipe

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

// ELF changes the dynamic sections of libraries and programs.
type ELF struct {
	ELFRule
	ELFRules        []ELFRule `toml:"elf_rules" flag:"elf-rule" value:"TABLE" help:"additional ELF edits, each with its own elf globs"`
	LinkWheels      []Path    `toml:"link_wheels" flag:"link-wheel" value:"WHEEL" help:"wheels in the same environment whose libraries are needed; adds $ORIGIN entries for them"`
	Bundle          []Path    `toml:"bundle" flag:"bundle" value:"FILE" help:"shared libraries to copy into the wheel under unique names; their dependents are relinked"`
	AllowUnresolved bool      `toml:"allow_unresolved" flag:"allow-unresolved" help:"allow an edit that leaves a dependency inside the wheel unresolved"`
}

// ELFRule is one set of edits for the members that its globs choose.
type ELFRule struct {
	Members           []string          `toml:"elf" flag:"elf" value:"GLOB" help:"members to edit (default: every dynamic ELF member)"`
	PrependSearchPath string            `toml:"prepend_search_path" flag:"prepend-search-path" value:"PATHS" help:"entries to put first in RPATH or RUNPATH, whichever the file has"`
	AppendSearchPath  string            `toml:"append_search_path" flag:"append-search-path" value:"PATHS" help:"entries to put last in RPATH or RUNPATH, whichever the file has"`
	SetRunpath        string            `toml:"set_runpath" flag:"set-runpath" value:"PATHS" help:"new RUNPATH; separate entries with colons"`
	PrependRunpath    string            `toml:"prepend_runpath" flag:"prepend-runpath" value:"PATHS" help:"entries to put first in RUNPATH"`
	AppendRunpath     string            `toml:"append_runpath" flag:"append-runpath" value:"PATHS" help:"entries to put last in RUNPATH"`
	RemoveRunpath     bool              `toml:"remove_runpath" flag:"remove-runpath" help:"remove RUNPATH"`
	SetRpath          string            `toml:"set_rpath" flag:"set-rpath" value:"PATHS" help:"new RPATH; separate entries with colons"`
	PrependRpath      string            `toml:"prepend_rpath" flag:"prepend-rpath" value:"PATHS" help:"entries to put first in RPATH"`
	AppendRpath       string            `toml:"append_rpath" flag:"append-rpath" value:"PATHS" help:"entries to put last in RPATH"`
	RemoveRpath       bool              `toml:"remove_rpath" flag:"remove-rpath" help:"remove RPATH"`
	AddOrigin         bool              `toml:"add_origin" flag:"add-origin" help:"put $ORIGIN first in the search path"`
	SetSoname         string            `toml:"set_soname" flag:"set-soname" value:"NAME" help:"new SONAME"`
	AddNeeded         []string          `toml:"add_needed" flag:"add-needed" value:"NAME" help:"libraries to add to NEEDED"`
	ReplaceNeeded     map[string]string `toml:"replace_needed" flag:"replace-needed" value:"OLD=NEW" help:"libraries to rename in NEEDED"`
	RemoveNeeded      []string          `toml:"remove_needed" flag:"remove-needed" value:"NAME" help:"libraries to remove from NEEDED"`
	ClearExecstack    bool              `toml:"clear_execstack" flag:"clear-execstack" help:"make the stack non-executable"`
	SetInterpreter    string            `toml:"set_interpreter" flag:"set-interpreter" value:"PATH" help:"new ELF interpreter of programs"`
	Shrink
}

// WritesRunpath reports whether the rule asks for a RUNPATH.
func (r ELFRule) WritesRunpath() bool { return r.SetRunpath+r.PrependRunpath+r.AppendRunpath != "" }

// WritesRpath reports whether the rule asks for an RPATH.
func (r ELFRule) WritesRpath() bool { return r.SetRpath+r.PrependRpath+r.AppendRpath != "" }

// Edits reports whether the rule asks for any change.
func (r ELFRule) Edits() bool {
	return r.Shrinks() || r.WritesRunpath() || r.WritesRpath() || r.RemoveRunpath || r.RemoveRpath || r.AddOrigin || r.ClearExecstack ||
		r.PrependSearchPath+r.AppendSearchPath+r.SetSoname+r.SetInterpreter != "" || len(r.AddNeeded)+len(r.ReplaceNeeded)+len(r.RemoveNeeded) > 0
}

// Check refuses keys that contradict each other, and values that a loader would misread.
func (r ELFRule) Check() error {
	switch {
	case r.WritesRunpath() && r.WritesRpath():
		return errors.New("a file keeps either RUNPATH or RPATH, but both are asked for; for different members, give each a rule in `elf_rules`")
	case r.WritesRunpath() && r.RemoveRunpath:
		return errors.New("remove_runpath contradicts the new RUNPATH; to replace the old one, use set_runpath alone")
	case r.WritesRpath() && r.RemoveRpath:
		return errors.New("remove_rpath contradicts the new RPATH; to replace the old one, use set_rpath alone")
	}
	problems := []error{
		r.Shrink.Check(),
		checkSearchPath("prepend_search_path", r.PrependSearchPath), checkSearchPath("append_search_path", r.AppendSearchPath),
		checkSearchPath("set_runpath", r.SetRunpath), checkSearchPath("prepend_runpath", r.PrependRunpath), checkSearchPath("append_runpath", r.AppendRunpath),
		checkSearchPath("set_rpath", r.SetRpath), checkSearchPath("prepend_rpath", r.PrependRpath), checkSearchPath("append_rpath", r.AppendRpath),
	}
	if r.SetInterpreter != "" && (!path.IsAbs(r.SetInterpreter) || strings.ContainsFunc(r.SetInterpreter, unicode.IsControl)) {
		problems = append(problems, fmt.Errorf("set_interpreter: %q is not an absolute path such as /lib64/ld-linux-x86-64.so.2; the kernel does not expand $ORIGIN, and resolves a relative path from the working directory", r.SetInterpreter))
	}
	if r.SetSoname != "" {
		problems = append(problems, checkLibraryName("set_soname", r.SetSoname))
	}
	for _, name := range r.AddNeeded {
		problems = append(problems, checkLibraryName("add_needed", name))
	}
	for _, old := range slices.Sorted(maps.Keys(r.ReplaceNeeded)) {
		problems = append(problems, checkLibraryName("replace_needed", r.ReplaceNeeded[old]))
		if slices.Contains(r.RemoveNeeded, old) {
			problems = append(problems, fmt.Errorf("%q is in both replace_needed and remove_needed; keep one", old))
		}
	}
	return errors.Join(problems...)
}

func checkSearchPath(key, joined string) error {
	const quotingHint = "if a shell dropped $ORIGIN, put the value in single quotes"
	if joined == "" {
		return nil
	}
	for entry := range strings.SplitSeq(joined, ":") {
		switch {
		case entry == "":
			return fmt.Errorf("%s: %q has an empty entry, which would load libraries from the working directory; %s", key, joined, quotingHint)
		case strings.HasPrefix(entry+"/", "/../"):
			return fmt.Errorf("%s: the entry %q goes up from the root directory; %s", key, entry, quotingHint)
		case strings.ContainsFunc(entry, unicode.IsControl):
			return fmt.Errorf("%s: the entry %q has a control character; join entries with colons", key, entry)
		}
	}
	return nil
}

func checkLibraryName(key, name string) error {
	if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%s: %q is not a library's name; expected one such as libz.so.1", key, name)
	}
	return nil
}
