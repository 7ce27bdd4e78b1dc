package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/wheel"
)

var (
	sourceExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".cu", ".m", ".mm", ".f", ".f90", ".pyx", ".pxi", ".rs"}
	headerExtensions = []string{".h", ".hh", ".hpp", ".hxx", ".cuh", ".pxd"}
)

// checkCompiledSources finds changed sources of the wheel's binaries, which nothing recompiles.
func checkCompiledSources(s *subject) ([]string, error) {
	sources, err := s.listChangedMembers(slices.Concat(sourceExtensions, headerExtensions)...)
	if err != nil || len(sources) == 0 {
		return nil, err
	}
	modules := indexExtensions(s.wheel.Members())
	var messages []string
	report := func(source *wheel.Member, certainty string, compiled *wheel.Member) {
		messages = append(messages, fmt.Sprintf("a change to member %s has no effect, since it %s compiled into %s; rebuild the binary and `replace` it too, or patch the sdist", source.Name(), certainty, compiled.Name()))
	}
	var undecided []*wheel.Member
	for _, source := range sources {
		name := source.Name()
		switch siblings := modules[strings.TrimSuffix(getImportPath(name), path.Ext(name))]; {
		case s.hasUpstream() && source.UpstreamName() == "", getImportPath(name) == "", isUnderDirectory(name, "include", "includes"):
		case siblings != nil && !isHeader(name):
			if !s.hasUpstream() || !s.isSupplied(siblings[0].member) {
				report(source, "is", siblings[0].member)
			}
		case s.hasUpstream():
			undecided = append(undecided, source)
		}
	}
	if len(undecided) == 0 {
		return messages, nil
	}

	binaries, err := s.listBinaries(true)
	if err != nil || len(binaries) == 0 {
		return messages, err
	}
	var staleBinaries, scripts []*wheel.Member
	for _, file := range binaries {
		if !s.isSupplied(file.member) {
			staleBinaries = append(staleBinaries, file.member)
		}
	}
	for _, member := range s.wheel.Members() {
		if name := member.Name(); path.Ext(name) == ".py" && path.Base(name) != "setup.py" && !isTestOrExample(name) {
			scripts = append(scripts, member)
		}
	}
	var paths, baseNames []string
	for _, source := range undecided {
		directory, base := path.Split(source.Name())
		paths, baseNames = append(paths, path.Join(path.Base(directory), base)), append(baseNames, base)
	}
	// Assertions, tracebacks, panics and debug information hold the paths of a binary's sources.
	compiledInto, err := findReferences(staleBinaries, paths)
	if err != nil {
		return nil, err
	}
	// Python code that names a source compiles it at run time.
	loadedBy, err := findReferences(scripts, baseNames)
	if err != nil {
		return nil, err
	}
	for i, source := range undecided {
		if compiled := compiledInto[paths[i]]; compiled != nil {
			report(source, "is", compiled)
		} else if name := source.Name(); len(staleBinaries) == len(binaries) && loadedBy[baseNames[i]] == nil && !isHeader(name) && !isTestOrExample(name) {
			report(source, "is not named by any Python file, and is probably", findNearestMember(staleBinaries, name))
		}
	}
	return messages, nil
}

func isHeader(name string) bool {
	return slices.Contains(headerExtensions, strings.ToLower(path.Ext(name)))
}

// findNearestMember returns the first candidate in the closest directory that contains both it and name.
func findNearestMember(candidates []*wheel.Member, name string) *wheel.Member {
	for directory := path.Dir(name); directory != "."; directory = path.Dir(directory) {
		if i := slices.IndexFunc(candidates, func(m *wheel.Member) bool { return strings.HasPrefix(m.Name(), directory+"/") }); i >= 0 {
			return candidates[i]
		}
	}
	return candidates[0]
}
