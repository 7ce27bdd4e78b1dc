package pep508

import (
	"slices"
	"strings"
)

// Equal reports whether two requirements are equal after normalization, ignoring order.
func (r Requirement) Equal(other Requirement) bool {
	return SameName(r.Name, other.Name) && r.URL == other.URL &&
		equalSets(r.Extras, other.Extras, NormalizeName) &&
		equalSets(strings.Split(r.Specifiers.String(), ","), strings.Split(other.Specifiers.String(), ","), strings.TrimSpace) &&
		r.Marker.Includes(other.Marker) && other.Marker.Includes(r.Marker)
}

func equalSets(a, b []string, normalize func(string) string) bool {
	set := func(items []string) (normalized []string) {
		for _, item := range items {
			normalized = append(normalized, normalize(item))
		}
		slices.Sort(normalized)
		return slices.Compact(normalized)
	}
	return slices.Equal(set(a), set(b))
}
