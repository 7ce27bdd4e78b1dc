package sdist

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/limits"
)

// PlanLayout returns the sorted entry names, with a trailing slash on directories, and checks that they are
// safe to extract. It omits directories that the recipe emptied, since Python would import them.
func (a *Archive) PlanLayout() ([]string, error) {
	names := a.Names()
	nonEmpty := memberpath.ParentDirectories(names)
	for directory, wasNonEmpty := range a.directories {
		if directory != "" && (nonEmpty[directory] || !wasNonEmpty) {
			names = append(names, directory+"/")
		}
	}
	slices.Sort(names)
	if clashes := memberpath.FindConflicts(names, false); len(clashes) > 0 {
		return nil, clashes[0]
	}
	return names, a.checkLinks(names)
}

func (a *Archive) isLink(name string) bool { return a.Has(name) && a.members[name].linkTarget != "" }

// checkLinks resolves every link twice, for case-sensitive and case-insensitive file systems.
func (a *Archive) checkLinks(names []string) error {
	links := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !a.isLink(name) })
	if len(links) == 0 {
		return nil
	}
	for _, clash := range memberpath.FindConflicts(names, true) {
		if a.isLink(clash.File) || a.isLink(clash.Other) {
			return fmt.Errorf("%w, and one is a symbolic link; drop it with `remove`", clash)
		}
	}
	for _, normalize := range []func(string) string{strings.Clone, strings.ToLower} {
		targets := map[string]string{}
		for _, name := range links {
			targets[normalize(name)] = normalize(a.members[name].linkTarget)
		}
		for _, name := range links {
			if !resolvesInsideRoot(normalize(name), targets) {
				return fmt.Errorf("member %s is a symbolic link to %.200q, which resolves outside the sdist or loops; drop it with `remove`", name, a.members[name].linkTarget)
			}
		}
	}
	return nil
}

// resolvesInsideRoot resolves name one component at a time: if link points to ".", then "link/.." escapes.
func resolvesInsideRoot(name string, targets map[string]string) bool {
	current, rest := ".", name
	for hops := 0; rest != ""; {
		var component string
		component, rest, _ = strings.Cut(rest, "/")
		next := path.Join(current, component)
		target, isLink := targets[next]
		switch {
		case next == "..":
			return false
		case !isLink:
			current = next
		case hops == limits.LinkHops || len(target) > limits.LinkTarget || path.IsAbs(target) || strings.ContainsAny(target, `\:`):
			return false
		default:
			hops, rest = hops+1, target+"/"+rest
		}
	}
	return true
}
