package textutil

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsSingleLine reports whether text is valid UTF-8 without control characters, U+2028 or U+2029.
// Python's splitlines also splits at those two separators.
func IsSingleLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' })
}
