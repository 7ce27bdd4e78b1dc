// Package pytoken splits Python source into statements and tokens.
package pytoken

import (
	"fmt"
	"slices"
	"strings"
)

// Token is a string literal, a word (a name, keyword or run of digits) or an operator.
type Token struct {
	Start int
	Text  string
	Depth int // bracket nesting depth
}

// End returns the offset that follows the token.
func (t Token) End() int {
	return t.Start + len(t.Text)
}

// SplitLiteral splits a plain string literal into its opening, such as u", its content and its closing quote.
func (t Token) SplitLiteral() (opening, content, quote string, ok bool) {
	quoted := strings.TrimLeft(t.Text, "uUrR")
	if quote = getLeadingQuote(quoted); quote == "" {
		return "", "", "", false
	}
	opening = t.Text[:len(t.Text)-len(quoted)+len(quote)]
	return opening, t.Text[len(opening) : len(t.Text)-len(quote)], quote, true
}

// tokenizer splits source[offset:] into statements, without comments.
type tokenizer struct {
	source string
	offset int
}

// VisitStatements calls visit with each statement of source[offset:]. The tokens are valid only during the call.
// A statement of more than maxTokens tokens is truncated, and ends with an ellipsis.
func VisitStatements(source string, offset, maxTokens int, visit func(indent int, tokens []Token)) error {
	t := tokenizer{source, len(source) - len(strings.TrimPrefix(source[offset:], "\ufeff"))}
	var tokens []Token
	lineStart, indent, depth := t.offset, -1, 0
	flush := func() {
		if len(tokens) > 0 {
			visit(indent, tokens)
		}
		tokens = tokens[:0]
	}
	for t.offset < len(t.source) {
		start := t.offset
		if err := t.advance(); err != nil {
			return err
		}
		text := t.source[start:t.offset]
		switch text[0] {
		case ' ', '\t', '\f', '#', '\\':
			continue
		case '\n', '\r':
			if depth == 0 {
				flush()
				lineStart, indent = t.offset, -1
			}
			continue
		case ';':
			flush()
			indent = start - lineStart // inside any block that the line opened
			continue
		case ')', ']', '}':
			depth--
		}
		if indent < 0 {
			indent = start - lineStart
		}
		if len(tokens) < maxTokens {
			tokens = append(tokens, Token{start, text, depth})
		} else {
			tokens[maxTokens-1] = Token{start, "...", depth}
		}
		if text == "(" || text == "[" || text == "{" {
			depth++
		}
	}
	if depth != 0 {
		return t.errorAt(lineStart, "unbalanced brackets")
	}
	flush()
	return nil
}

// advance moves past one token, comment, space or line break.
func (t *tokenizer) advance() error {
	rest := t.source[t.offset:]
	wordLength := 0
	for wordLength < len(rest) && IsWordByte(rest[wordLength]) {
		wordLength++
	}
	switch {
	case wordLength <= 2 && getLeadingQuote(rest[wordLength:]) != "" && strings.Trim(rest[:wordLength], "bfrtuBFRTU") == "":
		t.offset += wordLength
		return t.skipString()
	case wordLength > 0:
		t.offset += wordLength
	case rest[0] == '#':
		if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
			rest = rest[:end]
		}
		t.offset += len(rest)
	case rest[0] == '\\':
		t.skipEscape()
	case strings.HasPrefix(rest[1:], "=") && strings.Contains("=!<>+-*/%&|^@:", rest[:1]):
		t.offset += 2
	default:
		t.offset++
	}
	return nil
}

func (t *tokenizer) skipString() error {
	start, quote := t.offset, getLeadingQuote(t.source[t.offset:])
	for t.offset += len(quote); t.offset < len(t.source); {
		switch rest := t.source[t.offset:]; {
		case strings.HasPrefix(rest, quote):
			t.offset += len(quote)
			return nil
		case rest[0] == '\\':
			t.skipEscape()
		case len(quote) == 1 && (rest[0] == '\n' || rest[0] == '\r'):
			t.offset = len(t.source)
		default:
			t.offset++
		}
	}
	return t.errorAt(start, "unterminated string")
}

func (t *tokenizer) skipEscape() {
	if strings.HasPrefix(t.source[t.offset:], "\\\r\n") {
		t.offset++
	}
	t.offset = min(t.offset+2, len(t.source))
}

func (t *tokenizer) errorAt(offset int, problem string) error {
	return fmt.Errorf("cannot parse line %d as Python: %s", 1+strings.Count(t.source[:offset], "\n"), problem)
}

// HasPrefix reports whether tokens start with texts. An empty text matches any token.
func HasPrefix(tokens []Token, texts ...string) bool {
	return len(tokens) >= len(texts) && slices.EqualFunc(tokens[:len(texts)], texts, func(t Token, text string) bool { return text == "" || t.Text == text })
}

func getLeadingQuote(text string) string {
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if strings.HasPrefix(text, quote) {
			return quote
		}
	}
	return ""
}

// IsWordByte reports whether b can be part of a name or a number.
func IsWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
