package bazel

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/install"
	"rules_rewheel/tools/internal/native/loader"
)

// VenvLinks lists the paths that Starlark, which cannot read a wheel, links into virtual
// environments. A path is relative to site-packages, or starts with one of venvPrefixes.
type VenvLinks struct {
	// Target is the wheel's label, for errors. It is "" if no virtual environment is created.
	Target string
	// Declared are listed by the user. Inherited come from the replaced upstream package.
	Declared, Inherited []string
}

const dataPrefix = ".data/"

var venvPrefixes = map[memberpath.Scheme]string{memberpath.Scripts: dataPrefix + "scripts/", memberpath.Headers: dataPrefix + "headers/", memberpath.Data: dataPrefix + "data/"}

// sharedPackage is a namespace, although each wheel that installs into it has an __init__.py.
const sharedPackage = "nvidia"

// check fails for a file that Python would not find in the environment, and for a dangling link.
func (v VenvLinks) check(files []install.File, distInfo string) error {
	if v.Target == "" {
		return nil
	}
	paths, exists := make([]string, len(files)), map[string]bool{}
	for i, file := range files {
		paths[i] = venvPrefixes[file.Scheme] + file.Name
		exists[paths[i]] = true
	}
	maps.Copy(exists, memberpath.ParentDirectories(paths))
	for _, link := range v.Declared {
		if !exists[link] {
			return fmt.Errorf("%s lists %q, but the wheel does not install that path%s", v.Target, link, textutil.DidYouMean(link, slices.Sorted(maps.Keys(exists))))
		}
	}
	unlinked := v.findUnlinkedPaths(paths, exists, distInfo)
	// Outside site-packages, rules_python links files that it generates.
	dangling := slices.DeleteFunc(slices.Clone(v.Inherited), func(link string) bool { return exists[link] || strings.HasPrefix(link, dataPrefix) })
	switch {
	case len(unlinked)+len(dangling) == 0:
		return nil
	case len(v.Inherited) == 0:
		return fmt.Errorf("with venvs_site_packages, some of the wheel's files could be missing from the environment; extend %s with:%s", v.Target, formatAttribute("venv_paths", unlinked))
	}
	return fmt.Errorf("with venvs_site_packages, upstream's links into the environment would omit added files or point to removed ones; make %s a replacement that also has:%s%s",
		v.Target, formatAttribute("added", unlinked), formatAttribute("removed", dangling))
}

// findUnlinkedPaths returns the minimal set of paths that covers every file that needs a link and has none.
func (v VenvLinks) findUnlinkedPaths(paths []string, exists map[string]bool, distInfo string) []string {
	links := slices.Concat(v.Declared, v.Inherited)
	linked, containsLink := map[string]bool{distInfo: true}, memberpath.ParentDirectories(links)
	for _, link := range links {
		linked[link] = true
	}
	isPackage := func(directory string) bool { return directory != sharedPackage && exists[directory+"/__init__.py"] }
	needsLink := func(name string) bool {
		// Without inherited links, the wheel's directory is also on sys.path, which suffices for files that no other wheel can shadow.
		switch top, _, nested := strings.Cut(name, "/"); {
		case path.Ext(name) == ".pyc":
			return false
		case len(v.Inherited) > 0:
			return true
		case !nested:
			return path.Ext(name) == ".pth"
		default:
			return !strings.ContainsAny(top, ".-") && (containsLink[top] || !isPackage(top) && isModule(name))
		}
	}
	unlinked := map[string]bool{}
	for _, name := range paths {
		if needsLink(name) && findShortestPrefix(name, func(p string) bool { return linked[p] }) == "" {
			unlinked[findShortestPrefix(name, func(p string) bool { return p == name || isPackage(p) && !containsLink[p] })] = true
		}
	}
	return slices.Sorted(maps.Keys(unlinked))
}

// formatAttribute returns a list attribute as a line of a BUILD file, or "" if values is empty.
func formatAttribute(name string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return fmt.Sprintf("\n    %s = [%s],", name, strings.Join(quoted, ", "))
}

func isModule(name string) bool {
	return slices.Contains([]string{".py", ".pyd"}, path.Ext(name)) || loader.IsLibraryName(name)
}

// findShortestPrefix returns the shortest of name and its parent directories that satisfies predicate, or "".
func findShortestPrefix(name string, predicate func(string) bool) string {
	for end := range len(name) + 1 {
		if (end == len(name) || name[end] == '/') && predicate(name[:end]) {
			return name[:end]
		}
	}
	return ""
}
