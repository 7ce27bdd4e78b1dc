package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkShadowedModules finds changed .py files that Python does not run, because it imports a compiled module or a package first.
func checkShadowedModules(s *subject) ([]string, error) {
	sources, err := s.listChangedMembers(".py")
	if err != nil || len(sources) == 0 {
		return nil, err
	}
	modules, removedModules := indexExtensions(s.wheel.Members()), indexExtensions(s.wheel.Removed())
	isStale := func(e extension) bool { return !s.hasUpstream() || !s.isSupplied(e.member) }
	mypycLibrary, remedy := findSharedMypycLibrary(s, modules), "`remove` the compiled module if the source can run alone, or `replace` it with a rebuilt one"
	if mypycLibrary != nil {
		remedy = "mypyc's modules call each other directly, so `remove` all of them, or `replace` them with rebuilt ones"
	}
	var messages []string
	for _, source := range sources {
		module := strings.TrimSuffix(getImportPath(source.Name()), ".py")
		shadowing := modules[module]
		if len(shadowing) == 0 && removedModules[module] != nil {
			shadowing = mypycLibrary
		}
		if packageFile := strings.TrimSuffix(source.Name(), ".py") + "/__init__.py"; s.wheel.Has(packageFile) {
			messages = append(messages, fmt.Sprintf("a change to member %s has no effect, since Python imports the package %s instead; change that file, or `remove` the package", source.Name(), packageFile))
		} else if i := slices.IndexFunc(shadowing, isStale); i >= 0 {
			messages = append(messages, fmt.Sprintf("a change to member %s has no effect, since Python runs the compiled %s instead; %s", source.Name(), shadowing[i].member.Name(), remedy))
		}
	}
	return messages, nil
}

// findSharedMypycLibrary returns the library that holds the code of a group of modules, if a module still loads it.
func findSharedMypycLibrary(s *subject, modules map[string][]extension) []extension {
	names := slices.Sorted(maps.Keys(modules))
	if !slices.ContainsFunc(names, func(module string) bool { return s.wheel.Has(module + ".py") }) {
		return nil
	}
	for _, module := range names {
		// A module that was compiled alone has a library named after it.
		if stem, isLibrary := strings.CutSuffix(module, "__mypyc"); isLibrary && !s.wheel.Has(stem+".py") {
			return modules[module]
		}
	}
	return nil
}
