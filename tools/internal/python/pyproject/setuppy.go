package pyproject

import (
	"cmp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pytoken"
)

// These bound the work on a setup.py. Real files stay far below them.
const (
	maxStatementTokens = 1 << 16
	maxDefinitionDepth = 8
	maxVisitedTokens   = 1 << 22
)

// setupScript maps each variable, keyword argument, dictionary key and function of a setup.py to the expressions that
// contribute to its value. Scopes and conditions are ignored.
type setupScript map[string][]expression

type expression struct {
	tokens []pytoken.Token
	// key is set for an assignment to NAME["key"], or a call of its methods.
	key string
}

func parseSetupScript(source string) setupScript {
	script := setupScript{}
	function, functionIndent := "", 0
	// A syntax error fails the build itself.
	_ = pytoken.VisitStatements(source, 0, maxStatementTokens, func(indent int, tokens []pytoken.Token) {
		tokens = slices.Clone(tokens)
		if function != "" && indent > functionIndent {
			script[function] = append(script[function], expression{tokens: tokens})
		} else if function = ""; pytoken.HasPrefix(tokens, "def", "") {
			function, functionIndent = tokens[1].Text, indent
		}
		for index, token := range tokens {
			if token.Depth <= maxDefinitionDepth {
				script.addDefinition(tokens[index:])
			}
		}
	})
	return script
}

// addDefinition records the definition that tokens start with, if there is one.
func (s setupScript) addDefinition(tokens []pytoken.Token) {
	name, rest, key := tokens[0].Text, tokens[1:], ""
	if _, content, _, isString := tokens[0].SplitLiteral(); isString {
		if pytoken.HasPrefix(rest, ":") {
			s[content] = append(s[content], expression{tokens: cutExpression(rest)})
		}
		return
	} else if !pytoken.IsWordByte(name[0]) {
		return
	}
	if pytoken.HasPrefix(rest, "[", "", "]") {
		_, key, _, _ = rest[1].SplitLiteral()
		rest = rest[3:]
	} else if tokens[0].Depth == 0 && pytoken.HasPrefix(rest, ":") { // a type annotation
		if index := slices.IndexFunc(rest[:min(len(rest), 16)], func(t pytoken.Token) bool { return t.Text == "=" }); index >= 0 {
			rest = rest[index:]
		}
	}
	isMutation := pytoken.HasPrefix(rest, ".", "", "(") && slices.Contains([]string{"append", "extend", "insert", "update"}, rest[1].Text)
	if isMutation || pytoken.HasPrefix(rest, "=") || pytoken.HasPrefix(rest, "+=") {
		value := cutExpression(rest)
		s[name] = append(s[name], expression{value, key})
		if key != "" { // as in options["install_requires"] = ...
			s[key] = append(s[key], expression{tokens: value})
		}
	}
}

// cutExpression returns the tokens between the operator tokens[0] and the end of its argument, item or statement.
func cutExpression(tokens []pytoken.Token) []pytoken.Token {
	depth := tokens[0].Depth
	end := slices.IndexFunc(tokens, func(t pytoken.Token) bool {
		return t.Depth < depth || t.Depth == depth && depth > 0 && t.Text == "," || t.Depth == depth && t.Text == "=" && t != tokens[0]
	})
	if end < 0 {
		end = len(tokens)
	}
	return tokens[1:end]
}

// listValues returns the string literals that name's value is computed from. If isGrouped, the value is a
// dictionary, and each literal gets the key that it is under.
func (s setupScript) listValues(name string, isGrouped bool) (values []Value) {
	type reference struct{ name, group string }
	queue, isQueued := []reference{{name, ""}}, map[reference]bool{{name, ""}: true}
	for visitedCount := 0; len(queue) > 0 && visitedCount < maxVisitedTokens; queue = queue[1:] {
		for _, e := range s[queue[0].name] {
			visitedCount += len(e.tokens)
			group, groupDepth := queue[0].group, -1
			if isGrouped && group == "" {
				group = e.key
			}
			for index, token := range e.tokens {
				if token.Depth < groupDepth || token.Depth == groupDepth && token.Text == "," {
					group, groupDepth = "", -1
				}
				_, content, _, isString := token.SplitLiteral()
				rest := e.tokens[index+1:]
				isKey := isString && pytoken.HasPrefix(rest, ":") || !isString && pytoken.HasPrefix(rest, "=")
				switch next := (reference{token.Text, group}); {
				case isKey && isGrouped && group == "":
					group, groupDepth = cmp.Or(content, token.Text), token.Depth
				case isKey:
				case isString:
					for _, line := range ListLines(content) {
						values = append(values, Value{line, group})
					}
				case pytoken.HasPrefix(rest, "[", "", "]") && s[strings.Trim(rest[1].Text, `"'`)] != nil:
					next.name = strings.Trim(rest[1].Text, `"'`) // one item, as in extras["gpu"]
					fallthrough
				case s[next.name] != nil:
					if !isQueued[next] {
						queue, isQueued[next] = append(queue, next), true
					}
				}
			}
		}
	}
	return values
}
