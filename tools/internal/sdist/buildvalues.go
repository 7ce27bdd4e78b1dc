package sdist

import (
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/pyproject"
)

// maxBuildValues bounds expandFiles, which reads a file once for each extra that names it.
const maxBuildValues = 1 << 20

// expandFiles appends the lines of the requirements files that values name, and of those that they include.
func (a *Archive) expandFiles(values []pyproject.Value) []pyproject.Value {
	membersByBaseName := map[string][]string{}
	for name := range a.members {
		if slices.Contains([]string{".txt", ".in"}, path.Ext(name)) && !strings.Contains(name, ".egg-info/") {
			membersByBaseName[path.Base(name)] = append(membersByBaseName[path.Base(name)], name)
		}
	}
	isRead := map[pyproject.Value]bool{}
	for index := 0; index < len(values) && len(values) < maxBuildValues; index++ {
		value := values[index]
		for word := range strings.FieldsSeq(strings.ReplaceAll(value.Text, ",", " ")) {
			// A script may join the directory to the name, so a name that is no member matches in any directory.
			members := membersByBaseName[path.Base(word)]
			if len(members) > 0 && a.Has(path.Clean(word)) {
				members = []string{path.Clean(word)}
			}
			for _, member := range members {
				file := pyproject.Value{Text: member, Group: value.Group}
				if isRead[file] {
					continue
				}
				isRead[file] = true
				for _, line := range pyproject.ListLines(string(a.readIfPresent(member))) {
					if included, isInclude := strings.CutPrefix(line, "-r"); isInclude {
						line = path.Join(path.Dir(member), strings.TrimSpace(included))
					}
					values = append(values, pyproject.Value{Text: line, Group: value.Group})
				}
			}
		}
	}
	return values
}

// addGroupMarker returns a requirement with the conditions of its group, as the build writes it.
func addGroupMarker(value pyproject.Value) string {
	extra, groupMarker, _ := strings.Cut(value.Group, ":")
	text := value.Text
	if head, marker, hasMarker := strings.Cut(text, ";"); groupMarker != "" && hasMarker {
		text = head + "; (" + marker + ") and (" + groupMarker + ")"
	} else if groupMarker != "" {
		text += " ; " + groupMarker
	}
	if requirement, err := pep508.Parse(text); err == nil && extra != "" {
		return requirement.WithExtraMarker(extra)
	}
	return text
}

// normalizeValue gives one spelling to the equivalent values of a header.
func normalizeValue(header, text string) string {
	switch header {
	case "Name", "Provides-Extra":
		return pep508.NormalizeName(text)
	case "Version":
		if version, err := pep440.Parse(text); err == nil {
			return version.String()
		}
	case "Requires-Python":
		return normalizeSpecifiers(text)
	case "Requires-Dist":
		if r, err := pep508.Parse(text); err == nil {
			var extras []string
			for _, extra := range r.Extras {
				extras = append(extras, pep508.NormalizeName(extra))
			}
			slices.Sort(extras)
			return strings.Join([]string{pep508.NormalizeName(r.Name), strings.Join(extras, ","), normalizeSpecifiers(r.Specifiers.String()), r.URL, r.Marker.String()}, ";")
		}
	}
	return text
}

func normalizeSpecifiers(text string) string {
	specifiers := strings.Split(strings.ReplaceAll(text, " ", ""), ",")
	for index, specifier := range specifiers {
		// Trailing zeros matter only to these operators.
		for strings.HasSuffix(specifier, ".0") && !strings.HasPrefix(specifier, "~=") && !strings.HasPrefix(specifier, "===") && !strings.Contains(specifier, "+") {
			specifier = strings.TrimSuffix(specifier, ".0")
		}
		specifiers[index] = specifier
	}
	slices.Sort(specifiers)
	return strings.Join(specifiers, ",")
}
