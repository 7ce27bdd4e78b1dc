// Package loader simulates the library search of glibc's and musl's dynamic loaders over a given set of files.
package loader

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/native/elffile"
)

// Object is an installed shared library or executable.
type Object struct {
	// Path is clean, slash-separated, and relative to a root that all objects share.
	Path   string
	Target elffile.Target
	Values elffile.Values
	// IsMusl selects musl's rules: a RUNPATH is treated as an RPATH, and a SONAME is ignored.
	IsMusl bool
}

// InheritsPaths reports whether the object searches the paths of its dependents, and passes its own on.
func (o *Object) InheritsPaths() bool { return o.Values.Runpath == nil || o.IsMusl }

// Resolver resolves dependencies within a set of installed objects. It is not safe for concurrent use.
type Resolver struct {
	objects []*Object
	// byName and bySoname index the objects by base name and by SONAME, and byNeeded by the base names of their dependencies.
	byName, bySoname, byNeeded map[string][]*Object
	directories                map[*Object]map[string]int
	// byDirectory indexes the objects by their own directory, and byOpenedDirectory by each other directory that they load from.
	byDirectory, byOpenedDirectory map[string][]*Object
}

// NewResolver returns a resolver for objects.
func NewResolver(objects []*Object) *Resolver {
	r := &Resolver{
		objects: objects, directories: map[*Object]map[string]int{},
		byName: map[string][]*Object{}, bySoname: map[string][]*Object{}, byNeeded: map[string][]*Object{},
		byDirectory: map[string][]*Object{}, byOpenedDirectory: map[string][]*Object{},
	}
	for _, object := range objects {
		name := path.Base(object.Path)
		r.byName[name] = append(r.byName[name], object)
		if soname := object.Values.Soname; soname != "" && soname != name {
			r.bySoname[soname] = append(r.bySoname[soname], object)
		}
		ownDirectory, openedDirectories := path.Dir(object.Path), slices.Collect(maps.Keys(r.cachedDirectories(object)))
		r.byDirectory[ownDirectory] = append(r.byDirectory[ownDirectory], object)
		for _, needed := range object.Values.Needed {
			r.byNeeded[path.Base(needed)] = append(r.byNeeded[path.Base(needed)], object)
			if libraryPath, isRelative := elffile.ExpandOrigin(needed, ownDirectory); isRelative {
				openedDirectories = append(openedDirectories, path.Dir(libraryPath))
			}
		}
		for _, directory := range openedDirectories {
			if directory != ownDirectory {
				r.byOpenedDirectory[directory] = append(r.byOpenedDirectory[directory], object)
			}
		}
	}
	return r
}

// Dependency is one DT_NEEDED entry of an object.
type Dependency struct {
	From *Object
	Name string
}

// Binding is a dependency and the object it resolves to. Provider is nil if it does not resolve within the set.
type Binding struct {
	Dependency
	Provider *Object
}

// Resolve returns the provider that the dependent's own search path leads to, or nil.
func (r *Resolver) Resolve(dependency Dependency) *Object { return r.search(dependency, nil) }

// Load resolves the transitive dependencies of root lazily, in the loader's breadth-first order.
func (r *Resolver) Load(root *Object) iter.Seq[Binding] {
	return func(yield func(Binding) bool) {
		loaded := map[string]*Object{} // by SONAME and by DT_NEEDED name
		addSoname := func(object *Object) {
			if _, exists := loaded[object.Values.Soname]; !exists && !object.IsMusl {
				loaded[object.Values.Soname] = object
			}
		}
		addSoname(root)
		inheritsFrom := map[*Object]*Object{root: nil}
		for queue := []*Object{root}; len(queue) > 0; queue = queue[1:] {
			owner := r.findRpathOwner(queue[0], inheritsFrom[queue[0]])
			for _, name := range queue[0].Values.Needed {
				dependency := Dependency{queue[0], name}
				found, known := loaded[name]
				if !known {
					found = r.search(dependency, inheritsFrom)
					if !strings.Contains(name, "/") { // a path may resolve differently for each object
						loaded[name] = found
					}
				}
				if _, seen := inheritsFrom[found]; found != nil && !seen {
					inheritsFrom[found], queue = owner, append(queue, found)
					addSoname(found)
				}
				if !yield(Binding{dependency, found}) {
					return
				}
			}
		}
	}
}

// findRpathOwner returns object if its RPATH differs from the one that it inherits from previous, and otherwise previous.
// This keeps the chain that search follows short, however deep the dependencies are.
func (r *Resolver) findRpathOwner(object, previous *Object) *Object {
	directories := r.cachedDirectories(object)
	if !object.InheritsPaths() || len(directories) == 0 || previous != nil && maps.Equal(directories, r.cachedDirectories(previous)) {
		return previous
	}
	return object
}

// search uses the object's RUNPATH or, if it has none, its RPATH and then each RPATH in the chain that loaded it.
func (r *Resolver) search(dependency Dependency, inheritsFrom map[*Object]*Object) *Object {
	if strings.Contains(dependency.Name, "/") {
		libraryPath, _ := elffile.ExpandOrigin(dependency.Name, path.Dir(dependency.From.Path))
		return r.findFirst(Dependency{dependency.From, path.Base(libraryPath)}, map[string]int{path.Dir(libraryPath): 0})
	}
	for owner := dependency.From; owner != nil && len(r.byName[dependency.Name]) > 0; owner = inheritsFrom[owner] {
		if found := r.findFirst(dependency, r.cachedDirectories(owner)); found != nil || !owner.InheritsPaths() {
			return found
		}
	}
	return nil
}

// findFirst returns the match in the directory with the lowest index. Like the loader, it skips objects for other targets.
func (r *Resolver) findFirst(dependency Dependency, directories map[string]int) (best *Object) {
	var bestIndex int
	for _, candidate := range r.byName[dependency.Name] {
		index, searched := directories[path.Dir(candidate.Path)]
		if searched && candidate.Target == dependency.From.Target && (best == nil || index < bestIndex) {
			best, bestIndex = candidate, index
		}
	}
	return best
}

func (r *Resolver) cachedDirectories(object *Object) map[string]int {
	if r.directories[object] == nil {
		r.directories[object] = object.SearchDirectories()
	}
	return r.directories[object]
}

// SearchDirectories maps each $ORIGIN-relative directory of the object's search path to its index in that path.
func (o *Object) SearchDirectories() map[string]int {
	directories := map[string]int{}
	for index, entry := range o.Values.SearchPath() {
		directory, relative := elffile.ExpandOrigin(entry, path.Dir(o.Path))
		if _, isDuplicate := directories[directory]; relative && !isDuplicate {
			directories[directory] = index
		}
	}
	return directories
}

// IsLibraryName reports whether a path ends in a name such as libz.so or libz.so.1.
func IsLibraryName(file string) bool { return strings.Contains(path.Base(file)+".", ".so.") }
