package pep508

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
)

// maxOverlapCost bounds the search in Overlaps, as the number of comparisons evaluated. Real markers need a few hundred.
const maxOverlapCost = 100_000

// equivalentValues lists assignments that imply each other.
var equivalentValues = []map[string]string{
	{"sys_platform": "linux", "platform_system": "Linux"},
	{"sys_platform": "darwin", "platform_system": "Darwin"},
	{"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
	{"sys_platform": "emscripten", "platform_system": "Emscripten"},
	{"implementation_name": "cpython", "platform_python_implementation": "CPython"},
	{"implementation_name": "pypy", "platform_python_implementation": "PyPy"},
}

// Overlaps reports whether some environment satisfies m and all others. As in installers, extra has one value at a time.
// It also returns true if the markers are too complex to decide.
func (m Marker) Overlaps(others ...Marker) bool {
	conditions := slices.Clone(m.conditions)
	for _, other := range others {
		conditions = append(conditions, other.conditions...)
	}
	search := overlapSearch{
		root:       expression{operator: "and", operands: conditions},
		candidates: map[string][]string{}, environment: map[string]string{},
	}
	search.collectCandidates(search.root)
	for variable, values := range search.candidates {
		for _, equivalent := range equivalentValues {
			values = append(values, equivalent[variable])
		}
		slices.Sort(values)
		search.candidates[variable] = slices.Compact(values)
	}
	return search.assignVariables(slices.Sorted(maps.Keys(search.candidates)))
}

// overlapSearch backtracks over the values at which a comparison can change its result.
type overlapSearch struct {
	root                  expression
	candidates            map[string][]string
	environment           map[string]string
	comparisonCount, cost int
}

func (s *overlapSearch) collectCandidates(e expression) {
	for _, operand := range e.operands {
		s.collectCandidates(operand)
	}
	s.comparisonCount++
	variable, literal := e.left, e.right
	if isQuoted(variable) {
		variable, literal = literal, variable
	}
	if isQuoted(variable) || !isQuoted(literal) {
		return
	}
	literal = literal[1 : len(literal)-1]
	words := strings.FieldsFunc(literal, func(r rune) bool { return r == ' ' || r == ',' })
	if variable == "python_version" {
		variable = "python_full_version"
	}
	// The last value contains the literal and equals no literal, since it has both kinds of quote.
	values := append(words, literal, literal+`"'`)
	if isVersionVariable(variable) {
		for _, word := range words {
			values = append(values, listAdjacentVersions(word)...)
		}
	}
	s.candidates[variable] = append(s.candidates[variable], values...)
}

// listAdjacentVersions returns three-part releases at, below and above text.
func listAdjacentVersions(text string) []string {
	version, err := pep440.Parse(strings.TrimSuffix(text, ".*"))
	if err != nil {
		return nil
	}
	var numbers [3]int
	for i, part := range append(version.Release(), "0", "0")[:3] {
		numbers[i], _ = strconv.Atoi(part)
	}
	major, minor, micro := numbers[0], numbers[1], numbers[2]
	var versions []string
	for _, v := range [][3]int{numbers, {}, {major, minor, micro + 1}, {major, minor + 1, 0}, {major + 1, 0, 0}} {
		versions = append(versions, fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]))
	}
	return versions
}

func (s *overlapSearch) assignVariables(variables []string) bool {
	if s.cost += s.comparisonCount; s.cost > maxOverlapCost {
		return true
	}
	if !s.isConsistent() || !s.root.mayMatch(s.environment) {
		return false
	}
	if len(variables) == 0 {
		return true
	}
	variable := variables[0]
	defer delete(s.environment, variable)
	for _, value := range s.candidates[variable] {
		s.environment[variable] = value
		if variable == "python_full_version" {
			version, err := pep440.Parse(value)
			if err != nil {
				continue
			}
			s.environment["python_version"] = strings.Join(append(version.Release(), "0")[:2], ".")
		}
		if s.assignVariables(variables[1:]) {
			return true
		}
	}
	if variable == "python_full_version" {
		delete(s.environment, "python_version")
	}
	return false
}

func (s *overlapSearch) isConsistent() bool {
	for _, equivalent := range equivalentValues {
		hasEqual, hasDifferent := false, false
		for variable, expected := range equivalent {
			if actual, assigned := s.environment[variable]; assigned {
				hasEqual, hasDifferent = hasEqual || actual == expected, hasDifferent || actual != expected
			}
		}
		if hasEqual && hasDifferent {
			return false
		}
	}
	return true
}
