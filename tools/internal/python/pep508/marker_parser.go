package pep508

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
)

var variables = []string{
	"dependency_groups", "extra", "extras", "implementation_name", "implementation_version", "os_name",
	"platform_machine", "platform_python_implementation", "platform_release", "platform_system",
	"platform_version", "python_full_version", "python_version", "sys_platform",
}

// legacyVariables maps the pre-PEP 508 names, which old wheels still use, to the current ones.
var legacyVariables = map[string]string{
	"os.name":                        "os_name",
	"platform.machine":               "platform_machine",
	"platform.python_implementation": "platform_python_implementation",
	"platform.version":               "platform_version",
	"python_implementation":          "platform_python_implementation",
	"sys.platform":                   "sys_platform",
}

// ParseMarker parses the text after a requirement's semicolon.
func ParseMarker(text string) (Marker, error) {
	if err := limits.Check("the marker", int64(len(text)), limits.Marker); err != nil {
		return Marker{}, err
	}
	p := markerParser{rest: text}
	root := p.parseDisjunction(0)
	if p.peek() != "" {
		p.recordError(p.newSyntaxError(`"and", "or" or the end`))
	}
	if p.err != nil {
		return Marker{}, p.err
	}
	slices.Sort(p.extras)
	return Marker{conditions: root.flattenOperands("and"), extras: slices.Compact(p.extras)}, nil
}

// flattenOperands returns the operands that e contributes to an enclosing expression with this operator.
func (e expression) flattenOperands(operator string) []expression {
	if e.operator == operator {
		return e.operands
	}
	return []expression{e}
}

type markerParser struct {
	rest   string
	extras []string
	err    error
}

// recordError keeps the first error, and discards the remaining input so that parsing ends.
func (p *markerParser) recordError(err error) {
	p.err, p.rest = cmp.Or(p.err, err), ""
}

func (p *markerParser) parseDisjunction(depth int) expression {
	return p.parseOperands("or", func() expression {
		return p.parseOperands("and", func() expression { return p.parseAtom(depth) })
	})
}

func (p *markerParser) parseOperands(operator string, operand func() expression) expression {
	var operands []expression
	for more := true; more; more = p.skip(operator) {
		operands = append(operands, operand().flattenOperands(operator)...)
	}
	slices.SortFunc(operands, compareTexts)
	if operands = slices.CompactFunc(operands, func(a, b expression) bool { return a.text == b.text }); len(operands) == 1 {
		return operands[0]
	}
	return expression{operator: operator, operands: operands, text: "(" + joinTexts(operands, operator) + ")"}
}

func (p *markerParser) parseAtom(depth int) expression {
	if !p.skip("(") {
		return p.parseComparison()
	}
	if depth == limits.MarkerNesting {
		p.recordError(fmt.Errorf("the marker exceeds the limit of %d nested parentheses", limits.MarkerNesting))
	}
	inner := p.parseDisjunction(depth + 1)
	if !p.skip(")") {
		p.recordError(p.newSyntaxError(`"and", "or" or ")"`))
	}
	return inner
}

func (p *markerParser) parseComparison() expression {
	left, operator, right := p.parseValue(), p.parseOperator(), p.parseValue()
	if isQuoted(left) && right == "extra" && (operator == "==" || operator == "!=") {
		left, right = right, left
	}
	if left == "extra" && isQuoted(right) {
		right = NormalizeName(right)
		if name := right[1 : len(right)-1]; name != "" && operator == "==" {
			p.extras = append(p.extras, name)
		}
	}
	return expression{operator: operator, left: left, right: right, text: left + " " + operator + " " + right}
}

// parseValue parses a variable or a string, normalized to double quotes unless it contains one. Strings have no escapes.
func (p *markerParser) parseValue() string {
	token := p.peek()
	if isQuoted(token) {
		p.skip(token)
		if content := token[1 : len(token)-1]; !strings.Contains(content, `"`) {
			return `"` + content + `"`
		}
		return token
	}
	variable := cmp.Or(legacyVariables[token], token)
	if !slices.Contains(variables, variable) {
		p.recordError(fmt.Errorf("%w%s", p.newSyntaxError("a variable or a quoted string"), textutil.DidYouMean(token, variables)))
	}
	p.skip(token)
	return variable
}

func (p *markerParser) parseOperator() string {
	switch token := p.peek(); token {
	case "==", "!=", "<", "<=", ">", ">=", "~=", "===", "in":
		p.skip(token)
		return token
	case "not":
		if p.skip(token); p.skip("in") {
			return "not in"
		}
	}
	p.recordError(p.newSyntaxError("one of == != < <= > >= ~= === in, or not in"))
	return ""
}

// peek returns the next word, string, operator or other byte, or "" at the end.
func (p *markerParser) peek() string {
	p.rest = strings.TrimLeft(p.rest, whitespace)
	for _, characters := range []string{nameCharacters, "=!<>~"} {
		if after := strings.TrimLeft(p.rest, characters); len(after) < len(p.rest) {
			return p.rest[:len(p.rest)-len(after)]
		}
	}
	if p.rest == "" {
		return ""
	}
	if quote := p.rest[0]; quote == '"' || quote == '\'' {
		return p.rest[:strings.IndexByte(p.rest[1:], quote)+2] // only the quote, if the string is unterminated
	}
	return p.rest[:1]
}

func (p *markerParser) skip(token string) bool {
	if p.peek() != token {
		return false
	}
	p.rest = p.rest[len(token):]
	return true
}

func (p *markerParser) newSyntaxError(description string) error {
	if p.peek() == "" {
		return fmt.Errorf("expected %s in the marker, found end of input", description)
	}
	return fmt.Errorf("expected %s in the marker, found %.40q", description, p.rest)
}

func isQuoted(token string) bool {
	return len(token) > 1 && (token[0] == '"' || token[0] == '\'')
}
