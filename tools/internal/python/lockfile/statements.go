package lockfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// statement is a TOML table header or key-value pair.
type statement struct {
	// span covers whole lines.
	span
	// table is the dotted name of the table that the statement opens or is in. key is "" for a header.
	table, key string
}

func (d document) decodeTOML(target any) error {
	err := toml.Unmarshal([]byte(d.text), target)
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decodeErr.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

// listStatements locates the statements of a valid TOML document.
func (d document) listStatements() (statements []statement) {
	var parser unstable.Parser
	parser.Reset([]byte(d.text))
	for table := ""; parser.NextExpression(); {
		node := parser.Expression()
		var parts []string
		raw := node.Raw
		for iterator := node.Key(); iterator.Next(); {
			if parts = append(parts, string(iterator.Node().Data)); node.Kind != unstable.KeyValue {
				raw = iterator.Node().Raw
			}
		}
		key := strings.Join(parts, ".")
		if node.Kind != unstable.KeyValue {
			table, key = key, ""
		}
		statements = append(statements, statement{d.expandToLines(span{int(raw.Offset), int(raw.Offset + raw.Length)}), table, key})
	}
	return statements
}

// quoteTOML returns a TOML basic string, which is the form that uv writes.
func quoteTOML(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
