package pyproject

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep508"
)

// AddRequirements appends the table's dependencies and extras to a METADATA.
func (p *Project) AddRequirements(metadata *headers.File) error {
	var extras, lines []string
	for _, extra := range p.groupNames() {
		name := pep508.NormalizeName(extra)
		if extra != "" {
			if err := pep508.CheckName(extra); err != nil {
				return fmt.Errorf("project.optional-dependencies: %w", err)
			} else if slices.Contains(extras, name) {
				return fmt.Errorf("project.optional-dependencies has two keys that normalize to the extra %s", name)
			}
			extras = append(extras, name)
		}
		for _, text := range p.groupRequirements(extra) {
			requirement, err := pep508.Parse(text)
			if err != nil {
				return fmt.Errorf("%s: %w", strings.Join(groupKey(extra), "."), err)
			}
			lines = append(lines, formatRequiresDist(requirement, extra))
		}
	}
	if err := metadata.Append("Provides-Extra", extras...); err != nil {
		return err
	}
	return metadata.Append("Requires-Dist", lines...)
}

// groupNames returns "", which stands for the dependencies, and then the extras.
func (p *Project) groupNames() []string {
	return append([]string{""}, slices.Sorted(maps.Keys(p.OptionalDependencies))...)
}

func (p *Project) groupRequirements(extra string) []string {
	if extra == "" {
		return p.Dependencies
	}
	return p.OptionalDependencies[extra]
}

func groupKey(extra string) []string {
	if extra == "" {
		return []string{"project", "dependencies"}
	}
	return []string{"project", "optional-dependencies", extra}
}

func formatRequiresDist(requirement pep508.Requirement, extra string) string {
	if extra == "" {
		return requirement.String()
	}
	return requirement.WithExtraMarker(pep508.NormalizeName(extra))
}

// SetRequirements is the inverse of AddRequirements: it rewrites the lists that differ from the
// edited metadata. An entry that only has a new name or pin keeps its position and its marker.
func (f *File) SetRequirements(metadata *headers.File) error {
	var requirements []*pep508.Requirement
	unassigned := map[string][]*pep508.Requirement{}
	for _, line := range metadata.Values("Requires-Dist") {
		requirement, err := pep508.Parse(line)
		if err != nil {
			return err
		}
		key := formatEntryKey(requirement)
		requirements, unassigned[key] = append(requirements, &requirement), append(unassigned[key], &requirement)
	}
	old := *f.Project
	lists, declaredNames := map[string][]string{}, map[string]string{}
	for _, extra := range metadata.Values("Provides-Extra") {
		lists[extra], declaredNames[extra] = nil, extra
	}
	for _, extra := range old.groupNames() {
		delete(lists, pep508.NormalizeName(extra))
		declaredNames[pep508.NormalizeName(extra)] = extra
		lists[extra] = matchEntries(old.groupRequirements(extra), extra, unassigned)
	}
	for _, requirement := range requirements {
		key := formatEntryKey(*requirement)
		if len(unassigned[key]) == 0 || unassigned[key][0] != requirement {
			continue
		}
		unassigned[key] = unassigned[key][1:]
		extra, text := "", requirement.String()
		// A compound marker keeps its condition on the extra; the duplicate that AddRequirements adds is harmless.
		if extras := requirement.Marker.Extras(); len(extras) == 1 && requirement.Marker.Includes(extraMarker(extras[0])) {
			extra, text = declaredNames[extras[0]], withoutExtraMarker(*requirement, extras[0])
		}
		lists[extra] = append(lists[extra], text)
	}
	for _, extra := range slices.Sorted(maps.Keys(lists)) {
		if _, declared := old.OptionalDependencies[extra]; slices.Equal(lists[extra], old.groupRequirements(extra)) && (declared || extra == "") {
			continue
		}
		if err := f.Set(groupKey(extra), lists[extra]); err != nil {
			return err
		}
	}
	return nil
}

// formatEntryKey identifies a requirement regardless of its constraint.
func formatEntryKey(r pep508.Requirement) string {
	return r.Name + "[" + strings.Join(r.Extras, ",") + "];" + r.Marker.String()
}

// matchEntries returns the entries that match one of linesByKey, with that line's constraint, and removes those lines.
func matchEntries(entries []string, extra string, linesByKey map[string][]*pep508.Requirement) (kept []string) {
	for _, text := range entries {
		entry, _ := pep508.Parse(text) // AddRequirements has parsed it
		original, _ := pep508.Parse(formatRequiresDist(entry, extra))
		key := formatEntryKey(original)
		lines := linesByKey[key]
		if len(lines) == 0 {
			continue
		}
		if lines[0].String() != original.String() {
			text = entry.WithConstraint(*lines[0])
		}
		kept, linesByKey[key] = append(kept, text), lines[1:]
	}
	return kept
}

func extraMarker(extra string) pep508.Marker {
	marker, _ := pep508.ParseMarker(`extra == "` + extra + `"`)
	return marker
}

func withoutExtraMarker(requirement pep508.Requirement, extra string) string {
	text := requirement.String()
	if requirement.Marker.String() != extraMarker(extra).String() {
		return text
	}
	text, _, _ = strings.CutLast(text, ";")
	return strings.TrimSpace(text)
}
