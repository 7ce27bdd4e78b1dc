package native

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// brokenDependency is a DT_NEEDED entry that resolved inside the wheel before the edits, and no longer does.
type brokenDependency struct {
	dependent, provider *memberState
	name                string
	// root is the member that was loaded first. It differs from dependent if the search path was inherited.
	root *memberState
}

// checkDependencies returns the unresolved dependencies to report. Unless allowUnresolved is set, a broken dependency is
// an error, except on a removed library that the system may provide: that is the purpose of removing it.
func (e *editor) checkDependencies(g *dependencyGraph, allowUnresolved bool) ([]manifest.ELFDependency, error) {
	broken := g.findBrokenDependencies()
	rejected := slices.DeleteFunc(slices.Clone(broken), func(d brokenDependency) bool {
		return allowUnresolved || d.provider.removed && systemMayProvide(d.name)
	})
	if len(rejected) > 0 {
		return nil, rejected[0].newError(len(rejected) - 1)
	}
	var unresolved []manifest.ELFDependency
	for _, dependency := range broken {
		unresolved = append(unresolved, manifest.ELFDependency{Member: dependency.dependent.name, Library: dependency.name})
	}
	for _, dependency := range g.after.ListExternal() {
		if m := g.memberOf[dependency.From]; (e.bundler != nil || e.shouldLink(m.name)) && !isSystemRuntime(dependency.Name) {
			unresolved = append(unresolved, manifest.ELFDependency{Member: m.name, Library: dependency.Name})
		}
	}
	slices.SortFunc(unresolved, func(a, b manifest.ELFDependency) int {
		return cmp.Or(strings.Compare(a.Member, b.Member), strings.Compare(a.Library, b.Library))
	})
	return slices.Compact(unresolved), nil
}

// findBrokenDependencies compares loading each member as the root, before and after the edits.
func (g *dependencyGraph) findBrokenDependencies() (broken []brokenDependency) {
	suspects, groups := g.findSuspects()
	if len(suspects) == 0 {
		return nil
	}
	for _, root := range g.members {
		broken = append(broken, g.compareLoads(root, suspects, true)...)
	}
	groupsByRoot := g.findAffectedRoots(groups)
	for _, root := range g.members {
		if slices.ContainsFunc(groupsByRoot[root], func(group *suspectGroup) bool { return group.isOpen(suspects) }) {
			broken = append(broken, g.compareLoads(root, suspects, false)...)
		}
	}
	return broken
}

// compareLoads returns the suspects that resolve from root only before the edits, and deletes them from suspects.
func (g *dependencyGraph) compareLoads(root *memberState, suspects suspectSet, onlyDirect bool) (broken []brokenDependency) {
	var unresolved []loader.Dependency
	isPending := map[loader.Dependency]bool{}
	for binding := range g.after.Load(&root.after) {
		if onlyDirect && binding.From != &root.after {
			break
		} else if binding.Provider == nil && suspects[binding.Name][binding.From] && !isPending[binding.Dependency] {
			unresolved, isPending[binding.Dependency] = append(unresolved, binding.Dependency), true
		}
	}
	oldProviders := map[loader.Dependency]*memberState{}
	for binding := range g.before.Load(&root.before) {
		if len(oldProviders) == len(unresolved) || onlyDirect && binding.From != &root.before {
			break
		}
		dependent := g.memberOf[binding.From]
		name, kept := dependent.change.currentNames[binding.Name]
		if dependency := (loader.Dependency{From: &dependent.after, Name: name}); kept && isPending[dependency] && binding.Provider != nil {
			oldProviders[dependency] = g.memberOf[binding.Provider]
		}
	}
	for _, dependency := range unresolved {
		if provider := oldProviders[dependency]; provider != nil {
			broken = append(broken, brokenDependency{g.memberOf[dependency.From], provider, dependency.Name, root})
			delete(suspects[dependency.Name], dependency.From)
		}
	}
	return broken
}

func (d brokenDependency) newError(otherCount int) error {
	if d.provider.removed {
		return fmt.Errorf("the recipe removes %s, but member %s needs it as %s, which no system library can provide; "+
			"keep it, name the system library with `replace_needed`, or set `allow_unresolved`", d.provider.name, d.dependent.name, d.name)
	}
	problem := fmt.Sprintf("member %q: DT_NEEDED %q no longer resolves to %q", d.dependent.name, d.name, d.provider.name)
	if d.root != d.dependent {
		if problem += fmt.Sprintf(" when loaded through %q", d.root.name); !d.root.after.IsMusl {
			problem += " (RPATH is inherited, RUNPATH is not)"
		}
	}
	if otherCount > 0 {
		problem += fmt.Sprintf(" (other broken dependencies: %d)", otherCount)
	}
	hint := suggestRemedy(loader.Dependency{From: &d.dependent.after, Name: d.name}, &d.provider.after)
	return fmt.Errorf("%s; %s, or set `allow_unresolved` if %s is provided outside the wheel", problem, hint, d.name)
}

// suggestRemedy describes the edit that makes dependency resolve to provider.
func suggestRemedy(dependency loader.Dependency, provider *loader.Object) string {
	if _, isSearched := dependency.From.SearchDirectories()[path.Dir(provider.Path)]; isSearched {
		return fmt.Sprintf("add a file named %q to the same directory", dependency.Name)
	}
	entry, _ := elffile.RelativeToOrigin(path.Dir(dependency.From.Path), path.Dir(provider.Path))
	return fmt.Sprintf("add %q to the search path with `append_search_path`, which keeps the existing entries and their kind", entry)
}
