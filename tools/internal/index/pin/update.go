package pin

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/filelock"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

// UpdateModule replaces the `urls` of the pins.wheel call named repository in a MODULE.bazel, and keeps every other byte.
func (p Pin) UpdateModule(ctx context.Context, path, repository string) (isChanged bool, err error) {
	unlock, err := filelock.Acquire(ctx, path+".rewheel-lock", "is updating the file")
	if err != nil {
		return false, err
	}
	defer unlock()
	data, err := userfile.Read(path, limits.Recipe)
	if err != nil {
		return false, err
	}
	text, err := p.replaceURLs(string(data), repository)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	} else if text == string(data) {
		return false, nil
	}
	set := atomicfile.NewSet(ctx)
	defer set.Discard()
	if err := set.Add(path, []byte(text)); err != nil {
		return false, err
	}
	return true, set.Commit()
}

// token is a Starlark comment, string, word or punctuation character, at a byte offset.
type token struct {
	text  string
	start int
}

func (t token) end() int { return t.start + len(t.text) }

// unquote returns "" unless the token is a string literal. Names, URLs and hashes need no escapes.
func (t token) unquote() string {
	if t.text[0] != '"' && t.text[0] != '\'' {
		return ""
	}
	return strings.Trim(t.text, t.text[:1])
}

func tokenize(text string) (code, comments []token) {
	pattern := regexp.MustCompile(`(?s)#[^\r\n]*|"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S`)
	for _, match := range pattern.FindAllStringIndex(text, -1) {
		if next := (token{text[match[0]:match[1]], match[0]}); next.text[0] == '#' {
			comments = append(comments, next)
		} else {
			code = append(code, next)
		}
	}
	return code, comments
}

// splitElements splits the bracketed list that starts at tokens[0] at its own commas. length is 0 if it is not closed.
func splitElements(tokens []token) (elements [][]token, length int) {
	depth, start := 0, 1
	for index, t := range tokens {
		switch t.text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth == 0 || depth == 1 && t.text == "," {
			if index > start {
				elements = append(elements, tokens[start:index])
			}
			if start = index + 1; depth == 0 {
				return elements, start
			}
		}
	}
	return nil, 0
}

// findURLs returns the tokens of the `urls` argument of the call EXTENSION.wheel(name = repository).
func findURLs(code []token, repository string) ([]token, error) {
	var names []string
	var matches [][]token
	for index := 0; index+2 < len(code); index++ {
		if code[index].text != "." || code[index+1].text != "wheel" || code[index+2].text != "(" {
			continue
		}
		elements, length := splitElements(code[index+2:])
		if length == 0 {
			return nil, fmt.Errorf("the pins.wheel call at byte %d has no closing parenthesis", code[index].start)
		}
		arguments := map[string][]token{}
		for _, element := range elements {
			if len(element) > 2 && element[1].text == "=" {
				arguments[element[0].text] = element[2:]
			}
		}
		if name := arguments["name"]; len(name) == 1 {
			if names = append(names, name[0].unquote()); name[0].unquote() == repository {
				matches = append(matches, arguments["urls"])
			}
		}
		index += length
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("expected one pins.wheel call with name = %q, found %d among %q; choose another `name`, or append a new block", repository, len(matches), names)
	}
	return matches[0], nil
}

func (p Pin) replaceURLs(text, repository string) (string, error) {
	code, comments := tokenize(text)
	dict, err := findURLs(code, repository)
	if err != nil {
		return "", err
	}
	entries, length := splitElements(dict)
	if length == 0 || length != len(dict) || dict[0].text != "{" || slices.ContainsFunc(entries, func(entry []token) bool { return len(entry) != 3 || entry[1].text != ":" }) {
		return "", fmt.Errorf("the urls of %q are not a dict of literal strings; replace that block by hand", repository)
	}
	current, expected := map[string]string{}, map[string]string{}
	for _, entry := range entries {
		current[entry[0].unquote()] = entry[2].unquote()
	}
	for _, w := range p.Wheels {
		expected[w.URL] = w.SHA256.String()
	}
	if maps.Equal(current, expected) {
		return text, nil
	}

	start, end := dict[0].end(), dict[len(dict)-1].start
	line := text[strings.LastIndex(text[:start], "\n")+1:]
	indent, newline := line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	var body strings.Builder
	for _, comment := range comments {
		if comment.start >= start && comment.start < end {
			body.WriteString(newline + indent + "    " + comment.text)
		}
	}
	for _, w := range p.Wheels {
		fmt.Fprintf(&body, "%s%s    %q: %q,", newline, indent, w.URL, w.SHA256)
	}
	return text[:start] + body.String() + newline + indent + text[end:], nil
}
