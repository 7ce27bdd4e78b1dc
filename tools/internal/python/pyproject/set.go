package pyproject

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Bytes returns the file's contents, including edits.
func (f *File) Bytes() []byte { return f.text }

// Set assigns a string or a list of strings to a key of an existing table, preserving all other bytes.
func (f *File) Set(key []string, value any) error {
	location, found := findKey(f.text, key)
	line, err := toml.Marshal(map[string]any{key[len(key)-1]: value})
	if err != nil {
		return err
	}
	assignment := strings.Join(append(slices.Clone(key[location.tableDepth:len(key)-1]), strings.TrimSpace(string(line))), ".")
	if !found {
		assignment += "\n"
		if bytes.Contains(f.text, []byte("\r\n")) {
			assignment = strings.ReplaceAll(assignment, "\n", "\r\n")
		}
		if location.start > 0 && f.text[location.start-1] != '\n' {
			assignment = "\n" + assignment
		}
	}
	changed, err := Parse(f.name, slices.Concat(f.text[:location.start], []byte(assignment), f.text[location.end:]))
	if err != nil {
		return fmt.Errorf("%s: cannot set %s, which is part of an inline table; change it with a patch", f.name, strings.Join(key, "."))
	}
	*f = *changed
	return nil
}

// keyLocation is a byte range of the text, inside a table whose name is the first tableDepth parts of a key.
type keyLocation struct{ start, end, tableDepth int }

// findKey returns where a key is assigned or, if it is not, the line after the header of its nearest table.
func findKey(text []byte, key []string) (location keyLocation, found bool) {
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		var parts []string
		keyEnd := 0
		for part := expression.Key(); part.Next(); {
			parts, keyEnd = append(parts, string(part.Node().Data)), int(part.Node().Raw.Offset+part.Node().Raw.Length)
		}
		if expression.Kind == unstable.KeyValue {
			if start := int(expression.Raw.Offset); slices.Equal(slices.Concat(table, parts), key) {
				return keyLocation{start, start + int(expression.Raw.Length), len(table)}, true
			}
			continue
		}
		if table = parts; len(table) > location.tableDepth && len(table) < len(key) && slices.Equal(table, key[:len(table)]) {
			_, rest, _ := bytes.Cut(text[keyEnd:], []byte("\n"))
			location = keyLocation{len(text) - len(rest), len(text) - len(rest), len(table)}
		}
	}
	return location, false
}
