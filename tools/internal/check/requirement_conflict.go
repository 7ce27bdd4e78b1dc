package check

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

// checkRequirementConflicts finds requirements that no version satisfies, alone or with another that applies in the
// same environment.
func checkRequirementConflicts(s *subject) ([]string, error) {
	before, after, err := s.readMetadata()
	if err != nil {
		return nil, err
	}
	isInherited := map[string]bool{}
	if before != nil {
		for _, line := range before.Values("Requires-Dist") {
			isInherited[line] = true
		}
	}
	var messages []string
	if s.wheel != nil && excludesEveryPython(after, s.wheel.Name()) && (before == nil || !excludesEveryPython(before, s.upstream)) {
		messages = append(messages, fmt.Sprintf("no Python that accepts the tag %s satisfies Requires-Python %s; correct `requires_python` or `python_tag`",
			strings.Join(s.wheel.Name().Python, "."), strings.Join(after.Values("Requires-Python"), ",")))
	}
	byName := map[string][]requirementLine{}
	for _, text := range after.Values("Requires-Dist") {
		if requirement, err := pep508.Parse(text); err == nil { // the metadata check reports an error
			line := requirementLine{requirement, requirement.Marker.FindRequiredValues(), isInherited[text]}
			if extra := getRequiredExtra(requirement.Marker); extra != "" {
				line.requiredValues["extra"] = extra
			}
			name := pep508.NormalizeName(requirement.Name)
			byName[name] = append(byName[name], line)
		}
	}
	supportedPython, pairCount := parsePythonMarker(after), 0
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for earlier, later := range listCandidatePairs(byName[name]) {
			if earlier != later {
				pairCount++
			}
			switch {
			case pairCount > limits.RequirementPairs:
				return append(messages, fmt.Sprintf("the %d requirements on %s exceed the limit of %d pairs to compare; merge some of them", len(byName[name]), name, limits.RequirementPairs)), nil
			case !areExclusive(earlier.Requirement, later.Requirement) || !later.Marker.Overlaps(earlier.Marker, supportedPython):
			case earlier.String() == later.String():
				return append(messages, fmt.Sprintf("no version satisfies %q; correct its specifiers", later)), nil
			default:
				messages = append(messages, fmt.Sprintf("no version satisfies both %q and %q; change a requirement with `repins`, or remove one with `drop_requires`", later, earlier))
			}
			if len(messages) >= maxFindings {
				return messages, nil
			}
		}
	}
	return messages, nil
}

type requirementLine struct {
	pep508.Requirement
	requiredValues map[string]string
	isInherited    bool
}

// listCandidatePairs yields each line that is not inherited with itself, and with each other line that it may conflict with.
func listCandidatePairs(lines []requirementLine) iter.Seq2[*requirementLine, *requirementLine] {
	// indexes has the lines that require a value of a variable, and those that require none.
	type indexKey struct {
		variable, value string
		isRequired      bool
	}
	variables, constraints, indexes := map[string]string{}, map[string]bool{}, map[indexKey][]int{}
	var allIndexes []int
	for _, line := range lines {
		maps.Copy(variables, line.requiredValues)
		constraints[line.Specifiers.String()+line.URL] = true
	}
	for index, line := range lines {
		allIndexes = append(allIndexes, index)
		for variable := range variables {
			value, isRequired := line.requiredValues[variable]
			key := indexKey{variable, value, isRequired}
			indexes[key] = append(indexes[key], index)
		}
	}
	return func(yield func(earlier, later *requirementLine) bool) {
		for index, line := range lines {
			if line.isInherited {
				continue
			}
			equal, unconstrained := allIndexes, []int(nil)
			if len(constraints) == 1 {
				equal = []int{index}
			}
			for _, variable := range slices.Sorted(maps.Keys(line.requiredValues)) {
				a, b := indexes[indexKey{variable, line.requiredValues[variable], true}], indexes[indexKey{variable: variable}]
				if len(a)+len(b) < len(equal)+len(unconstrained) {
					equal, unconstrained = a, b
				}
			}
			for _, other := range slices.Concat(equal, unconstrained) {
				if (other <= index || lines[other].isInherited) && !yield(&lines[min(index, other)], &lines[max(index, other)]) {
					return
				}
			}
		}
	}
}

// excludesEveryPython reports whether Requires-Python excludes each version that can install a wheel of that name.
func excludesEveryPython(metadata *headers.File, name wheelname.Name) bool {
	required, _ := pep440.ParseSpecifiers(strings.Join(metadata.Values("Requires-Python"), ",")) // the metadata check reports an error
	triples := listAcceptedTriples(name)
	return len(triples) > 0 && !slices.ContainsFunc(triples, func(t tagTriple) bool {
		match := interpreterPattern().FindStringSubmatch(t.python)
		text := "==" + match[2] + ".*"
		if isForwardCompatible := match[1] == "py" || strings.HasPrefix(t.abi, "abi3"); match[3] != "" && isForwardCompatible {
			text += ",>=" + match[2] + "." + match[3]
		} else if match[3] != "" {
			text = "==" + match[2] + "." + match[3] + ".*"
		}
		supported, _ := pep440.ParseSpecifiers(text)
		return !required.Excludes(supported)
	})
}

func areExclusive(a, b pep508.Requirement) bool {
	return a.URL != "" && b.URL != "" && a.URL != b.URL || a.Specifiers.Excludes(b.Specifiers)
}

// getRequiredExtra returns the only extra under which marker can hold, or "".
func getRequiredExtra(marker pep508.Marker) string {
	if extras := marker.Extras(); len(extras) == 1 && !marker.MayMatch(map[string]string{"extra": ""}) {
		return extras[0]
	}
	return ""
}

// parsePythonMarker converts Requires-Python to a marker, which always holds if the field is absent or invalid.
func parsePythonMarker(metadata *headers.File) pep508.Marker {
	specifiers, _ := pep440.ParseSpecifiers(strings.Join(metadata.Values("Requires-Python"), ","))
	var conditions []string
	for specifier := range strings.SplitSeq(specifiers.String(), ",") {
		version := strings.TrimLeft(specifier, "=!<>~")
		conditions = append(conditions, fmt.Sprintf("python_full_version %s %q", strings.TrimSuffix(specifier, version), version))
	}
	marker, _ := pep508.ParseMarker(strings.Join(conditions, " and "))
	return marker
}
