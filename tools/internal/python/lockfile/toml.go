package lockfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

// tomlLock decodes both uv.lock and pylock.toml, whose keys do not conflict.
type tomlLock struct {
	UVVersion      int           `toml:"version"`
	UVPackages     []tomlPackage `toml:"package"`
	PEP751Version  string        `toml:"lock-version"`
	Packages       []tomlPackage
	RequiresPython string `toml:"requires-python"`
	Manifest       struct {
		Constraints, Overrides []uvRequirement
		Groups                 map[string][]uvRequirement `toml:"dependency-groups"`
	}
}

type tomlPackage struct {
	Name, Version, Marker, Index string
	Source                       struct{ Registry, URL, Path string }
	Wheels                       []tomlFile
	Sdist, Archive               *tomlFile
	VCS, Directory               map[string]any
	Dependencies                 []Dependency
	Optional                     map[string][]Dependency `toml:"optional-dependencies"`
	Development                  map[string][]Dependency `toml:"dev-dependencies"`
	Metadata                     struct {
		Requires    []uvRequirement            `toml:"requires-dist"`
		Development map[string][]uvRequirement `toml:"requires-dev"`
	}
}

type uvRequirement struct{ Name, Specifier string }

// formatRequirements returns the sorted requirement strings of groups and ungrouped.
func formatRequirements(groups map[string][]uvRequirement, ungrouped ...[]uvRequirement) (lines []string) {
	for _, requirement := range slices.Concat(slices.AppendSeq(ungrouped, maps.Values(groups))...) {
		lines = append(lines, requirement.Name+requirement.Specifier)
	}
	slices.Sort(lines)
	return lines
}

type tomlFile struct {
	Name, Filename, Path, URL, Hash string
	Size                            int64
	Hashes                          map[string]string
}

func (l *Lock) parseTOML() error {
	var decoded tomlLock
	if err := l.decodeTOML(&decoded); err != nil {
		return fmt.Errorf("expected a uv.lock or a pylock.toml: %w", err)
	}
	packages, table := decoded.Packages, "packages"
	switch {
	case strings.HasPrefix(decoded.PEP751Version, "1."):
		l.Format = Pylock
	case decoded.UVVersion == 1:
		l.Format, l.HasGraph, packages, table = UV, true, decoded.UVPackages, "package"
	default:
		return errors.New(`expected a uv.lock with version = 1, or a pylock.toml with lock-version = "1.x"`)
	}
	l.RequiresPython = decoded.RequiresPython
	l.Constraints = formatRequirements(decoded.Manifest.Groups, decoded.Manifest.Constraints, decoded.Manifest.Overrides)
	for _, entry := range packages {
		p, err := entry.convert(l.Format)
		if err != nil {
			return fmt.Errorf("package %s: %w", entry.Name, err)
		}
		l.Packages, l.HasGraph = append(l.Packages, p), l.HasGraph || len(p.Dependencies) > 0
	}

	var groups [][]statement
	for _, s := range l.listStatements() {
		if s.table == table && s.key == "" {
			groups = append(groups, []statement{s})
		} else if len(groups) > 0 && strings.HasPrefix(s.table+".", table+".") {
			groups[len(groups)-1] = append(groups[len(groups)-1], s)
		}
	}
	// An inline array of packages has no headers, and so cannot be edited.
	if len(groups) == len(l.Packages) {
		for index, statements := range groups {
			l.Packages[index].slots = locateSlots(statements)
		}
	}
	return nil
}

func (t tomlPackage) convert(format Format) (Package, error) {
	p := Package{Name: pep508.NormalizeName(t.Name), Marker: t.Marker, Index: cmp.Or(t.Index, t.Source.Registry), Dependencies: t.Dependencies}
	p.IsDirect = format == UV && p.Index == "" || t.Archive != nil || t.VCS != nil || t.Directory != nil
	if t.Version != "" {
		version, err := pep440.Parse(t.Version)
		if err != nil {
			return p, err
		}
		p.Version = &version
	}
	files := t.Wheels
	for _, other := range []*tomlFile{t.Archive, t.Sdist} {
		if other != nil {
			files = append(files, *other)
		}
	}
	for _, listed := range files {
		// uv's paths are relative to the registry.
		if format == UV && listed.Path != "" && !path.IsAbs(listed.Path) {
			listed.Path = path.Join(t.Source.Registry, listed.Path)
		}
		file := newFile(cmp.Or(listed.Name, listed.Filename), cmp.Or(listed.URL, listed.Path, t.Source.URL, t.Source.Path))
		file.Size = listed.Size
		file.addHash(listed.Hash)
		for algorithm, digits := range listed.Hashes {
			file.addHash(algorithm + ":" + digits)
		}
		p.Files = append(p.Files, file)
	}
	for _, groups := range []map[string][]Dependency{t.Optional, t.Development} {
		for _, group := range slices.Sorted(maps.Keys(groups)) {
			for _, dependency := range groups[group] {
				dependency.Group = group
				p.Dependencies = append(p.Dependencies, dependency)
			}
		}
	}
	for index, dependency := range p.Dependencies {
		p.Dependencies[index].Name = pep508.NormalizeName(dependency.Name)
	}
	p.Requires = formatRequirements(t.Metadata.Development, t.Metadata.Requires)
	return p, nil
}

// locateSlots takes one package's statements, starting with its header. An absent slot gets an empty span where it belongs.
func locateSlots(statements []statement) map[slot][]span {
	slots, header := map[slot][]span{}, statements[0]
	keysEnd := header.end
	for index, s := range statements[1:] {
		isDirectKey := s.table == header.table
		key, _, _ := strings.Cut(strings.TrimPrefix(s.table+"."+s.key, header.table+"."), ".")
		isFile := slices.Contains([]string{"wheels", "sdist", "archive", "attestation-identities"}, key)
		if isDirectKey {
			keysEnd = s.end
		}
		switch {
		case isFile && !isDirectKey: // with the blank lines before it
			slots[tablesSlot] = append(slots[tablesSlot], span{statements[index].end, s.end})
		case !isDirectKey:
		case isFile:
			slots[filesSlot] = append(slots[filesSlot], s.span)
		case key == "source" || key == "index":
			slots[sourceSlot] = append(slots[sourceSlot], s.span)
		case key == "version" || key == "dependencies":
			slots[slot(key)] = append(slots[slot(key)], s.span)
		}
	}
	setDefault := func(name slot, offset int) {
		if slots[name] == nil {
			slots[name] = []span{{offset, offset}}
		}
	}
	setDefault(tablesSlot, statements[len(statements)-1].end)
	setDefault(filesSlot, keysEnd)
	for _, name := range []slot{versionSlot, sourceSlot, dependenciesSlot} {
		setDefault(name, slots[filesSlot][0].start)
	}
	return slots
}

func (l *Lock) formatTOML(release Release) Entry {
	entry := Entry{versionSlot: "version = " + quoteTOML(release.Version.String()) + "\n", filesSlot: "wheels = [\n"}
	if l.Format == UV {
		entry[sourceSlot] = "source = { registry = " + quoteTOML(release.Index) + " }\n"
	} else if strings.Contains(release.Index, "://") {
		entry[sourceSlot] = "index = " + quoteTOML(release.Index) + "\n"
	}
	for _, file := range release.Files {
		location := "url = " + quoteTOML(file.URL)
		if file.URL == "" && l.Format == UV {
			location = "path = " + quoteTOML(file.Name)
		} else if file.URL == "" {
			location = "path = " + quoteTOML(file.Path)
		}
		if sum := file.Hashes["sha256"]; l.Format == UV {
			entry[filesSlot] += fmt.Sprintf("    { %s, hash = %s, size = %d },\n", location, quoteTOML("sha256:"+sum), file.Size)
		} else {
			entry[filesSlot] += fmt.Sprintf("    { name = %s, %s, size = %d, hashes = { sha256 = %s } },\n", quoteTOML(file.Name), location, file.Size, quoteTOML(sum))
		}
	}
	entry[filesSlot] += "]\n"
	return entry
}

// addDependencies returns the dependencies statement of a uv.lock's package, with more edges.
func (l *Lock) addDependencies(p Package, added []Dependency) replacement {
	current := p.slots[dependenciesSlot][0]
	var lines []string
	for _, dependency := range added {
		line := "    { name = " + quoteTOML(dependency.Name)
		if len(dependency.Extras) > 0 {
			line += `, extra = ["` + strings.Join(dependency.Extras, `", "`) + `"]`
		}
		if dependency.Marker != "" {
			line += ", marker = " + quoteTOML(dependency.Marker)
		}
		lines = append(lines, line+" },\n")
	}
	_, existing, _ := strings.Cut(cmp.Or(l.slice(current), "[]\n"), "[")
	return replacement{current, "dependencies = [\n" + strings.Join(lines, "") + strings.TrimPrefix(existing, "\n")}
}

// updateReferences edits the edges that name a replaced package by version and source, as they do when the lock has several of that name.
func (l *Lock) updateReferences(text string, entries map[int]Entry) string {
	format := func(name string, entry Entry, hasSource bool) string {
		reference := "{ name = " + quoteTOML(name) + ", " + strings.TrimSpace(entry[versionSlot])
		if hasSource {
			reference += ", " + strings.TrimSpace(entry[sourceSlot])
		}
		return reference
	}
	references := map[string]string{}
	for index, entry := range entries {
		p := l.Packages[index]
		for _, hasSource := range []bool{false, true} {
			references[format(p.Name, l.GetEntry(p), hasSource)] = format(p.Name, entry, hasSource)
		}
	}
	pattern := regexp.MustCompile(`\{ name = "[^"]*", version = "[^"]*"(, source = \{[^}]*\})?`)
	return pattern.ReplaceAllStringFunc(text, func(reference string) string { return cmp.Or(references[reference], reference) })
}
