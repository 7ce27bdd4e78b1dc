package native

import (
	"maps"
	"path"
	"slices"

	"rules_rewheel/tools/internal/native/loader"
)

// dependencyGraph holds the dynamic members and their dependencies, before and after the edits.
type dependencyGraph struct {
	members, removed []*memberState
	before, after    *loader.Resolver
	// memberOf has no entry for a library of a linked wheel.
	memberOf map[*loader.Object]*memberState
	// directories holds the install directory of each object.
	directories map[string]bool
}

func (e *editor) newDependencyGraph(members []*memberState) *dependencyGraph {
	g := &dependencyGraph{
		members: slices.DeleteFunc(slices.Clone(members), func(m *memberState) bool { return m.skipReason != "" }),
		removed: e.removed, memberOf: map[*loader.Object]*memberState{}, directories: map[string]bool{},
	}
	var before, after []*loader.Object
	if e.linker != nil {
		after = slices.Collect(maps.Values(e.linker.used))
	}
	for _, m := range g.members {
		before, after = append(before, &m.before), append(after, &m.after)
		g.memberOf[&m.before], g.memberOf[&m.after] = m, m
	}
	for _, m := range e.removed {
		before, g.memberOf[&m.before] = append(before, &m.before), m
	}
	for _, object := range slices.Concat(before, after) {
		g.directories[path.Dir(object.Path)] = true
	}
	g.before, g.after = loader.NewResolver(before), loader.NewResolver(after)
	return g
}

// changesResolution reports whether a member's edit can affect how any dependency resolves within the graph.
func (g *dependencyGraph) changesResolution(m *memberState) bool {
	listDirectories := func(object *loader.Object) []string {
		indexes := object.SearchDirectories()
		maps.DeleteFunc(indexes, func(directory string, _ int) bool { return !g.directories[directory] })
		return slices.SortedFunc(maps.Keys(indexes), func(a, b string) int { return indexes[a] - indexes[b] })
	}
	listInternalNames := func(r *loader.Resolver, object *loader.Object) []string {
		return slices.DeleteFunc(slices.Clone(object.Values.Needed), func(name string) bool {
			return len(r.ListCandidates(loader.Dependency{From: object, Name: name})) == 0
		})
	}
	return m.before.Values.Soname != m.after.Values.Soname || m.before.InheritsPaths() != m.after.InheritsPaths() ||
		!slices.Equal(listInternalNames(g.before, &m.before), listInternalNames(g.after, &m.after)) ||
		!slices.Equal(listDirectories(&m.before), listDirectories(&m.after))
}
