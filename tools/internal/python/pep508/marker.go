package pep508

import (
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
)

// Marker is an environment marker in a normal form, in which quotes, spacing, legacy variable names,
// the order of conditions and redundant parentheses are insignificant. The zero Marker always matches.
type Marker struct {
	conditions []expression // joined by "and"; sorted
	extras     []string
}

// expression compares left with right, or joins operands with "and" or "or".
type expression struct {
	operator    string
	left, right string // a variable, or a string with its quotes
	operands    []expression
	text        string // the normal form, in parentheses if there are operands
}

func compareTexts(a, b expression) int {
	return strings.Compare(a.text, b.text)
}

func joinTexts(operands []expression, operator string) string {
	texts := make([]string, len(operands))
	for i, operand := range operands {
		texts[i] = operand.text
	}
	return strings.Join(texts, " "+operator+" ")
}

// String returns the normal form.
func (m Marker) String() string {
	return joinTexts(m.conditions, "and")
}

// Extras returns the normalized names that the marker compares extra with.
func (m Marker) Extras() []string {
	return m.extras
}

// Includes reports whether each of the conditions that other joins with "and" is one of m's, so that
// m implies other. A marker that names no extra includes extra == "".
func (m Marker) Includes(other Marker) bool {
	for _, condition := range other.conditions {
		_, found := slices.BinarySearchFunc(m.conditions, condition, compareTexts)
		if !found && (condition.text != `extra == ""` || len(m.extras) > 0) {
			return false
		}
	}
	return true
}

// MayMatch evaluates the marker in environment. A condition on a variable that is missing from
// environment evaluates to true. The value of extra must be normalized.
func (m Marker) MayMatch(environment map[string]string) bool {
	return expression{operator: "and", operands: m.conditions}.mayMatch(environment)
}

func (e expression) mayMatch(environment map[string]string) bool {
	switch e.operator {
	case "and":
		return !slices.ContainsFunc(e.operands, func(operand expression) bool { return !operand.mayMatch(environment) })
	case "or":
		return slices.ContainsFunc(e.operands, func(operand expression) bool { return operand.mayMatch(environment) })
	}
	left, leftKnown := resolveOperand(e.left, environment)
	right, rightKnown := resolveOperand(e.right, environment)
	if !leftKnown || !rightKnown {
		return true
	}
	if isVersionVariable(e.left) || isVersionVariable(e.right) {
		if specifiers, err := pep440.ParseSpecifiers(e.operator + right); err == nil && !strings.Contains(right, ",") {
			version, err := pep440.Parse(left)
			return err == nil && specifiers.Contains(version)
		}
	}
	// Strings that are not versions are unordered.
	switch e.operator {
	case "in":
		return strings.Contains(right, left)
	case "not in":
		return !strings.Contains(right, left)
	case "!=":
		return left != right
	case "<", ">":
		return false
	}
	return left == right
}

func resolveOperand(operand string, environment map[string]string) (value string, known bool) {
	if isQuoted(operand) {
		return operand[1 : len(operand)-1], true
	}
	value, known = environment[operand]
	return value, known
}

func isVersionVariable(operand string) bool {
	return slices.Contains([]string{"implementation_version", "platform_release", "python_full_version", "python_version"}, operand)
}
