package versionfile

import (
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pytoken"
)

// role classifies a variable by the package information that it stores.
type role int

const (
	roleNone          role = iota
	roleFullVersion        // a string, or a tuple of the release's numbers
	rolePublicVersion      // the same, never with a local label
	roleVersionTuple       // setuptools-scm's tuple, which has every part of the version
	roleCommit
	roleVersioneerJSON
)

// classifyVariable classifies by name, because a minimum or protocol version can have the same value as the package version.
func classifyVariable(name string) role {
	switch strings.ToLower(strings.Trim(name, "_")) {
	case "version", "release_version", "full_version", "package_version", "version_string", "version_str", "version_info":
		return roleFullVersion
	case "short_version", "public_version":
		return rolePublicVersion
	case "version_tuple":
		return roleVersionTuple
	case "commit_id", "commit", "git_commit", "git_hash", "git_revision", "git_sha", "git_version":
		return roleCommit
	case "version_json":
		return roleVersioneerJSON
	}
	return roleNone
}

// assignment is a statement that assigns to a variable with a role.
type assignment struct {
	name        string
	role        role
	value       []pytoken.Token
	nullLiteral string // None in Python, null in JSON
}

// maxTokens exceeds the length of any version assignment.
const maxTokens = 256

// findAssignments returns the module-level assignments, including those inside if and try blocks.
func findAssignments(source string) ([]assignment, error) {
	var found []assignment
	const outside = -1
	definitionIndent := outside
	err := pytoken.VisitStatements(source, 0, maxTokens, func(indent int, tokens []pytoken.Token) {
		if definitionIndent != outside && indent > definitionIndent {
			return
		}
		definitionIndent = outside
		switch tokens[0].Text {
		case "def", "class", "async":
			definitionIndent = indent
			return
		case "if", "elif", "else", "try", "except", "finally":
			_, tokens, _ = cutTokens(tokens, ":")
		}
		switch a := parseAssignment(tokens); a.role {
		case roleNone:
		case roleVersioneerJSON:
			found = append(found, findVersioneerFields(source, a.value)...)
		default:
			found = append(found, a)
		}
	})
	return found, err
}

// parseAssignment parses "a = b = value" and "a: annotation = value".
func parseAssignment(tokens []pytoken.Token) assignment {
	a := assignment{nullLiteral: "None"}
	for {
		target, rest, found := cutTokens(tokens, "=")
		if !found {
			a.value = slices.Clone(tokens)
			return a
		}
		if target, _, _ = cutTokens(target, ":"); len(target) == 1 && a.role == roleNone {
			a.name, a.role = target[0].Text, classifyVariable(target[0].Text)
		}
		tokens = rest
	}
}

// findVersioneerFields finds the version and the commit in the JSON object that versioneer keeps in a string.
func findVersioneerFields(source string, value []pytoken.Token) []assignment {
	if len(value) != 1 {
		return nil
	}
	opening, content, quote, _ := value[0].SplitLiteral()
	if quote != "'''" && quote != `"""` {
		return nil
	}
	roles := map[string]role{`"version"`: roleFullVersion, `"full-revisionid"`: roleCommit}
	var fields []assignment
	start := value[0].Start + len(opening)
	err := pytoken.VisitStatements(source[:start+len(content)], start, maxTokens, func(_ int, tokens []pytoken.Token) {
		for i := 0; i+3 < len(tokens); i++ {
			if role := roles[tokens[i].Text]; role != roleNone && tokens[i].Depth == 1 && tokens[i+1].Text == ":" {
				fields = append(fields, assignment{tokens[i].Text, role, []pytoken.Token{tokens[i+2]}, "null"})
				i += 2 // skip the value, so that it is not parsed as a key
			}
		}
	})
	if err != nil {
		return nil
	}
	return fields
}

// cutTokens splits tokens at the first operator that is outside brackets.
func cutTokens(tokens []pytoken.Token, operator string) (before, after []pytoken.Token, found bool) {
	i := slices.IndexFunc(tokens, func(t pytoken.Token) bool { return t.Depth == 0 && t.Text == operator })
	if i < 0 {
		return tokens, nil, false
	}
	return tokens[:i], tokens[i+1:], true
}

// innerTokens returns the tokens inside the brackets of a value such as (...), [...] or Name(...), or else the value.
func (a assignment) innerTokens() []pytoken.Token {
	value := a.value
	if len(value) > 2 && pytoken.IsWordByte(value[0].Text[0]) && value[1].Text == "(" {
		value = value[1:]
	}
	if last := len(value) - 1; last > 0 {
		inner := value[1:last]
		brackets := value[0].Text + value[last].Text
		if (brackets == "()" || brackets == "[]") && !slices.ContainsFunc(inner, func(t pytoken.Token) bool { return t.Depth == 0 }) {
			return inner
		}
	}
	return a.value
}

// singleToken returns the one token of a value such as "1.0", ("1.0") or Version("1.0"), or else the zero token.
func (a assignment) singleToken() pytoken.Token {
	if inner := a.innerTokens(); len(inner) == 1 {
		return inner[0]
	}
	return pytoken.Token{}
}

// elements returns the elements of a value such as (1, 2) or Info(major=1, minor=2), or nil if one is not a single token.
func (a assignment) elements() []pytoken.Token {
	rest := a.innerTokens()
	if len(rest) < 2 {
		return nil
	}
	var elements []pytoken.Token
	for len(rest) > 0 {
		if len(rest) > 2 && rest[1].Text == "=" {
			rest = rest[2:]
		}
		if len(rest) > 1 && rest[1].Text != "," {
			return nil
		}
		elements, rest = append(elements, rest[0]), rest[min(2, len(rest)):]
	}
	return elements
}
