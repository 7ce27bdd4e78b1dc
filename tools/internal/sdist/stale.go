package sdist

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

// findStaleHeaders describes each header that the edits change in the build files only. Resolvers trust PKG-INFO, so
// they would lock other requirements than the built wheel has.
func findStaleHeaders(before, after buildInputs) (messages []string) {
	for _, header := range []struct{ name, keys string }{
		{"Name", "`rename`"}, {"Version", "`version` or `local_version`"},
		{"Requires-Python", "`requires_python`"}, {"Requires-Dist", "`requires`, `repins` or `drop_requires`"},
	} {
		if !after.isBinding(header.name) {
			continue
		}
		if differences := listStaleValues(header.name, before, after); len(differences) > 0 {
			messages = append(messages, fmt.Sprintf("%s would change in the build files only, and not in PKG-INFO, which resolvers trust: %s; make that change with %s, or patch PKG-INFO too",
				header.name, slices.Min(differences), header.keys))
		}
	}
	return messages
}

// isBinding reports whether a wheel must have PKG-INFO's values of header (PEP 643).
func (b buildInputs) isBinding(header string) bool {
	isDynamic := slices.ContainsFunc(b.metadata.Values("Dynamic"), func(field string) bool { return strings.EqualFold(field, header) })
	return header == "Name" || header == "Version" || hasDynamicHeader(b.metadata) && !isDynamic
}

// listStaleValues describes the values that the build gains and PKG-INFO lacks, and the requirements that only PKG-INFO keeps.
func listStaleValues(header string, before, after buildInputs) (differences []string) {
	values, oldBuilt, newBuilt := after.readHeader(header), before.listBuiltValues(header), after.listBuiltValues(header)
	if maps.Equal(oldBuilt, newBuilt) {
		return nil
	}
	for value, text := range values {
		if header != "Requires-Dist" && (newBuilt[value] != "" || oldBuilt[value] == "") {
			return nil // the build still gives the single value, or computes it
		} else if header == "Requires-Dist" && oldBuilt[value] != "" && newBuilt[value] == "" {
			differences = append(differences, fmt.Sprintf("the build no longer gives %q", text))
		}
	}
	for value, text := range newBuilt {
		if oldBuilt[value] == "" && values[value] == "" && isValidValue(header, text) && !after.archive.Has(text) {
			differences = append(differences, fmt.Sprintf("the build now gives %q", text))
		}
	}
	return differences
}

// isValidValue distinguishes a header's values from the other strings in a setting, such as paths.
func isValidValue(header, text string) bool {
	var err error
	switch header {
	case "Version":
		_, err = pep440.Parse(text)
	case "Requires-Python":
		_, err = pep440.ParseSpecifiers(text)
	default:
		_, err = pep508.Parse(text)
	}
	return err == nil
}
