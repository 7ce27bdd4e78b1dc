package headers

import "strings"

// field is a header's raw text: key, value, continuation lines and line ending.
type field string

func (f field) hasKey(key string) bool {
	return strings.EqualFold(parseKey(string(f)), key)
}

func (f field) value() string {
	_, folded, _ := strings.Cut(string(f), ":")
	trimmed := strings.Trim(folded, " \t\r\n")
	return strings.ReplaceAll(strings.ReplaceAll(trimmed, "\r", ""), "\n", "")
}

// withValue preserves the key's case and the line ending.
func (f field) withValue(value string) field {
	return field(parseKey(string(f)) + ": " + value + lineEnding(string(f)))
}

// parseKey returns the header key at the start of line, or "".
func parseKey(line string) string {
	for i := range len(line) {
		if line[i] == ':' {
			return line[:i]
		}
		if line[i] <= ' ' || line[i] > '~' {
			break
		}
	}
	return ""
}

func isHeaderLine(line string) bool {
	// Python's parser skips a line with an empty key or an mbox "From " line, without ending the headers.
	skipped := strings.HasPrefix(line, ":") || strings.HasPrefix(line, "From ")
	return parseKey(line) != "" || isContinuation(line) || skipped
}

func isContinuation(line string) bool {
	return line != "" && (line[0] == ' ' || line[0] == '\t')
}

// firstLine returns text up to and including its first LF, CRLF or lone CR.
func firstLine(text string) string {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text
	case strings.HasPrefix(text[end:], "\r\n"):
		return text[:end+2]
	}
	return text[:end+1]
}

// lineEnding returns the line break that text ends with, if any. text must contain no empty lines.
func lineEnding(text string) string {
	return text[len(strings.TrimRight(text, "\r\n")):]
}
