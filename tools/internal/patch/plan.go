package patch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// plan is a patch whose file diffs are each mapped to members, or omitted.
type plan struct {
	*parsedPatch
	stage  *stagedTree
	level  int     // the strip level, if layout is nil
	layout *layout // the inferred mapping
	err    error   // why the patch cannot apply, regardless of the members' contents
}

// The reasons to omit a file diff. The provenance records them.
const (
	reasonExcluded    = "matches patch_exclude"
	reasonNotIncluded = "does not match patch_include"
	reasonRecord      = "RECORD is regenerated"
	reasonNotShipped  = "not part of the distribution"
)

// newPlan parses file, and maps its paths by its strip level. Without one, it uses level 1 if every part then has its
// source in the tree, and otherwise infers the repository's layout.
func newPlan(stage *stagedTree, file File) (*plan, error) {
	doc, err := parsePatch(file)
	if err != nil {
		return nil, err
	}
	p := &plan{parsedPatch: doc, stage: stage, level: 1}
	if doc.Strip != nil {
		p.level = *doc.Strip
	}
	p.mapByLevel()
	if doc.Strip == nil && !p.isRelativeToTree() {
		p.mapByLayout()
	}
	for _, d := range doc.fileDiffs {
		if err := p.validate(d); err != nil && p.err == nil {
			p.err = fmt.Errorf("%s:%d: %q: %w", doc.Name, d.line, d.displayPath(), err)
		}
	}
	return p, nil
}

func (p *plan) mapByLevel() {
	getRoot := func(repositoryPath, name string) string {
		return repositoryPath[:max(len(repositoryPath)-len(name), 0)]
	}
	hasOtherRoot := false
	for _, d := range p.fileDiffs {
		d.source, d.target = stripPath(d.oldPath, p.level), stripPath(d.newPath, p.level)
		hasOtherRoot = hasOtherRoot || d.target != "" && !isAuxiliaryRoot(getRoot(d.newRepositoryPath, d.target))
	}
	for _, d := range p.fileDiffs {
		d.omitReason = p.applyOptions(d)
		// Stripping must not turn tests/demo/x.py into demo/x.py.
		root := getRoot(cmp.Or(d.newRepositoryPath, d.oldRepositoryPath), cmp.Or(d.target, d.source))
		if d.omitReason == "" && isAuxiliaryRoot(root) && (hasOtherRoot || isAuxiliaryDirectory(path.Base(root))) {
			d.omitReason = reasonNotShipped
		}
	}
}

// applyOptions returns the reason to omit a file diff that does not depend on the layout, or "".
func (p *plan) applyOptions(d *fileDiff) string {
	name := cmp.Or(d.target, d.source, d.displayPath())
	switch {
	case p.excludes(d.target, d.newRepositoryPath) || !d.copy && p.excludes(d.source, d.oldRepositoryPath):
		return reasonExcluded
	case p.stage.IsBuilt && path.Base(name) == "RECORD" && path.Dir(name) == getTopLevel(name) && strings.HasSuffix(path.Dir(name), ".dist-info"):
		return reasonRecord
	case !p.includes(d.target, d.newRepositoryPath) && (d.copy || !p.includes(d.source, d.oldRepositoryPath)):
		return reasonNotIncluded
	}
	return ""
}

// isRelativeToTree reports whether the names at the strip level are the tree's.
func (p *plan) isRelativeToTree() bool {
	created := p.listCreatedNames()
	hasSource, hasSourceRoot, partCount := false, false, 0
	for _, d := range p.fileDiffs {
		switch {
		case d.omitReason == reasonNotShipped:
			return false
		case d.omitReason != "":
			continue
		case d.oldPath == "" || d.isUnmarkedNewFile() && !p.stage.has(d.source):
			if d.target == "" || p.isMisplaced(d) {
				return false
			}
			for root, relative := range splitRoots(d.target) {
				hasSourceRoot = hasSourceRoot || (isSourceRoot(root) || path.Base(root) == "python") && !p.stage.hasTopDirectoryOf(d.target) &&
					!isMetadataDirectory(getTopLevel(root)) && p.stage.hasPackageOf(relative)
			}
		case p.stage.has(d.source) || d.isInPlace() && p.stage.has(d.target):
			hasSource = true
		case !created[d.source]:
			return false
		}
		partCount++
	}
	return partCount > 0 && (hasSource || !hasSourceRoot)
}

// listCreatedNames returns the names that the patch adds, which a later commit in it can change.
func (p *plan) listCreatedNames() map[string]bool {
	created := map[string]bool{}
	for _, d := range p.fileDiffs {
		if d.target != "" && (!d.isInPlace() || d.isUnmarkedNewFile()) {
			created[d.target] = true
		}
	}
	return created
}

// isMisplaced reports whether a wrong strip level would put a new file outside its package.
// A new file has no context lines that could detect this.
func (p *plan) isMisplaced(d *fileDiff) bool {
	level := p.level + 1
	if !strings.HasPrefix(d.target, "src/") {
		if level = p.level - 1; level < 0 || d.prefixed && level == 0 {
			return false
		}
	}
	return p.layout == nil && !p.stage.hasTopDirectoryOf(d.target) && p.stage.hasTopDirectoryOf(stripPath(d.newPath, level))
}

func (p *plan) mapByLayout() {
	mapPath := func(repositoryPath string) string { return repositoryPath }
	if p.layout = (&layout{stage: p.stage}); p.stage.IsBuilt {
		p.layout, p.err = inferLayout(p.stage, p.parsedPatch)
		newPackages := p.layout.findNewPackages(p.fileDiffs)
		mapPath = func(repositoryPath string) string { return p.layout.mapPath(repositoryPath, newPackages) }
	}
	for _, d := range p.fileDiffs {
		d.source, d.target = mapPath(d.oldRepositoryPath), mapPath(d.newRepositoryPath)
		if d.isInPlace() {
			d.source, d.target = cmp.Or(d.source, d.target), cmp.Or(d.target, d.source)
		}
	}
	created := p.listCreatedNames()
	for _, d := range p.fileDiffs {
		if d.omitReason = p.applyOptions(d); d.omitReason == "" && !p.isShipped(d.target, created) && (d.copy || !p.isShipped(d.source, created)) {
			d.omitReason = reasonNotShipped
		}
	}
}

// isShipped reports whether a build would put the file name in the tree. A package's own tests and
// documents count only if the tree shows that they are shipped.
func (p *plan) isShipped(name string, created map[string]bool) bool {
	if name == "" || p.stage.has(name) {
		return name != ""
	}
	existing := path.Dir(name)
	for existing != "." && !p.stage.hasDirectory(existing) {
		existing = path.Dir(existing)
	}
	if !p.stage.IsBuilt {
		return created[name] || !isAuxiliaryDirectory(path.Dir(name)) && !isAuxiliaryFile(name)
	}
	isNewTestDirectory := isAuxiliaryDirectory(strings.TrimPrefix(path.Dir(name), existing+"/")) && existing != path.Dir(name)
	if created[name] {
		// A new directory such as demo/testing can be public API, unlike demo/tests.
		return !isNewTestDirectory || !slices.ContainsFunc(strings.Split(name, "/"), func(c string) bool { return c == "test" || c == "tests" })
	}
	return !isNewTestDirectory && !isAuxiliaryFile(name)
}

// validate rejects a file diff that is invalid regardless of the members' contents.
func (p *plan) validate(d *fileDiff) error {
	kind := p.stage.TreeKind
	if d.omitReason == reasonNotIncluded && p.stage.has(d.source) && !d.copy {
		return fmt.Errorf("`patch_include` would drop the change to member %s; add a glob for it, or name it in `patch_exclude`", d.source)
	}
	if name := d.displayPath(); p.layout != nil && p.stage.IsBuilt && (d.omitReason == "" || d.omitReason == reasonNotShipped) &&
		isCompiledSource(name) && !p.stage.has(d.source) && (d.omitReason == "" || !isAuxiliaryDirectory(path.Dir(name)) && !isAuxiliaryFile(name)) {
		return fmt.Errorf("this is compiled source, so the change cannot reach the %s's binaries; build from a patched sdist, or name it in `patch_exclude` if the fix does not need it", kind)
	}
	if d.omitReason == reasonNotShipped && slices.Contains(strings.Split(d.displayPath(), "/"), "..") {
		return fmt.Errorf("this is not a path inside the %s or its repository", kind)
	}
	if d.rename && d.omitReason != reasonNotShipped && (p.includes(d.source, d.oldRepositoryPath) != p.includes(d.target, d.newRepositoryPath) ||
		p.excludes(d.source, d.oldRepositoryPath) != p.excludes(d.target, d.newRepositoryPath)) && (d.omitReason == "" || p.stage.has(d.source)) {
		return fmt.Errorf("the globs select only one side of this rename from %q; generate the patch with `git diff --no-renames`", d.oldRepositoryPath)
	}
	if d.omitReason != "" {
		return nil
	}
	if d.omittedContentsError != "" {
		return errors.New(d.omittedContentsError)
	}
	for _, mode := range []fs.FileMode{d.parsed.OldMode, d.parsed.NewMode} {
		if fileType := mode &^ 0o7777; fileType != 0 && fileType != 0o100000 {
			return fmt.Errorf("mode %o is a symlink or a submodule, which cannot be patched; name it in `patch_exclude`", uint32(mode))
		}
	}
	for _, side := range [][2]string{{d.oldPath, d.source}, {d.newPath, d.target}} {
		switch path, name := side[0], side[1]; {
		case path != "" && name == "" && p.layout != nil:
			return fmt.Errorf("only one side of this rename or copy from %q is in the %s; generate the patch with `git diff --no-renames`", d.oldRepositoryPath, kind)
		case path != "" && name == "":
			return fmt.Errorf("`patch_strip` of %d removes every component of this path; %s", p.level, inferenceHint)
		case name != "" && memberpath.CheckFile(name) != nil:
			return fmt.Errorf("%q is not a path inside the %s: expected a relative path without .., backslashes or control characters", name, kind)
		}
	}
	if d.source == "" && d.target == "" {
		return errors.New("the diff has neither an old nor a new file")
	}
	return nil
}

// listOmissions lists each omitted path once.
func (p *plan) listOmissions() (omissions []manifest.Omission) {
	listed := map[string]bool{}
	for _, d := range p.fileDiffs {
		if name := d.displayPath(); d.omitReason != "" && !listed[name] {
			omissions, listed[name] = append(omissions, manifest.Omission{Path: name, Reason: d.omitReason}), true
		}
	}
	return omissions
}
