package native

import (
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/base/finding"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/wheel"
)

const (
	inheritedRpathCheck     = "inherited-rpath"
	searchPathEntryCheck    = "search-path-entry"
	trailingDataCheck       = "trailing-data"
	unreachableLibraryCheck = "unreachable-library"
)

// ListCheckNames returns the names of the checks that Edit runs, sorted.
func ListCheckNames() []string {
	return []string{inheritedRpathCheck, searchPathEntryCheck, trailingDataCheck, unreachableLibraryCheck}
}

// checkResult runs the checks that follow the edits, and returns the unresolved dependencies to report.
func (e *editor) checkResult(w *wheel.Wheel, members []*memberState, allowUnresolved bool, ignoredChecks []string) ([]manifest.ELFDependency, error) {
	g := e.newDependencyGraph(members)
	// An invalid entry is reported first, since it is also the cause of any dependency that it breaks.
	for _, m := range g.members {
		if err := checkEntries(m.name, m.before.Values, m.after.Values, e.isMusl); err != nil && !slices.Contains(ignoredChecks, searchPathEntryCheck) {
			return nil, finding.Finding{Check: searchPathEntryCheck, Message: err.Error()}
		}
		if m.appendsToTrailer && !slices.Contains(ignoredChecks, trailingDataCheck) {
			return nil, finding.Finding{Check: trailingDataCheck, Message: fmt.Sprintf("member %q: the edit must append to the file, "+
				"but it ends in data that a program may locate from the end; select the other members with `elf`", m.name)}
		}
	}
	unresolved, err := e.checkDependencies(g, allowUnresolved)
	if err != nil || allowUnresolved { // the remaining checks also find dependencies that may not resolve
		return unresolved, err
	}
	if err := g.checkReachable(e.added); err != nil && !slices.Contains(ignoredChecks, unreachableLibraryCheck) {
		return nil, finding.Finding{Check: unreachableLibraryCheck, Message: err.Error()}
	}
	if e.isMusl || slices.Contains(ignoredChecks, inheritedRpathCheck) { // musl inherits RUNPATH too
		return unresolved, nil
	}
	message, err := g.findLostInheritance(w)
	if message != "" {
		return nil, finding.Finding{Check: inheritedRpathCheck, Message: message + "; use `append_search_path` or `prepend_search_path`, which keep an RPATH"}
	}
	return unresolved, err
}
