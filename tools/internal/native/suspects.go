package native

import (
	"cmp"
	"path"
	"slices"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/native/loader"
)

// suspectSet holds, by name, the dependents that had a provider in the wheel, and whose own search path now finds none.
// Whether those dependencies resolve depends on the root that is loaded.
type suspectSet map[string]map[*loader.Object]bool

// suspectGroup holds unresolved dependencies with a provider in one directory.
type suspectGroup struct {
	dependents []*loader.Object
	names      []string
}

// isOpen reports whether any of the group's names is still a suspect's.
func (group *suspectGroup) isOpen(suspects suspectSet) bool {
	for len(group.names) > 0 && len(suspects[group.names[0]]) == 0 {
		group.names = group.names[1:]
	}
	return len(group.names) > 0
}

type suspectGroupKey struct {
	directory string
	// isInheritable is true if the dependents find the provider whenever they inherit directory.
	isInheritable bool
}

func (g *dependencyGraph) findSuspects() (suspectSet, map[suspectGroupKey]*suspectGroup) {
	suspects, groups := suspectSet{}, map[suspectGroupKey]*suspectGroup{}
	addToGroups := func(m *memberState, oldName, name string) (isSuspect bool) {
		if g.after.Resolve(loader.Dependency{From: &m.after, Name: name}) != nil {
			return false
		}
		providers := g.before.ListCandidates(loader.Dependency{From: &m.before, Name: oldName})
		for _, provider := range providers {
			key := suspectGroupKey{path.Dir(provider.Path), m.after.InheritsPaths() && path.Base(provider.Path) == name && !g.memberOf[provider].removed}
			group := cmp.Or(groups[key], &suspectGroup{})
			groups[key], group.dependents, group.names = group, append(group.dependents, &m.after), append(group.names, name)
		}
		return len(providers) > 0
	}
	for _, m := range g.members {
		for oldName, name := range m.change.currentNames {
			if !addToGroups(m, oldName, name) {
				continue
			} else if suspects[name] == nil {
				suspects[name] = map[*loader.Object]bool{}
			}
			suspects[name][&m.after] = true
		}
		// A new name is no suspect, but once it fails, it also fails for the dependents that are loaded later.
		for _, name := range textutil.Subtract(m.after.Values.Needed, m.before.Values.Needed) {
			addToGroups(m, name, name)
		}
	}
	return suspects, groups
}

// findAffectedRoots returns the groups that may be broken when each member is the root, since loading every root is
// quadratic. Such a root loads a changed member, could load from the group's directory, and may now reach a dependent
// through a chain in which no RPATH has that directory.
func (g *dependencyGraph) findAffectedRoots(groups map[suspectGroupKey]*suspectGroup) map[*memberState][]*suspectGroup {
	var changed []*loader.Object
	for _, m := range slices.Concat(g.members, g.removed) {
		if m.removed || g.changesResolution(m) {
			changed = append(changed, &m.before)
		}
	}
	groupsByRoot, loadsChanged := map[*memberState][]*suspectGroup{}, g.before.FindDependents(changed, nil)
	for key, group := range groups {
		isExposed := g.after.FindDependents(group.dependents, func(o *loader.Object) bool { return key.isInheritable && g.after.HasInRpath(o, key.directory) })
		for root := range g.before.FindDirectoryRoots(key.directory) {
			if m := g.memberOf[root]; loadsChanged[root] && isExposed[&m.after] {
				groupsByRoot[m] = append(groupsByRoot[m], group)
			}
		}
	}
	return groupsByRoot
}
