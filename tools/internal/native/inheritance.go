package native

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/wheel"
)

// In glibc, a library without a RUNPATH also searches the RPATH of each object in the chain that loaded it. That ends if
// the RPATH becomes a RUNPATH, or if the library gains a RUNPATH of its own.

// mayInheritRpath reports whether the kind of the member's first search path depends on the members that load it. Those
// are known only after the first pass.
func (m *memberState) mayInheritRpath() bool {
	v := m.before.Values
	return m.change.choseKind && v.Interpreter == "" && (v.Soname != "" || strings.HasPrefix(path.Base(m.name), "lib"))
}

// editDeferredMembers is the second pass. It gives an RPATH to each deferred member that may rely on an inherited one.
func (e *editor) editDeferredMembers(w *wheel.Wheel) error {
	deferred := slices.DeleteFunc(slices.Clone(w.Members()), func(member *wheel.Member) bool {
		m := e.members[member.Name()]
		return m == nil || !m.deferred
	})
	if len(deferred) == 0 {
		return nil
	}
	g := e.newDependencyGraph(e.listMembers(w))
	var owners []*loader.Object
	for _, m := range g.members {
		if m.before.Values.UsesRpath() {
			owners = append(owners, &m.before)
		}
	}
	ownerOf := g.before.FindDependencies(owners, nil)
	e.inheritsRpath = map[string]bool{}
	for _, member := range deferred {
		m := e.members[member.Name()]
		if ownerOf[&m.before] == nil {
			continue
		}
		searches := slices.ContainsFunc(m.before.Values.Needed, func(name string) bool {
			return !isSystemRuntime(name) || len(g.before.ListCandidates(loader.Dependency{From: &m.before, Name: name})) > 0
		})
		if !searches {
			var err error
			if searches, err = m.referencesDlopen(); err != nil {
				return err
			}
		}
		e.inheritsRpath[m.name] = searches
	}
	return e.editMembers(w, deferred)
}

func referencesDlopen(member *wheel.Member) (bool, error) {
	contents, err := member.Open()
	if err != nil {
		return false, err
	}
	return elffile.ReferencesDlopen(contents, member.Size())
}

// expandSearchPath maps each directory of an object's search path to its entry. One that is not relative to $ORIGIN maps to itself.
func expandSearchPath(object *loader.Object) map[string]string {
	entries := map[string]string{}
	for _, entry := range object.Values.SearchPath() {
		if directory, relative := elffile.ExpandOrigin(entry, path.Dir(object.Path)); relative {
			entries[directory] = entry
		} else if entry != "" {
			entries[entry] = entry
		}
	}
	return entries
}

// inheritanceCheck finds the lookups that a new RUNPATH may break, and that the loader simulation cannot see: dlopen, and
// DT_NEEDED entries of libraries outside the wheel. It ignores a directory that the recipe removes explicitly.
type inheritanceCheck struct {
	*dependencyGraph
	wheel       *wheel.Wheel
	searchPaths map[*loader.Object]map[string]string // by edited object
	// external holds one dependency of each edited object that is neither in the wheel nor a system runtime.
	external map[*loader.Object]string
	// cannotRely holds, for shared and for private directories, the objects that make no such lookup, nor do their
	// dependencies. It keeps each directory from visiting the same libraries again.
	cannotRely map[bool]map[*loader.Object]bool
}

// findLostInheritance describes the first such lookup, or returns "".
func (g *dependencyGraph) findLostInheritance(w *wheel.Wheel) (finding string, err error) {
	if !slices.ContainsFunc(g.members, (*memberState).gainsRunpath) {
		return "", nil
	}
	c := inheritanceCheck{g, w, map[*loader.Object]map[string]string{}, map[*loader.Object]string{}, map[bool]map[*loader.Object]bool{true: {}, false: {}}}
	owners := map[string][]*loader.Object{} // by the directories that were in their RPATH, and are still in their search path
	for _, m := range g.members {
		c.searchPaths[&m.after] = expandSearchPath(&m.after)
		for directory := range expandSearchPath(&m.before) {
			if m.before.Values.UsesRpath() && c.searchPaths[&m.after][directory] != "" {
				owners[directory] = append(owners[directory], &m.after)
			}
		}
		for _, name := range slices.Backward(m.after.Values.Needed) {
			if !isSystemRuntime(name) && len(g.before.ListCandidates(loader.Dependency{From: &m.before, Name: name})) == 0 &&
				!slices.ContainsFunc(g.after.ListCandidates(loader.Dependency{From: &m.after, Name: name}), func(o *loader.Object) bool { return g.memberOf[o] != nil }) {
				c.external[&m.after] = name
			}
		}
	}
	for _, directory := range slices.Sorted(maps.Keys(owners)) {
		if finding, err := c.checkDirectory(directory, owners[directory]); finding != "" || err != nil {
			return finding, err
		}
	}
	return "", nil
}

func (m *memberState) gainsRunpath() bool {
	return m.before.Values.Runpath == nil && m.after.Values.Runpath != nil
}

func (c inheritanceCheck) checkDirectory(directory string, owners []*loader.Object) (string, error) {
	isShared := !c.isPrivate(directory)
	if !isShared && !c.directories[directory] {
		return "", nil
	}
	hasDirectory := func(o *loader.Object) bool { return c.searchPaths[o][directory] != "" }
	cannotRely := func(o *loader.Object) bool { return c.cannotRely[isShared][o] }
	converted := slices.DeleteFunc(slices.Clone(owners), func(o *loader.Object) bool { return o.Values.UsesRpath() })
	// convertedOwnerOf holds the objects that no longer pass the directory on, with the owner whose conversion is the cause.
	convertedOwnerOf := c.after.FindDependencies(converted, func(o *loader.Object) bool { return cannotRely(o) || hasDirectory(o) && o.Values.UsesRpath() })
	for _, owner := range converted {
		convertedOwnerOf[owner] = owner
	}
	ownerOf := c.after.FindDependencies(owners, cannotRely)
	affected := slices.AppendSeq(slices.Collect(maps.Keys(ownerOf)), slices.Values(converted))
	slices.SortFunc(affected, func(a, b *loader.Object) int { return strings.Compare(a.Path, b.Path) })
	isConclusive := true // for all dependencies, whatever the directory
	for _, object := range affected {
		m, owner := c.memberOf[object], convertedOwnerOf[object]
		if m == nil {
			continue
		}
		var cause string
		if owner != nil {
			cause = fmt.Sprintf("member %q: its RPATH would become a RUNPATH, so its dependencies no longer search %q", c.memberOf[owner].name, c.searchPaths[owner][directory])
		} else if owner = ownerOf[object]; m.gainsRunpath() && !hasDirectory(object) {
			cause = fmt.Sprintf("member %q: with a RUNPATH, it no longer searches %q from the RPATH of %q", m.name, c.searchPaths[owner][directory], c.memberOf[owner].name)
		} else {
			isConclusive = false
			continue
		}
		if name := c.external[object]; name != "" && isShared {
			return fmt.Sprintf("%s; %q needs %s from outside the wheel, which may rely on that entry", cause, m.name, name), nil
		}
		if hasDirectory(object) || m.before.Values.Runpath != nil {
			isConclusive = isConclusive && (ownerOf[object] == nil || m.before.Values.Runpath != nil)
			continue
		}
		if callsDlopen, err := m.referencesDlopen(); err != nil {
			return "", err
		} else if callsDlopen {
			return fmt.Sprintf("%s; %q calls dlopen, which may rely on that entry", cause, m.name), nil
		}
	}
	for object := range ownerOf {
		c.cannotRely[isShared][object] = isConclusive
	}
	return "", nil
}

// isPrivate reports whether an install directory belongs to this wheel alone: it is in a regular package of the wheel, or
// in a NAME.libs directory that the wheel has. Wheels share namespace packages, such as nvidia.
func (c inheritanceCheck) isPrivate(directory string) bool {
	_, relative, inSitePackages := strings.Cut(directory, "/site-packages/")
	topLevel, _, _ := strings.Cut(relative, "/")
	return inSitePackages && topLevel != "nvidia" && (c.wheel.Has(topLevel+"/__init__.py") || strings.HasSuffix(topLevel, ".libs") && c.directories[directory])
}
