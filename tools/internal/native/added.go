package native

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/wheel"
)

// findAddedLibraries returns the names of the libraries that file edits added. A generated wheel has no upstream to add to.
func findAddedLibraries(w *wheel.Wheel) map[string]bool {
	added := map[string]bool{}
	hasUpstream := slices.ContainsFunc(w.Members(), func(member *wheel.Member) bool { return member.UpstreamName() != "" })
	for _, member := range w.Members() {
		if hasUpstream && member.UpstreamName() == "" && loader.IsLibraryName(member.Name()) {
			added[member.Name()] = true
		}
	}
	return added
}

// checkReachable fails if the wheel has a library that a member needs but never finds, whichever member is loaded first,
// and the recipe introduced the library or the dependency.
func (g *dependencyGraph) checkReachable(added map[string]bool) error {
	var dependencies []loader.Dependency
	var dependents []*loader.Object
	providers := map[loader.Dependency]*memberState{}
	unreached, directories := map[loader.Dependency]bool{}, map[string]bool{}
	for _, m := range g.members {
		newNames := textutil.Subtract(m.after.Values.Needed, m.before.Values.Needed)
		for _, name := range m.after.Values.Needed {
			dependency := loader.Dependency{From: &m.after, Name: name}
			if path.IsAbs(name) || g.after.Resolve(dependency) != nil {
				continue
			}
			candidates := g.after.ListCandidates(dependency)
			for _, candidate := range candidates {
				if provider := g.memberOf[candidate]; provider != nil && (added[provider.name] || slices.Contains(newNames, name)) {
					dependencies, providers[dependency], unreached[dependency] = append(dependencies, dependency), provider, true
				}
			}
			for _, candidate := range candidates {
				if unreached[dependency] {
					dependents, directories[path.Dir(candidate.Path)] = append(dependents, &m.after), true
				}
			}
		}
	}
	// A root helps only through an RPATH or by loading the library first. Most are found from a root that nothing loads.
	isRoot, mayLoadProvider := g.after.FindDependents(dependents, nil), g.after.FindDirectoryRoots(slices.Collect(maps.Keys(directories))...)
	isLoaded := g.after.FindDependencies(slices.Collect(maps.Keys(isRoot)), nil)
	for _, topLevel := range []bool{true, false} {
		for _, root := range g.members {
			if len(unreached) == 0 || !isRoot[&root.after] || !mayLoadProvider[&root.after] || (isLoaded[&root.after] == nil) != topLevel {
				continue
			}
			for binding := range g.after.Load(&root.after) {
				if binding.Provider != nil {
					delete(unreached, binding.Dependency)
				}
			}
		}
	}
	for _, dependency := range dependencies {
		if provider := providers[dependency]; unreached[dependency] {
			return fmt.Errorf("member %q needs %q, but the loader will not find %q; %s",
				g.memberOf[dependency.From].name, dependency.Name, provider.name, suggestRemedy(dependency, &provider.after))
		}
	}
	return nil
}
