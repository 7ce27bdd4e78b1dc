package native

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/recipe"
)

func newEditedMember(name string, values elffile.Values, edit recipe.ELFRule) *memberState {
	m := &memberState{name: name, before: loader.Object{Path: name, Values: values}, change: newPendingEdit(values)}
	(&rule{ELFRule: edit}).apply(&m.change)
	m.after = loader.Object{Path: name, Values: m.change.Values}
	return m
}

func generateGraph(random *rand.Rand) *dependencyGraph {
	generateName := func() string { return fmt.Sprintf("lib%d.so", random.IntN(7)) }
	generateEntry := func() string { return fmt.Sprintf("$ORIGIN/../d%d", random.IntN(3)) }
	e, byPath := &editor{isMusl: random.IntN(4) == 0}, map[string]*memberState{}
	for range 10 {
		values := elffile.Values{Soname: []string{"", "", generateName()}[random.IntN(3)]}
		for range random.IntN(4) {
			values.Needed = append(values.Needed, generateName())
			if random.IntN(8) == 0 {
				values.Needed = append(values.Needed, generateEntry()+"/"+generateName())
			}
		}
		if kind := random.IntN(5); kind < 3 {
			setSearchPath(&values, []string{generateEntry(), generateEntry()}, kind < 2)
		}
		edits := []recipe.ELFRule{
			{SetRpath: generateEntry()}, {AppendRunpath: "/opt"}, {PrependRpath: generateEntry()}, {RemoveRpath: true}, {SetSoname: generateName()},
			{AddNeeded: []string{generateName()}}, {RemoveNeeded: []string{generateName()}}, {ReplaceNeeded: map[string]string{generateName(): generateName()}},
		}
		name := fmt.Sprintf("d%d/%s", random.IntN(3), generateName())
		byPath[name] = newEditedMember(name, values, append(edits, make([]recipe.ELFRule, 20)...)[random.IntN(len(edits)+20)])
		byPath[name].before.IsMusl, byPath[name].after.IsMusl = e.isMusl, e.isMusl
	}
	var members []*memberState
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		if random.IntN(30) == 0 {
			e.removed = append(e.removed, &memberState{name: name, removed: true, before: loader.Object{Path: name}})
		} else {
			members = append(members, byPath[name])
		}
	}
	return e.newDependencyGraph(members)
}

// loadEveryRoot is the quadratic definition of findBrokenDependencies.
func loadEveryRoot(g *dependencyGraph) map[loader.Dependency]bool {
	broken := map[loader.Dependency]bool{}
	for _, root := range g.members {
		wasResolved := map[loader.Dependency]bool{}
		for binding := range g.before.Load(&root.before) {
			m := g.memberOf[binding.From]
			if name, kept := m.change.currentNames[binding.Name]; kept && binding.Provider != nil {
				wasResolved[loader.Dependency{From: &m.after, Name: name}] = true
			}
		}
		for binding := range g.after.Load(&root.after) {
			if binding.Provider == nil && wasResolved[binding.Dependency] && g.after.Resolve(binding.Dependency) == nil {
				broken[binding.Dependency] = true
			}
		}
	}
	return broken
}

func TestBrokenDependenciesMatchLoadingEveryRoot(t *testing.T) {
	indirectCount := 0
	for seed := range uint64(5000) {
		g, actual := generateGraph(rand.New(rand.NewPCG(seed, 1))), map[loader.Dependency]bool{}
		for _, d := range g.findBrokenDependencies() {
			if actual[loader.Dependency{From: &d.dependent.after, Name: d.name}] = true; d.root != d.dependent {
				indirectCount++
			}
		}
		if expected := loadEveryRoot(g); !maps.Equal(actual, expected) {
			t.Fatalf("seed %d: got the broken dependencies %v, expected %v", seed, actual, expected)
		}
	}
	if indirectCount < 200 {
		t.Errorf("only %d dependencies broke through another root", indirectCount)
	}
}

func TestRootsThatKeepTheirRpathAreNotLoaded(t *testing.T) {
	var members []*memberState
	edit := recipe.ELFRule{AppendRpath: "$ORIGIN/../extensions"}
	for i := range 100 {
		needed := []string{fmt.Sprintf("lib%d.so", i+1)}
		members = append(members, newEditedMember(fmt.Sprintf("libs/lib%d.so", i), elffile.Values{Needed: needed}, edit),
			newEditedMember(fmt.Sprintf("extensions/%d.so", i), elffile.Values{Needed: needed, Rpath: []string{"$ORIGIN/../libs"}}, edit))
	}
	g := (&editor{}).newDependencyGraph(members)
	_, groups := g.findSuspects()
	for root := range g.findAffectedRoots(groups) {
		if path.Dir(root.name) == "extensions" {
			t.Errorf("%s would be loaded, although its RPATH has the directory of every library", root.name)
		}
	}
}
