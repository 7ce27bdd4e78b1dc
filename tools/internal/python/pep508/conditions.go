package pep508

import (
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
)

// ListConditions returns the normal form of each condition that the marker joins with "and".
func (m Marker) ListConditions() []string {
	texts := make([]string, len(m.conditions))
	for i, condition := range m.conditions {
		texts[i] = condition.text
	}
	return texts
}

// FindRequiredValues maps each variable that the marker requires to equal one value to that value's normal form. Two
// markers that require different values of a variable never overlap.
func (m Marker) FindRequiredValues() map[string]string {
	values := map[string]string{}
	for _, condition := range m.conditions {
		if condition.operator != "==" || isQuoted(condition.left) || !isQuoted(condition.right) {
			continue
		}
		value := condition.right[1 : len(condition.right)-1]
		if isVersionVariable(condition.left) {
			version, err := pep440.Parse(value)
			if err != nil {
				continue // a wildcard
			}
			for value = strings.Join(version.Release(), "."); strings.HasSuffix(value, ".0"); {
				value = strings.TrimSuffix(value, ".0")
			}
		}
		values[condition.left] = value
	}
	return values
}
