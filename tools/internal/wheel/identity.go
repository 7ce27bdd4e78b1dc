package wheel

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

const distInfoSuffix, dataSuffix = ".dist-info", ".data"

// Name returns the wheel's current file name.
func (w *Wheel) Name() wheelname.Name { return w.name }

// DistInfo returns the current name of the .dist-info directory.
func (w *Wheel) DistInfo() string { return w.distInfo }

// Headers parses a file of the .dist-info directory: METADATA or WHEEL.
func (w *Wheel) Headers(file string) (*headers.File, error) {
	name := w.distInfo + "/" + file
	if !w.Has(name) {
		return nil, fmt.Errorf("member %s is missing, and is required in every wheel", name)
	}
	text, err := w.members[name].readWithLimit(limits.Metadata)
	if err != nil {
		return nil, err
	}
	parsed, err := headers.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("member %s: %w", name, err)
	}
	return parsed, nil
}

// EditHeaders calls change on METADATA or WHEEL, and stores the result if it differs.
func (w *Wheel) EditHeaders(file string, change func(*headers.File) error) error {
	parsed, err := w.Headers(file)
	if err != nil {
		return err
	}
	before := string(parsed.Bytes())
	if err := change(parsed); err != nil || string(parsed.Bytes()) == before {
		return err
	}
	return w.Put(w.distInfo+"/"+file, parsed.Bytes())
}

// Rename changes the file name, the .dist-info and .data directories and METADATA together. It
// leaves WHEEL's tags to the caller, since upstream's need not match its file name.
func (w *Wheel) Rename(name wheelname.Name) error {
	if err := w.CheckIdentity(); err != nil {
		return err
	}
	err := w.EditHeaders("METADATA", func(metadata *headers.File) (err error) {
		if !pep508.SameName(metadata.Values("Name")[0], name.Distribution) {
			err = metadata.Set("Name", name.Distribution)
		}
		if version := name.Version.String(); metadata.Values("Version")[0] != version {
			err = errors.Join(err, metadata.Set("Version", version))
		}
		return err
	})
	if err != nil {
		return err
	}
	var moved []*Member
	for _, member := range w.sortMembers() {
		if w.RenamedPath(member.name, name) != member.name {
			moved = append(moved, member)
			delete(w.members, member.name)
		}
	}
	for _, member := range moved {
		member.name = w.RenamedPath(member.name, name)
		if previous := w.members[member.name]; previous != nil && !member.isDir() {
			return memberpath.Conflict{File: member.name, Other: member.name}
		} else if previous != nil {
			w.unlink(previous)
		}
		w.members[member.name] = member
	}
	w.name, w.distInfo, w.files = name, name.Stem()+distInfoSuffix, nil
	return nil
}

// RenamedPath returns the name that Rename would give to a member.
func (w *Wheel) RenamedPath(member string, name wheelname.Name) string {
	switch top, rest, nested := strings.Cut(member, "/"); {
	case nested && top == w.distInfo:
		return name.Stem() + distInfoSuffix + "/" + rest
	case nested && w.isOwnDataDirectory(top):
		return name.Stem() + dataSuffix + "/" + rest
	}
	return member
}

// isOwnDataDirectory ignores the directory's version, as pip does.
func (w *Wheel) isOwnDataDirectory(top string) bool {
	stem, ok := strings.CutSuffix(top, dataSuffix)
	if !ok {
		return false
	}
	project, _, _ := strings.CutLast(stem, "-")
	return pep508.SameName(project, w.name.Distribution)
}

// CheckIdentity fails unless the file name, the .dist-info directory and METADATA agree.
func (w *Wheel) CheckIdentity() error {
	format, err := w.Headers("WHEEL")
	if err != nil {
		return err
	}
	// pip and uv also install 0.1, which the first wheels had.
	if versions := format.Values("Wheel-Version"); len(versions) != 1 || !strings.HasPrefix(versions[0], "1.") && versions[0] != "0.1" {
		return fmt.Errorf("member %s/WHEEL has the Wheel-Version %q; expected 1.0", w.distInfo, versions)
	}
	metadata, err := w.Headers("METADATA")
	if err != nil {
		return err
	}
	project, version, err := metadata.NameAndVersion()
	if err != nil {
		return fmt.Errorf("member %s/METADATA: %w", w.distInfo, err)
	}
	if err := w.checkNameAndVersion(w.distInfo+"/METADATA", project, version); err != nil {
		return err
	}
	project, version, _ = strings.CutLast(strings.TrimSuffix(w.distInfo, distInfoSuffix), "-")
	return w.checkNameAndVersion("the directory "+w.distInfo, project, version)
}

func (w *Wheel) checkNameAndVersion(location, project, versionText string) error {
	if !pep508.SameName(project, w.name.Distribution) {
		return fmt.Errorf("%s has the name %q, but the file name has %q; restore the file's name, and change names with `rename`", location, project, w.name.Distribution)
	}
	version, err := pep440.Parse(versionText)
	if err != nil {
		return fmt.Errorf("%s: %w", location, err)
	}
	if w.options.AnyVersion || pep440.Compare(version, w.name.Version) == 0 {
		return nil
	}
	return fmt.Errorf("%s has the version %s, but the file name has %s; restore the file's name, or select the correct one with `version`", location, version, w.name.Version)
}

func findTopDirectories(names []string, suffix string) []string {
	found := map[string]bool{}
	for _, name := range names {
		if top, _, nested := strings.Cut(name, "/"); nested && strings.HasSuffix(top, suffix) {
			found[top] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func findDistInfo(names []string) (string, error) {
	switch directories := findTopDirectories(names, distInfoSuffix); {
	case len(directories) == 1:
		return directories[0], nil
	case len(directories) > 1:
		return "", fmt.Errorf("there are %d top-level .dist-info directories, %q; expected one", len(directories), directories)
	case slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "/PKG-INFO") }):
		return "", notWheelError{"it has a PKG-INFO and no .dist-info directory, so it is an sdist or an egg"}
	}
	return "", notWheelError{"it has no top-level .dist-info directory"}
}
