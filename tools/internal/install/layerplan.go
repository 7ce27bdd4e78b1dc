package install

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/record"
	"rules_rewheel/tools/internal/wheel"
)

// whiteoutPrefix marks a layer entry that deletes a file of the lower layers.
const whiteoutPrefix = ".wh."

// Layer is the plan of an OCI image layer that holds the installed files of several wheels.
type Layer struct {
	prefix  string
	plans   []*Plan
	entries []layerEntry // sorted by path, without the RECORD files
}

// layerEntry is a file, or a directory if Path ends in a slash.
type layerEntry struct {
	File
	plan       *Plan // nil for a directory
	executable bool
}

// ParsePrefix returns a directory of the image in the form of a tar name, with a trailing slash.
func ParsePrefix(directory string) (string, error) {
	prefix := strings.TrimPrefix(path.Clean("/"+directory), "/") + "/"
	if prefix == "/" {
		// The layer's bin directory would hide the symlink /bin of most base images.
		return "", fmt.Errorf("`prefix` %q is the image's root directory; use a subdirectory, such as /opt/site", directory)
	}
	if slices.Contains(strings.Split(directory, "/"), "..") || !utf8.ValidString(prefix) || memberpath.Check(prefix) != nil || isWhiteout(prefix) {
		return "", fmt.Errorf("`prefix` %q is not valid: expected a path such as /opt/site, with no backslash, control character, .. or %s component", directory, whiteoutPrefix+"*")
	}
	return prefix, nil
}

func isWhiteout(name string) bool { return strings.Contains("/"+name, "/"+whiteoutPrefix) }

// NewLayer plans the installation of wheels under prefix, a result of ParsePrefix, and rejects conflicts.
// The order of wheels does not affect the layer.
func NewLayer(wheels []*wheel.Wheel, prefix, shebang string) (*Layer, error) {
	getProject := func(w *wheel.Wheel) string { return pep508.NormalizeName(w.Name().Distribution) }
	wheels = slices.SortedStableFunc(slices.Values(wheels), func(a, b *wheel.Wheel) int { return cmp.Compare(getProject(a), getProject(b)) })
	l := &Layer{prefix: prefix}
	files := map[string]layerEntry{}
	for i, w := range wheels {
		if i > 0 && getProject(wheels[i-1]) == getProject(w) {
			return nil, fmt.Errorf("%s and %s are both wheels of the project %s; pass only one", wheels[i-1].Path(), w.Path(), getProject(w))
		}
		plan, err := NewPlan(w, shebang)
		if err != nil {
			return nil, wrapWheelError(w, err)
		}
		l.plans = append(l.plans, plan)
		for _, file := range plan.Files {
			if err := addLayerFile(files, layerEntry{file, plan, file.isExecutable()}); err != nil {
				return nil, err
			}
		}
	}
	if err := l.checkConflicts(files); err != nil {
		return nil, err
	}
	l.entries = slices.AppendSeq(listOwnedDirectories(files), maps.Values(files))
	slices.SortFunc(l.entries, func(a, b layerEntry) int { return cmp.Compare(a.Path, b.Path) })
	return l, nil
}

// addLayerFile merges identical files, such as the __init__.py of a namespace package.
func addLayerFile(files map[string]layerEntry, entry layerEntry) error {
	if isWhiteout(entry.Path) {
		return fmt.Errorf("%s: container runtimes treat %s as a deletion marker, because of the prefix %s; exclude or rename it", entry.plan.wheel.Path(), entry.Path, whiteoutPrefix)
	}
	first, exists := files[entry.Path]
	if !exists {
		files[entry.Path] = entry
		return nil
	}
	firstRow, err := first.plan.computeRow(first.File)
	if err != nil {
		return err
	}
	row, err := entry.plan.computeRow(entry.File)
	if err != nil {
		return err
	}
	if !slices.Equal(firstRow.Digest, row.Digest) {
		return fmt.Errorf("%s and %s both install %s, with different contents; exclude it from one wheel with `remove`", first.plan.wheel.Path(), entry.plan.wheel.Path(), entry.Path)
	}
	first.executable = first.executable || entry.executable
	files[entry.Path] = first
	return nil
}

// checkConflicts rejects a file whose path is a directory or the RECORD of another wheel.
func (l *Layer) checkConflicts(files map[string]layerEntry) error {
	paths := slices.Sorted(maps.Keys(files))
	for _, plan := range l.plans {
		paths = append(paths, plan.recordPath())
	}
	conflicts := memberpath.FindConflicts(paths, false)
	if len(conflicts) == 0 {
		return nil
	}
	conflict := conflicts[0]
	isConflicting := func(file File) bool { return file.Path == conflict.File || file.Path == conflict.Other }
	var owners []string
	for _, plan := range l.plans {
		if isConflicting(File{Path: plan.recordPath()}) || slices.ContainsFunc(plan.Files, isConflicting) {
			owners = append(owners, plan.wheel.Path())
		}
	}
	return fmt.Errorf("%s install the conflicting paths %s and %s; exclude one with `remove`", strings.Join(owners, " and "), conflict.File, conflict.Other)
}

// listOwnedDirectories returns the package directories. An entry for a directory that the base image
// may have (the prefix, its parents, bin, include, share) would reset its mode and owner, or replace a symlink.
func listOwnedDirectories(files map[string]layerEntry) (entries []layerEntry) {
	var packagePaths, sharedPaths []string
	for _, file := range files {
		if file.Scheme == memberpath.SitePackages {
			packagePaths = append(packagePaths, file.Path)
		} else {
			sharedPaths = append(sharedPaths, file.Path)
		}
	}
	shared := memberpath.ParentDirectories(sharedPaths)
	for directory := range memberpath.ParentDirectories(packagePaths) {
		if !shared[directory] {
			entries = append(entries, layerEntry{Path: directory + "/", executable: true})
		}
	}
	return entries
}

// computeRow returns a file's RECORD row. It inflates the member only if that has not been validated yet.
func (p *Plan) computeRow(file File) (record.Row, error) {
	file, err := p.resolveScript(file)
	sum := digest.Of(file.text)
	if err == nil && file.member != nil {
		sum, err = file.member.SHA256()
	}
	return newRow(file, sum, file.getSize()), wrapWheelError(p.wheel, err)
}

// wrapWheelError prefixes err with the wheel's path. As in wheel.With, a modified file or a wrong hash takes precedence.
func wrapWheelError(w *wheel.Wheel, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(w.ValidateArchive(), fmt.Errorf("%s: %w", w.Path(), err))
}
