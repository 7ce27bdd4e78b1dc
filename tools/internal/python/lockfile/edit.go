package lockfile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/python/pep440"
)

// slot names a part of a package's text.
type slot string

const (
	versionSlot      slot = "version"
	sourceSlot       slot = "source"
	filesSlot        slot = "files"
	tablesSlot       slot = "tables" // files that are written as [tables]
	dependenciesSlot slot = "dependencies"
)

// entrySlots are the slots of an Entry, in the order in which they are written.
var entrySlots = []slot{versionSlot, sourceSlot, filesSlot, tablesSlot}

// Entry is the text that selects a package's version and files, in the lock's own syntax. It can be stored as JSON.
type Entry map[slot]string

// Release is the wheels that a package is to install.
type Release struct {
	Version pep440.Version
	// Index is the URL or the directory that lists the files.
	Index string
	Files []File
}

// Changes are edits to a lock. The maps' keys are indexes into Packages.
type Changes struct {
	Entries map[int]Entry
	// Dependencies are edges to add. They apply only to a uv.lock, since other formats do not install by edges.
	Dependencies map[int][]Dependency
	// FindLinks replaces the --find-links lines that earlier edits added to a requirements file.
	FindLinks []string
}

// GetEntry returns p's current entry.
func (l *Lock) GetEntry(p Package) Entry {
	entry := Entry{}
	for _, name := range entrySlots {
		for _, s := range p.slots[name] {
			if s.start < s.end {
				entry[name] += l.slice(s)
			}
		}
	}
	return entry
}

// Redact returns the entry without the userinfo and query of its URLs. A password of the form ${NAME} is no secret, and stays.
func (e Entry) Redact() Entry {
	redacted, pattern := Entry{}, regexp.MustCompile(`://[^\s"]*[^\s"']`)
	variablePattern := regexp.MustCompile(`^://([^/@:]*:)?\$\{\w+\}@[^?@]*$`)
	for name, text := range e {
		redacted[name] = pattern.ReplaceAllStringFunc(text, func(address string) string {
			if variablePattern.MatchString(address) {
				return address
			}
			return redact.Text(address)
		})
	}
	return redacted
}

// FormatEntry returns the entry that makes p install release, and nothing else.
func (l *Lock) FormatEntry(p Package, release Release) Entry {
	if l.Format == Requirements {
		return l.formatRequirement(p, release)
	}
	return l.formatTOML(release)
}

// Edit returns the file's contents after changes, and the result of parsing them.
func (l *Lock) Edit(changes Changes) ([]byte, *Lock, error) {
	var replacements []replacement
	if l.Format == Requirements {
		replacements = l.replaceFindLinks(changes.FindLinks)
	}
	for _, index := range slices.Sorted(maps.Keys(changes.Entries)) {
		p := l.Packages[index]
		if p.slots == nil {
			return nil, nil, fmt.Errorf("cannot edit package %s, which is an inline table; write each package under its own [[header]]", p.Name)
		}
		if added := changes.Dependencies[index]; l.Format == UV && len(added) > 0 {
			replacements = append(replacements, l.addDependencies(p, added))
		}
		for _, name := range entrySlots {
			text := changes.Entries[index][name]
			for _, s := range p.slots[name] {
				replacements, text = append(replacements, replacement{s, text}), ""
			}
		}
	}
	text := l.applyReplacements(replacements)
	if l.Format != Requirements {
		text = l.updateReferences(text, changes.Entries)
	}
	data, err := l.encode(text)
	if err != nil {
		return nil, nil, err
	}
	edited, err := Parse("", data)
	if err == nil && !slices.EqualFunc(l.Packages, edited.Packages, func(a, b Package) bool { return a.Name == b.Name }) {
		err = fmt.Errorf("its list of packages changed from %d to %d entries", len(l.Packages), len(edited.Packages))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the edited lock would be invalid: %w; generate the lock again", err)
	}
	return data, edited, nil
}
