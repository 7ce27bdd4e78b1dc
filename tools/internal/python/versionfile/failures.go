package versionfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pytoken"
)

// Failure is a statement that raises ValueError, or computes wrong numbers, because of the version that its file declares.
type Failure struct {
	// Reason completes a sentence whose subject is Statement.
	Statement, Reason string
}

// FindFailures evaluates the statements that split, convert, filter and unpack the version. It follows assignments, loops,
// and the first argument and the result of the file's own functions. It skips code under try or guarded by a test of the value.
func FindFailures(source []byte) []Failure {
	e := evaluator{source: string(source), arguments: map[string]value{}, results: map[string]value{}}
	// Function bodies run after the module's assignments. The second round uses the results from the first.
	for range 2 {
		e.variables, e.failures = map[string]value{}, nil
		e.evaluateStatements(false)
		e.evaluateStatements(true)
	}
	return e.failures
}

// value is a string, a sequence of strings, or a loop variable, which takes each of the items.
type value struct {
	items      []string
	isSequence bool
}

type evaluator struct {
	source string
	// variables holds the module's known values, and locals overrides it inside a function. A nil items is unknown.
	variables, locals map[string]value
	// arguments holds the first argument with which the module calls each function.
	arguments map[string]value
	// results holds the first known value that each function returns.
	results  map[string]value
	failures []Failure
}

func (e *evaluator) evaluateStatements(inFunctions bool) {
	const outside = -1
	functionIndent, tryIndent := outside, outside
	var function string
	e.locals = e.variables
	// Rewrite reports syntax errors.
	_ = pytoken.VisitStatements(e.source, 0, maxTokens, func(indent int, tokens []pytoken.Token) {
		if indent <= functionIndent {
			functionIndent = outside
		}
		if indent <= tryIndent {
			tryIndent = outside
		}
		switch keyword := tokens[0].Text; {
		case tryIndent != outside:
		case keyword == "def" && functionIndent == outside:
			if functionIndent = indent; inFunctions && len(tokens) > 3 {
				function, e.locals = tokens[1].Text, map[string]value{}
				for _, parameter := range tokens[3:] {
					e.locals[parameter.Text] = value{}
				}
				e.locals[tokens[3].Text] = e.arguments[function]
			}
		case keyword == "try":
			tryIndent = indent
		case inFunctions == (functionIndent != outside):
			e.evaluateStatement(tokens)
			if keyword == "return" && e.results[function].items == nil {
				e.results[function] = e.evaluateValue(tokens[1:])
			}
		}
	})
}

func (e *evaluator) evaluateStatement(tokens []pytoken.Token) {
	if keyword := tokens[0].Text; keyword == "if" || keyword == "elif" || keyword == "while" {
		for i, t := range tokens {
			if !pytoken.HasPrefix(tokens[i:], "", "is") { // a comparison with None does not test the contents
				e.locals[t.Text] = value{}
			}
		}
		return
	}
	isGuarded := slices.ContainsFunc(tokens, func(t pytoken.Token) bool { return t.Text == "if" })
	for i := range tokens {
		if pytoken.HasPrefix(tokens[i:], "for", "", "in") {
			iterated, rest := e.evaluateExpression(tokens[i+3:])
			if pytoken.HasPrefix(rest, "if", tokens[i+1].Text, ".", "", "(", ")") && !pytoken.HasPrefix(rest[6:], "or") {
				e.checkFilter(tokens, rest[3].Text, iterated)
			}
			if iterated.isSequence && !isGuarded {
				e.locals[tokens[i+1].Text] = value{items: iterated.items}
			} else {
				e.locals[tokens[i+1].Text] = value{}
			}
		} else if pytoken.HasPrefix(tokens[i:], "filter", "(", "str", ".", "", ",") {
			filtered, _ := e.evaluateExpression(tokens[i+6:])
			e.checkFilter(tokens, tokens[i+4].Text, filtered)
		}
	}
	for i := 0; i < len(tokens) && !isGuarded; i++ {
		function, arguments := tokens[i].Text, tokens[min(i+2, len(tokens)):]
		if pytoken.HasPrefix(tokens[i:], "map", "(", "int", ",") {
			function, arguments = "int", tokens[i+4:]
		} else if !pytoken.HasPrefix(tokens[i:], "", "(") {
			continue
		}
		argument, rest := e.evaluateExpression(arguments)
		if len(argument.items) == 0 || !pytoken.HasPrefix(rest, ")") {
			continue
		}
		e.arguments[function] = argument
		if count := countLeadingNumbers(argument.items); function == "int" && count < len(argument.items) {
			e.recordFailure(tokens, "would raise ValueError, since it calls int on %q", argument.items[count])
		} else if _, err := strconv.ParseFloat(argument.items[0], 64); function == "float" && err != nil {
			e.recordFailure(tokens, "would raise ValueError, since it calls float on %q", argument.items[0])
		}
	}
	e.evaluateAssignment(tokens)
}

// checkFilter records a filter for numeric parts that drops a release number, or keeps a number of the label.
func (e *evaluator) checkFilter(statement []pytoken.Token, predicate string, parts value) {
	if !parts.isSequence || !slices.Contains([]string{"isdigit", "isdecimal", "isnumeric"}, predicate) {
		return
	}
	kept := slices.DeleteFunc(slices.Clone(parts.items), func(part string) bool { return countLeadingNumbers([]string{part}) == 0 })
	text := strings.Join(parts.items, ".")
	if version, err := pep440.Parse(text); err == nil && !slices.Equal(kept, version.Release()) {
		e.recordFailure(statement, "would reduce %s to (%s)", text, strings.Join(kept, ", "))
	}
}

func (e *evaluator) evaluateAssignment(statement []pytoken.Token) {
	var targets [][]pytoken.Token
	tokens := statement
	for {
		target, rest, found := cutTokens(tokens, "=")
		if !found {
			break
		}
		target, _, _ = cutTokens(target, ":")
		targets, tokens = append(targets, target), rest
	}
	assigned := e.evaluateValue(tokens)
	for _, target := range targets {
		if len(target) == 1 {
			if _, _, _, isLiteral := (assignment{value: tokens}).singleToken().SplitLiteral(); isLiteral && classifyVariable(target[0].Text) == roleNone {
				e.locals[target[0].Text] = value{}
			} else {
				e.locals[target[0].Text] = assigned
			}
			continue
		}
		names := assignment{value: target}.elements()
		if assigned.isSequence && names != nil && len(names) != len(assigned.items) {
			e.recordFailure(statement, "would raise ValueError, since it unpacks %d values into %d names", len(assigned.items), len(names))
		}
		for i, name := range names {
			if e.locals[name.Text] = (value{}); assigned.isSequence && i < len(assigned.items) {
				e.locals[name.Text] = value{items: assigned.items[i : i+1]}
			}
		}
	}
}

// evaluateValue evaluates the right side of an assignment.
func (e *evaluator) evaluateValue(tokens []pytoken.Token) value {
	if result, rest := e.evaluateExpression(tokens); len(rest) == 0 {
		return result
	}
	// These conversions keep the number of items.
	if pytoken.HasPrefix(tokens, "tuple", "(") || pytoken.HasPrefix(tokens, "list", "(") {
		tokens = tokens[2:]
	} else if pytoken.HasPrefix(tokens, "[") || pytoken.HasPrefix(tokens, "(") {
		if result := parseLiteralSequence(tokens); result.items != nil {
			return result
		}
		tokens = tokens[1:]
	}
	if pytoken.HasPrefix(tokens, "map", "(", "int", ",") {
		tokens = tokens[4:]
	} else if pytoken.HasPrefix(tokens, "int", "(", "", ")", "for", "", "in") {
		tokens = tokens[7:]
	}
	result, rest := e.evaluateExpression(tokens)
	if !result.isSequence || slices.ContainsFunc(rest, func(t pytoken.Token) bool { return t.Text != ")" && t.Text != "]" }) {
		return value{}
	}
	return result
}

func parseLiteralSequence(tokens []pytoken.Token) value {
	result := value{isSequence: true}
	for _, element := range (assignment{value: tokens}).elements() {
		_, content, _, isString := element.SplitLiteral()
		if !isString {
			if content = element.Text; countLeadingNumbers([]string{content}) == 0 {
				return value{}
			}
		}
		result.items = append(result.items, content)
	}
	return result
}

// evaluateExpression evaluates a string, a variable or a call without arguments, and the split calls, indexes and slices that follow it.
func (e *evaluator) evaluateExpression(tokens []pytoken.Token) (result value, rest []pytoken.Token) {
	if len(tokens) == 0 {
		return value{}, nil
	}
	result, isLocal := e.locals[tokens[0].Text]
	if _, content, _, isString := tokens[0].SplitLiteral(); isString {
		result = value{items: []string{content}}
	} else if !isLocal {
		result = e.variables[tokens[0].Text]
	}
	if rest = tokens[1:]; pytoken.HasPrefix(rest, "(", ")") {
		result, rest = e.results[tokens[0].Text], rest[2:]
	}
	for result.items != nil {
		isString := !result.isSequence && len(result.items) == 1
		switch {
		case isString && pytoken.HasPrefix(rest, ".", "split", "(", "", ")"):
			result, rest = splitString(result.items[0], rest[3], -1), rest[5:]
		case isString && pytoken.HasPrefix(rest, ".", "split", "(", "", ",", "", ")"):
			maxSplit, err := strconv.Atoi(rest[5].Text)
			if err != nil {
				return value{}, rest
			}
			result, rest = splitString(result.items[0], rest[3], maxSplit+1), rest[7:]
		case result.isSequence && pytoken.HasPrefix(rest, "["):
			end := slices.IndexFunc(rest, func(t pytoken.Token) bool { return t.Text == "]" })
			if end < 0 {
				return value{}, rest
			}
			result, rest = selectItems(result.items, e.source[rest[0].End():rest[end].Start]), rest[end+1:]
		case pytoken.HasPrefix(rest, ".") || pytoken.HasPrefix(rest, "[") || pytoken.HasPrefix(rest, "("):
			return value{}, rest
		default:
			return result, rest
		}
	}
	return value{}, rest
}

func splitString(text string, separator pytoken.Token, maxItems int) value {
	_, content, _, _ := separator.SplitLiteral()
	if content == "" || len(text) > maxTokens {
		return value{}
	}
	return value{strings.SplitN(text, content, maxItems), true}
}

// selectItems applies a subscript such as "0", ":3" or "1:-1".
func selectItems(items []string, subscript string) value {
	bounds := [2]int{0, len(items)}
	start, end, isSlice := strings.Cut(strings.ReplaceAll(subscript, " ", ""), ":")
	for i, text := range []string{start, end} {
		if text == "" {
			continue
		}
		index, err := strconv.Atoi(text)
		if err != nil {
			return value{}
		}
		if index < 0 {
			index += len(items)
		}
		bounds[i] = min(max(index, 0), len(items))
	}
	if bounds[0] >= bounds[1] {
		return value{}
	}
	if !isSlice {
		bounds[1] = bounds[0] + 1
	}
	return value{items[bounds[0]:bounds[1]], isSlice}
}

func (e *evaluator) recordFailure(statement []pytoken.Token, format string, args ...any) {
	text := e.source[statement[0].Start:min(statement[len(statement)-1].End(), len(e.source))]
	e.failures = append(e.failures, Failure{fmt.Sprintf("%.120s", strings.Join(strings.Fields(text), " ")), fmt.Sprintf(format, args...)})
}
