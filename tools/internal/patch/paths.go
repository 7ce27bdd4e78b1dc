package patch

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// stripPath removes level leading components, like patch -p. It returns "" if none remain.
func stripPath(path string, level int) string {
	for ; level > 0 && path != ""; level-- {
		_, path, _ = strings.Cut(path, "/")
		path = strings.TrimLeft(path, "/")
	}
	return strings.ReplaceAll(strings.TrimPrefix(path, "./"), "//", "/")
}

// getTopLevel returns the first component of name.
func getTopLevel(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

// displayPath returns the path that identifies the file diff in messages.
func (d *fileDiff) displayPath() string {
	return cmp.Or(d.newRepositoryPath, d.oldRepositoryPath, d.newPath, d.oldPath)
}

// isInPlace reports whether the file diff's two paths denote one file.
func (d *fileDiff) isInPlace() bool {
	return d.oldPath != "" && d.newPath != "" && !d.rename && !d.copy
}

// setRepositoryPaths removes the directories that name the two compared trees, such as a/ and b/, from each path.
func setRepositoryPaths(diffs []*fileDiff) {
	// Only a file diff with two paths shows those directories: they end at the last component that differs.
	depths := make([]int, len(diffs))
	treeDepths := map[string]int{}
	for i, d := range diffs {
		if d.prefixed || !d.isGit && !d.isInPlace() && hasAnyPrefix(cmp.Or(d.newPath, d.oldPath), "a/", "b/") {
			depths[i] = 1
		}
		if !d.isInPlace() {
			continue
		}
		old, updated := strings.Split(path.Dir(d.oldPath), "/"), strings.Split(path.Dir(d.newPath), "/")
		for depth := 1; len(old) == len(updated) && depth <= len(old); depth++ {
			if old[depth-1] != updated[depth-1] {
				depths[i] = depth
			}
		}
		if depths[i] > 0 && len(old) == len(updated) {
			for _, components := range [][]string{old, updated} {
				treeDepths[strings.Join(components[:depths[i]], "/")] = depths[i]
				if d.prefixed { // git writes a/new/x for a new file, and b/old/x for a deleted one
					for _, side := range []string{"a", "b"} {
						treeDepths[path.Join(side, path.Join(components[1:depths[i]]...))] = depths[i]
					}
				}
			}
		}
	}
	for i, d := range diffs {
		for directory := path.Dir(cmp.Or(d.newPath, d.oldPath)); !d.isInPlace() && directory != path.Dir(directory); directory = path.Dir(directory) {
			depths[i] = max(depths[i], treeDepths[directory])
		}
		d.oldRepositoryPath, d.newRepositoryPath = stripPath(d.oldPath, depths[i]), stripPath(d.newPath, depths[i])
	}
}

var (
	auxiliaryDirectories = []string{
		"test", "tests", "testing", "testdata", "test-data", "doc", "docs", "example", "examples",
		"bench", "benches", "benchmark", "benchmarks", "changelog", "changelog.d", "changes", "news", "newsfragments",
	}
	// sourceDirectories conventionally hold a project's importable packages, and nothing else.
	sourceDirectories  = []string{"src", "lib", "py_src"}
	compiledExtensions = []string{
		".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl", ".cu", ".cuh", ".hip", ".m", ".mm", ".s", ".asm",
		".pyx", ".pxd", ".pxi", ".rs", ".go", ".zig", ".f", ".f77", ".f90", ".f95", ".pyf",
	}
)

// isAuxiliaryDirectory reports whether any component of directory conventionally holds tests, documentation or tool settings.
func isAuxiliaryDirectory(directory string) bool {
	return slices.ContainsFunc(strings.Split(directory, "/"), func(component string) bool {
		return slices.Contains(auxiliaryDirectories, strings.ToLower(component)) || len(component) > 2 && component[0] == '.'
	})
}

// isAuxiliaryFile reports whether a file's base name marks it as a test, a document or a tool's settings.
func isAuxiliaryFile(name string) bool {
	base := path.Base(name)
	stem := strings.TrimSuffix(base, path.Ext(base))
	return hasAnyPrefix(base, "test_", ".") || strings.HasSuffix(stem, "_test") ||
		slices.Contains([]string{"conftest", "BUILD", "README"}, stem) || slices.Contains([]string{".md", ".rst"}, path.Ext(base))
}

// isAuxiliaryRoot reports whether the directory root holds a copy of a package's layout rather than its source.
func isAuxiliaryRoot(root string) bool {
	return isAuxiliaryDirectory(root) && !isSourceRoot(root) && !path.IsAbs(root)
}

func isSourceRoot(root string) bool { return slices.Contains(sourceDirectories, path.Base(root)) }

// isCompiledSource also matches a template of such a file, such as x.c.in.
func isCompiledSource(name string) bool {
	if slices.Contains([]string{".in", ".src", ".tp"}, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return slices.Contains(compiledExtensions, strings.ToLower(path.Ext(name)))
}
