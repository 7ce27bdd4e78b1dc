package loader

import (
	"path"
	"slices"
)

// The methods in this file match dependencies by name and target alone, so they cover every load order and search path.

// ListCandidates returns the objects that could provide dependency: first by file name, then by SONAME.
func (r *Resolver) ListCandidates(dependency Dependency) []*Object {
	name := path.Base(dependency.Name)
	return slices.DeleteFunc(slices.Concat(r.byName[name], r.bySoname[name]), func(o *Object) bool { return o.Target != dependency.From.Target })
}

// ListExternal returns the dependencies that have no candidate in the set.
func (r *Resolver) ListExternal() (external []Dependency) {
	for _, object := range r.objects {
		for _, name := range object.Values.Needed {
			if dependency := (Dependency{object, name}); len(r.ListCandidates(dependency)) == 0 {
				external = append(external, dependency)
			}
		}
	}
	return external
}

// FindDependents returns objects, and every object that may load one of them, directly or not. It neither includes nor
// follows an object for which skip, which may be nil, returns true.
func (r *Resolver) FindDependents(objects []*Object, skip func(*Object) bool) map[*Object]bool {
	found, isVisited := map[*Object]bool{}, map[string]bool{}
	for queue := slices.Clone(objects); len(queue) > 0; queue = queue[1:] {
		if found[queue[0]] || skip != nil && skip(queue[0]) {
			continue
		}
		found[queue[0]] = true
		for _, name := range []string{path.Base(queue[0].Path), queue[0].Values.Soname} {
			if !isVisited[name] {
				queue, isVisited[name] = append(queue, r.byNeeded[name]...), true
			}
		}
	}
	return found
}

// FindDirectoryRoots returns every root whose Load may include an object in one of directories.
func (r *Resolver) FindDirectoryRoots(directories ...string) map[*Object]bool {
	var openers, contents []*Object
	for _, directory := range directories {
		openers, contents = append(openers, r.byOpenedDirectory[directory]...), append(contents, r.byDirectory[directory]...)
	}
	roots := r.FindDependents(openers, nil)
	for _, object := range contents {
		roots[object] = true
	}
	return roots
}

// HasInRpath reports whether object has directory in an RPATH, which its dependencies inherit.
func (r *Resolver) HasInRpath(object *Object, directory string) bool {
	_, isSearched := r.cachedDirectories(object)[directory]
	return isSearched && object.InheritsPaths()
}

// FindDependencies maps each object that one of roots may load, directly or not, to that root. It neither includes nor
// follows an object for which skip, which may be nil, returns true.
func (r *Resolver) FindDependencies(roots []*Object, skip func(*Object) bool) map[*Object]*Object {
	rootOf := map[*Object]*Object{}
	var visit func(object, root *Object)
	visit = func(object, root *Object) {
		for _, name := range object.Values.Needed {
			for _, candidate := range r.ListCandidates(Dependency{object, name}) {
				if rootOf[candidate] == nil && (skip == nil || !skip(candidate)) {
					rootOf[candidate] = root
					visit(candidate, root)
				}
			}
		}
	}
	for _, root := range roots {
		visit(root, root)
	}
	return rootOf
}
