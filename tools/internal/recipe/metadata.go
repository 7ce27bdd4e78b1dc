package recipe

import (
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pep508"
)

// Metadata changes METADATA. Its edits run in the order of these fields.
type Metadata struct {
	DropRequires   []string          `toml:"drop_requires" flag:"drop-require" value:"NAME" help:"requirements to drop; a marker after ; narrows the match"`
	Repins         []string          `toml:"repins" flag:"repin" value:"SPEC" help:"new version specifiers for requirements, which keep their extras and markers"`
	Requires       []string          `toml:"requires" flag:"require" value:"SPEC" help:"requirements to append, as given"`
	Extras         []string          `toml:"extras" flag:"extra" value:"NAME" help:"extras to declare"`
	RequiresPython string            `toml:"requires_python" flag:"requires-python" value:"SPEC" help:"new Requires-Python"`
	Headers        map[string]string `toml:"headers" flag:"header" value:"NAME=VALUE" help:"other headers to set; an empty value removes one, and a + after the name appends a line"`

	pinned []pep508.Requirement
}

// HeaderName reads a key of Headers. With a plus sign, as in Classifier+, it keeps the lines that are there.
func HeaderName(key string) (name string, appends bool) { return strings.CutSuffix(key, "+") }

// Pinned returns the exact pins that Resolve substituted from variables. No other requirement of the same name may differ.
func (m Metadata) Pinned() []pep508.Requirement {
	return m.pinned
}

// EditedFields returns the METADATA fields that the edits may change and an sdist can mark Dynamic, sorted.
func (m Metadata) EditedFields() []string {
	return m.fieldsEditedBy(func(string) bool { return true })
}

// fieldsEditedBy is EditedFields for only the edits whose text is selected.
func (m Metadata) fieldsEditedBy(isSelected func(text string) bool) []string {
	var fields []string
	if slices.ContainsFunc(slices.Concat(m.DropRequires, m.Repins, m.Requires), isSelected) {
		fields = append(fields, "Requires-Dist")
	}
	namesExtra := func(requirement string) bool {
		_, marker, _ := strings.Cut(requirement, ";")
		return strings.Contains(marker, "extra") && isSelected(marker)
	}
	if slices.ContainsFunc(m.Extras, isSelected) || slices.ContainsFunc(m.Requires, namesExtra) {
		fields = append(fields, "Provides-Extra")
	}
	if m.RequiresPython != "" && isSelected(m.RequiresPython) {
		fields = append(fields, "Requires-Python")
	}
	for key, value := range m.Headers {
		key, _ = HeaderName(key)
		if isSelected(value) && !strings.EqualFold(key, "Metadata-Version") && !strings.EqualFold(key, "Dynamic") {
			fields = append(fields, key)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
