package native

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/glob"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// rule is a recipe's ELF rule and the members that it selects.
type rule struct {
	recipe.ELFRule
	errorPrefix string // prefix for error messages
	// matches holds each glob's members, and selected their union. Without globs, every member is selected.
	matches  [][]string
	selected map[string]bool
}

// newRules returns the rules in order of application: the recipe's top-level keys, then elf_rules.
func newRules(w *wheel.Wheel, r recipe.ELF) ([]*rule, error) {
	var rules []*rule
	if r.Edits() || len(r.LinkWheels) > 0 {
		rules = append(rules, &rule{ELFRule: r.ELFRule})
	} else if len(r.Members) > 0 {
		return nil, errNoEdit
	}
	for i, spec := range r.ELFRules {
		errorPrefix := fmt.Sprintf("elf_rules, rule %d: ", i+1)
		if !spec.Edits() {
			return nil, fmt.Errorf("%s%w", errorPrefix, errNoEdit)
		}
		rules = append(rules, &rule{ELFRule: spec, errorPrefix: errorPrefix})
	}
	if len(rules) == 0 {
		return nil, nil
	}
	index := glob.NewIndex(w.Names())
	for _, rule := range rules {
		if err := rule.selectMembers(index); err != nil {
			return nil, fmt.Errorf("%s%w", rule.errorPrefix, err)
		}
	}
	return rules, nil
}

var errNoEdit = errors.New("elf only selects members; add an edit, such as `set_runpath`")

func (r *rule) selectMembers(index glob.Index) error {
	if err := r.Check(); err != nil {
		return err
	}
	r.selected = map[string]bool{}
	for _, pattern := range r.Members {
		matches, err := index.Select(pattern)
		if err != nil {
			return fmt.Errorf("elf: %w", err)
		}
		r.matches = append(r.matches, matches)
		for _, name := range matches {
			r.selected[name] = true
		}
	}
	return nil
}

func (r *rule) selects(member string) bool { return len(r.Members) == 0 || r.selected[member] }

// pendingEdit holds a member's values after the rules applied so far.
type pendingEdit struct {
	elffile.Values
	// currentNames maps each original DT_NEEDED name to its current name. Removed entries are absent.
	currentNames map[string]string
	// ruleInputs holds the values that each rule was applied to.
	ruleInputs map[*rule]elffile.Values
	// choseKind is true if append_search_path or prepend_search_path gave the member its first search path. That is a
	// RUNPATH unless prefersRpath is set.
	choseKind, prefersRpath bool
}

func newPendingEdit(old elffile.Values) pendingEdit {
	change := pendingEdit{Values: old, currentNames: map[string]string{}, ruleInputs: map[*rule]elffile.Values{}}
	for _, name := range old.Needed {
		change.currentNames[name] = name
	}
	return change
}

func (c pendingEdit) renamedDependencies() map[string]string {
	renamed := maps.Clone(c.currentNames)
	maps.DeleteFunc(renamed, func(old, current string) bool { return old == current })
	return renamed
}

func (r *rule) apply(change *pendingEdit) {
	change.ruleInputs[r] = change.Values
	if r.SetSoname != "" {
		change.Soname = r.SetSoname
	}
	if r.SetInterpreter != "" && change.Interpreter != "" {
		change.Interpreter = r.SetInterpreter
	}
	change.ExecutableStack = change.ExecutableStack && !r.ClearExecstack
	r.editSearchPath(change)
	if len(r.ReplaceNeeded)+len(r.RemoveNeeded)+len(r.AddNeeded) > 0 {
		change.editNeeded(r.ReplaceNeeded, r.RemoveNeeded, r.AddNeeded)
	}
}

func (r *rule) editSearchPath(change *pendingEdit) {
	v := &change.Values
	if r.RemoveRunpath {
		v.Runpath = nil
	}
	if r.RemoveRpath {
		v.Rpath = nil
	}
	set, prepended, appended := splitPath(r.SetRunpath+r.SetRpath), splitPath(r.PrependRunpath+r.PrependRpath), splitPath(r.AppendRunpath+r.AppendRpath)
	prepended, appended = append(splitPath(r.PrependSearchPath), prepended...), append(appended, splitPath(r.AppendSearchPath)...)
	if r.AddOrigin {
		prepended = slices.Insert(prepended, 0, elffile.Origin)
	}
	if len(set)+len(prepended)+len(appended) == 0 {
		return
	}
	entries := set
	if len(prepended)+len(appended) > 0 {
		if set == nil {
			entries = v.SearchPath()
		}
		entries = extendPath(prepended, entries, appended)
	}
	asRpath := r.WritesRpath() || !r.WritesRunpath() && v.UsesRpath()
	if v.SearchPath() == nil && r.PrependSearchPath+r.AppendSearchPath != "" && !r.WritesRpath() && !r.WritesRunpath() {
		change.choseKind, asRpath = true, change.prefersRpath
	}
	setSearchPath(v, entries, asRpath)
}

func splitPath(joined string) []string {
	if joined == "" {
		return nil
	}
	return strings.Split(joined, ":")
}

// extendPath concatenates search path entries. Of duplicates it keeps the first, which is the one the loader uses.
func extendPath(prepended, entries, appended []string) []string {
	if len(entries) == 1 && entries[0] == "" { // next to other entries, an empty one means the working directory
		entries = nil
	}
	return removeDuplicates(slices.Concat(prepended, entries, appended))
}

func removeDuplicates(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		isDuplicate := seen[item]
		seen[item] = true
		return isDuplicate
	})
}

func setSearchPath(v *elffile.Values, entries []string, asRpath bool) {
	v.Runpath, v.Rpath = entries, nil
	if asRpath {
		v.Runpath, v.Rpath = nil, entries
	}
}

func (c *pendingEdit) editNeeded(replacements map[string]string, removed, added []string) {
	edit := func(name string) (string, bool) {
		if replacement, replaced := replacements[name]; replaced {
			return replacement, true
		}
		return name, !slices.Contains(removed, name)
	}
	for old, name := range c.currentNames {
		var kept bool
		if c.currentNames[old], kept = edit(name); !kept {
			delete(c.currentNames, old)
		}
	}
	var needed []string
	for _, name := range c.Needed {
		if name, kept := edit(name); kept {
			needed = append(needed, name)
		}
	}
	c.Needed = removeDuplicates(append(needed, added...))
}
