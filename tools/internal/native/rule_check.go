package native

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/native/elffile"
)

// checkRulesMatched fails if a glob selected no editable member, or an edit found nothing to change.
func checkRulesMatched(rules []*rule, members []*memberState) error {
	skipReasons, inputs := map[string]string{}, map[*rule][]elffile.Values{}
	var dynamicNames []string
	for _, m := range members {
		if skipReasons[m.name] = m.skipReason; m.skipReason == "" {
			dynamicNames = append(dynamicNames, m.name)
		}
		for r, values := range m.change.ruleInputs {
			inputs[r] = append(inputs[r], values)
		}
	}
	for _, r := range rules {
		if err := r.checkSelection(skipReasons, dynamicNames); err != nil {
			return fmt.Errorf("%s%w", r.errorPrefix, err)
		}
		if err := r.checkEditsMatched(inputs[r]); err != nil {
			return fmt.Errorf("%s%w", r.errorPrefix, err)
		}
	}
	return nil
}

// checkSelection takes the skipReason of each ELF member, and the names of those that have none.
func (r *rule) checkSelection(skipReasons map[string]string, dynamicNames []string) error {
	isDynamic := func(name string) bool {
		kind, isELF := skipReasons[name]
		return isELF && kind == ""
	}
	for i, pattern := range r.Members {
		switch matches := r.matches[i]; {
		case slices.ContainsFunc(matches, isDynamic):
		case matches[0] == pattern:
			kind, isELF := skipReasons[pattern]
			if !isELF {
				kind = "not an ELF file"
			}
			return fmt.Errorf("elf: member %s is %s, so it has no dynamic section to edit%s", pattern, kind, textutil.DidYouMean(pattern, dynamicNames))
		default:
			return fmt.Errorf("elf: %q matches %s, but no dynamically linked ELF file%s", pattern, matches[0], textutil.DidYouMean(pattern, dynamicNames))
		}
	}
	if len(dynamicNames) == 0 {
		return errors.New("the recipe has ELF edits, but the wheel has no dynamically linked ELF file; remove the edits, or use a Linux wheel")
	}
	// The loader would resolve the shared SONAME to whichever library it loaded first.
	if r.SetSoname != "" && len(r.Members) == 0 && len(dynamicNames) > 1 {
		return fmt.Errorf("set_soname would give all %d ELF members the same SONAME; select one library with `elf`, as in %q", len(dynamicNames), dynamicNames[0])
	}
	return nil
}

func (r *rule) checkEditsMatched(inputs []elffile.Values) error {
	seenNeeded, seenRunpath, seenRpath := map[string]bool{}, false, false
	var seenProgram bool
	for _, v := range inputs {
		seenProgram = seenProgram || v.Interpreter != ""
		for _, name := range v.Needed {
			seenNeeded[name] = true
		}
		seenRunpath, seenRpath = seenRunpath || v.Runpath != nil, seenRpath || v.Rpath != nil
	}
	for _, edit := range []struct {
		key   string
		names []string
	}{{"replace_needed", slices.Sorted(maps.Keys(r.ReplaceNeeded))}, {"remove_needed", r.RemoveNeeded}} {
		for _, name := range edit.names {
			if !seenNeeded[name] {
				return fmt.Errorf("%s: no selected member needs %q%s", edit.key, name, textutil.DidYouMean(name, slices.Sorted(maps.Keys(seenNeeded))))
			}
		}
	}
	// With neither tag present, the files are already as requested. With only the other tag, the recipe has the wrong key.
	switch {
	case r.SetInterpreter != "" && !seenProgram:
		return errors.New("set_interpreter: no selected member is a dynamically linked program, and a library has no interpreter")
	case r.RemoveRunpath && !r.RemoveRpath && !seenRunpath && seenRpath && !r.WritesRpath():
		return errors.New("remove_runpath: the selected members have an RPATH, but no RUNPATH; use `remove_rpath`")
	case r.RemoveRpath && !r.RemoveRunpath && !seenRpath && seenRunpath && !r.WritesRunpath():
		return errors.New("remove_rpath: the selected members have a RUNPATH, but no RPATH; use `remove_runpath`")
	}
	return nil
}
