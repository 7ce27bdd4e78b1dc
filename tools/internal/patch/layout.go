package patch

import (
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// layout is the location of a wheel's packages in the repository that a patch comes from. A root
// is the directory that contains a package, such as "" or "src/".
type layout struct {
	stage          *stagedTree
	roots          []string          // sorted, without duplicates
	rootOf         map[string]string // keyed by top-level name, for the packages that the patch changes
	hasCompetitors bool              // some package has a second candidate root
}

// The evidence that a path in a patch denotes a member, from weakest to strongest.
const (
	directoryMatches = 1 + iota
	nameMatches
	blobMatches
	includedBonus = blobMatches // a part that patch_include selects outranks every other
)

// splitRoots yields each way to split repositoryPath into a root and a relative path, shortest root first.
func splitRoots(repositoryPath string) iter.Seq2[string, string] {
	return func(yield func(root, relative string) bool) {
		for relative := repositoryPath; relative != ""; _, relative, _ = strings.Cut(relative, "/") {
			if root := strings.TrimSuffix(repositoryPath, relative); !isAuxiliaryRoot(root) && !yield(root, relative) {
				return
			}
		}
	}
}

// inferLayout gives each package the root with the strongest evidence. It fails if two roots have equal evidence.
func inferLayout(stage *stagedTree, doc *parsedPatch) (*layout, error) {
	// Hashing a member costs its size, and matters only between competing roots.
	if l, err := scoreRoots(stage, doc, false); !l.hasCompetitors {
		return l, err
	}
	return scoreRoots(stage, doc, true)
}

func scoreRoots(stage *stagedTree, doc *parsedPatch, comparesBlobs bool) (*layout, error) {
	l := &layout{stage: stage, rootOf: map[string]string{}}
	scores := map[string]map[string]int{} // by top-level name and root
	hasMember := false
	for _, d := range doc.fileDiffs {
		for _, repositoryPath := range []string{d.oldRepositoryPath, d.newRepositoryPath} {
			root, relative, score := l.findEvidence(d, repositoryPath, comparesBlobs)
			name, top := stage.findMemberName(relative), getTopLevel(relative)
			if score == 0 || doc.excludes(name, repositoryPath) {
				continue
			}
			hasMember = hasMember || score > directoryMatches
			if len(doc.Include) > 0 && doc.includes(name, repositoryPath) {
				score += includedBonus
			}
			if scores[top] == nil {
				scores[top] = map[string]int{}
			}
			scores[top][root] = max(scores[top][root], score)
		}
	}
	var err error
	for _, top := range slices.Sorted(maps.Keys(scores)) {
		best := slices.Max(slices.Collect(maps.Values(scores[top])))
		roots := slices.DeleteFunc(slices.Sorted(maps.Keys(scores[top])), func(root string) bool { return scores[top][root] < best })
		if best == directoryMatches && hasMember && !isSourceRoot(roots[0]) {
			continue // a directory elsewhere in the repository can have a package's name
		}
		if len(roots) > 1 && err == nil {
			suffix := "/**"
			if stage.has(stage.findMemberName(top)) {
				suffix = ""
			}
			err = fmt.Errorf("%s: the mapping is ambiguous: %s in the %s can be %s or %s in the patch; in `patch_exclude`, name the one that it was not built from: %q or %q",
				doc.Name, top, stage.TreeKind, roots[0]+top, roots[1]+top, roots[0]+top+suffix, roots[1]+top+suffix)
		}
		l.rootOf[top], l.hasCompetitors = roots[0], l.hasCompetitors || len(scores[top]) > 1
	}
	l.roots = slices.Compact(slices.Sorted(maps.Values(l.rootOf)))
	return l, err
}

// findEvidence returns the split of repositoryPath that best matches the tree, or a score of 0.
func (l *layout) findEvidence(d *fileDiff, repositoryPath string, comparesBlobs bool) (bestRoot, bestRelative string, score int) {
	for root, relative := range splitRoots(repositoryPath) {
		name := l.stage.findMemberName(relative)
		switch {
		case l.stage.has(name):
			if comparesBlobs && l.stage.hasBlob(name, d.parsed.OldOIDPrefix, d.parsed.NewOIDPrefix) {
				return root, relative, blobMatches
			}
			return root, relative, nameMatches
		case score == 0 && l.stage.hasPackageOf(name) && (root == "" || isSourceRoot(root) || path.Ext(name) == ".py"):
			bestRoot, bestRelative, score = root, relative, directoryMatches
		}
	}
	return bestRoot, bestRelative, score
}

// mapPath returns the member name of repositoryPath, or "" if it is outside the wheel's packages.
// newPackages holds the repository paths of the top-level packages and modules that the patch adds.
func (l *layout) mapPath(repositoryPath string, newPackages map[string]bool) string {
	for root, relative := range splitRoots(repositoryPath) {
		top := getTopLevel(relative)
		packageRoot, isChanged := l.rootOf[top]
		_, isRoot := slices.BinarySearch(l.roots, root)
		switch {
		case isChanged && packageRoot == root, !isChanged && isRoot && (l.stage.hasTopLevel(top) || newPackages[root+top]):
			return l.stage.findMemberName(relative)
		case root == "" && isMetadataDirectory(top):
			return relative // of another version, perhaps; omitting it would lose an edit
		}
	}
	return ""
}

func isMetadataDirectory(name string) bool {
	return strings.HasSuffix(name, ".dist-info") || strings.HasSuffix(name, ".data")
}

// findNewPackages returns the repository paths of the top-level packages and modules that a build would add to
// the wheel: those in a source directory, and those that the patch imports.
func (l *layout) findNewPackages(diffs []*fileDiff) map[string]bool {
	imported := map[string]bool{}
	for _, d := range diffs {
		if l.mapPath(d.newRepositoryPath, nil) != "" {
			addImportedNames(d, imported)
		}
	}
	found := map[string]bool{}
	for _, d := range diffs {
		for root, relative := range splitRoots(d.newRepositoryPath) {
			_, isRoot := slices.BinarySearch(l.roots, root)
			top := getTopLevel(relative)
			if isRoot && !d.isInPlace() && path.Ext(relative) == ".py" && !isAuxiliaryDirectory(top) && !isAuxiliaryFile(top) &&
				(isSourceRoot(root) || imported[strings.TrimSuffix(top, ".py")]) {
				found[root+top] = true
			}
		}
	}
	return found
}

// addImportedNames records the top-level modules that d's added lines import.
func addImportedNames(d *fileDiff, imported map[string]bool) {
	for _, h := range d.hunks {
		for _, line := range h.Lines {
			if words := strings.Fields(line.Line); !line.Old() && len(words) > 1 && (words[0] == "import" || words[0] == "from") {
				name, _, _ := strings.Cut(strings.TrimSuffix(words[1], ","), ".")
				imported[name] = true
			}
		}
	}
}

// findRoot returns the directory that precedes a member's name in the repository.
func (l *layout) findRoot(name string) string {
	if root, ok := l.rootOf[getTopLevel(name)]; ok || len(l.roots) == 0 || isMetadataDirectory(getTopLevel(name)) {
		return root
	}
	return l.roots[0]
}
