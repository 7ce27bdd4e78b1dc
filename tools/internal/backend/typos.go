package backend

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"rules_rewheel/tools/internal/recipe"
)

// checkTypos rejects a misspelling of one of this backend's settings. Inner backends ignore unknown
// settings, so the default profile would be built silently.
func (s settings) checkTypos(variables map[string]recipe.Variable) error {
	for _, key := range slices.Sorted(maps.Keys(s.inner)) {
		name := strings.TrimPrefix(key, "--")
		if normalized := strings.NewReplacer("-", "", "_", "").Replace(name); normalized == "pyonly" || normalized == "pythononly" {
			return fmt.Errorf("unknown config setting %s; write py-only", key)
		}
		var suggestions []string
		for _, variable := range slices.Sorted(maps.Keys(variables)) {
			if _, isSet := s.profile[variable]; !isSet && s.isTypoForVariable(name, fmt.Sprint(s.inner[key]), variable, variables[variable]) {
				suggestions = append(suggestions, "profile."+variable+"=VALUE")
			}
		}
		if len(suggestions) > 0 {
			return fmt.Errorf("the config setting %s selects no profile; write %s, and keep %[1]s as well if the inner backend needs it", key, strings.Join(suggestions, " or "))
		}
	}
	return nil
}

func (s settings) isTypoForVariable(key, value, name string, variable recipe.Variable) bool {
	switch prefix, hasSuffix := strings.CutSuffix(strings.ToLower(key), strings.ToLower(name)); {
	case hasSuffix && (prefix == "" || isSimilar(prefix, "profile.")):
		return true
	case !isSimilar(key, "profile") || len(s.profile) > 0:
		return false
	}
	// An inner backend's profile is a plain word, such as Cargo's "release".
	return strings.ContainsAny(value, "=0123456789") || variable.Expects(value)
}

func isSimilar(input, setting string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(input), setting) <= 2
}
