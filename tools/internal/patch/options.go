package patch

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/base/glob"
)

// Options maps the paths in a patch to a tree's names.
type Options struct {
	Strip   *int     // number of leading path components to remove; if nil, the mapping is inferred
	Include []string // globs of the parts to apply; empty selects every part
	Exclude []string // globs of the parts to omit
}

// Validate rejects a negative strip level or an invalid glob.
func (o Options) Validate() error {
	if o.Strip != nil && *o.Strip < 0 {
		return fmt.Errorf("`patch_strip` is %d; expected 0 or more", *o.Strip)
	}
	for _, list := range o.listGlobs() {
		for _, pattern := range list.patterns {
			if err := glob.Validate(pattern); err != nil {
				return fmt.Errorf("`%s`: %w", list.key, err)
			}
		}
	}
	return nil
}

type globList struct {
	key      string
	patterns []string
}

func (o Options) listGlobs() []globList {
	return []globList{{"patch_include", o.Include}, {"patch_exclude", o.Exclude}}
}

// includes reports whether Options.Include selects a file, given its member name and its path in the repository.
func (doc *parsedPatch) includes(name, repositoryPath string) bool {
	return len(doc.Include) == 0 || matchesAny(doc.includeSet, name) || doc.Strip == nil && matchesAny(doc.includeSet, repositoryPath)
}

func (doc *parsedPatch) excludes(name, repositoryPath string) bool {
	return matchesAny(doc.excludeSet, name, repositoryPath)
}

// matchesAny ignores empty names.
func matchesAny(patterns glob.Set, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name != "" && patterns.Matches(name) })
}

// listPaths returns the paths that the globs of the recipe key can select, and the repository paths that they cannot.
func (p *plan) listPaths(key string) (names, repositoryPaths []string) {
	for _, d := range p.fileDiffs {
		names = append(names, d.source, d.target)
		repositoryPaths = append(repositoryPaths, d.oldRepositoryPath, d.newRepositoryPath)
	}
	if p.Strip == nil || key == "patch_exclude" {
		names, repositoryPaths = append(names, repositoryPaths...), nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), repositoryPaths
}

// checkGlobs fails if a glob matches no path in any of the patches that have it.
func checkGlobs(plans []*plan) error {
	type keyedGlob struct{ key, pattern string }
	var globs []keyedGlob
	users, isMatched := map[keyedGlob][]*plan{}, map[keyedGlob]bool{}
	for _, p := range plans {
		for _, list := range p.listGlobs() {
			names, _ := p.listPaths(list.key)
			getIndex := sync.OnceValue(func() glob.Index { return glob.NewIndex(names) })
			for _, pattern := range list.patterns {
				if g := (keyedGlob{list.key, pattern}); !isMatched[g] {
					matches, _ := getIndex().Filter(pattern) // parsePatch validated it
					globs, users[g], isMatched[g] = append(globs, g), append(users[g], p), len(matches) > 0
				}
			}
		}
	}
	unmatchedIndex := slices.IndexFunc(globs, func(g keyedGlob) bool { return !isMatched[g] })
	if unmatchedIndex < 0 {
		return nil
	}
	g := globs[unmatchedIndex]
	var names, repositoryPaths []string
	for _, p := range users[g] {
		selectable, other := p.listPaths(g.key)
		names, repositoryPaths = append(names, selectable...), append(repositoryPaths, other...)
	}
	if matchesAny(glob.NewSet([]string{g.pattern, "**/" + g.pattern}), repositoryPaths...) && !strings.HasPrefix(g.pattern, "*.") {
		return fmt.Errorf("`%s` %q matches no stripped path in the patches; %s", g.key, g.pattern, inferenceHint)
	}
	_, err := glob.Select(g.pattern, names)
	return fmt.Errorf("`%s`, among the paths in the patches: %w", g.key, err)
}

const inferenceHint = "remove `patch_strip`, so that each patch's mapping is inferred"
