package recipe

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/base/userfile"
)

// ReadFile reads a TOML recipe. Its paths come back relative to the working directory.
func ReadFile(path string) (Recipe, error) {
	var r Recipe
	text, err := userfile.ReadText(path, limits.Recipe)
	if err == nil {
		err = DecodeTOML(path, text, &r)
	}
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = fmt.Errorf("the recipe %s is empty", path)
	}
	r.RelativeTo(filepath.Dir(path))
	return r, err
}

// DecodeTOML fills the struct that target points to. An unknown key is an error with its line and a
// suggestion. With a table, such as "tool", "rewheel", only the keys under it must be known.
// name is empty for generated text, whose line numbers would not help.
func DecodeTOML(name string, text []byte, target any, table ...string) error {
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(target)
	formatError := func(decodeErr *toml.DecodeError, message string) error {
		if name == "" {
			return errors.New(message)
		}
		line, _ := decodeErr.Position()
		return fmt.Errorf("%s:%d: %s", name, line, message)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var problems []error
		for _, decodeErr := range unknown.Errors {
			if key := decodeErr.Key(); len(key) >= len(table) && strings.Join(key[:len(table)], ".") == strings.Join(table, ".") {
				problems = append(problems, formatError(&decodeErr, describeUnknownKey(reflect.TypeOf(target), key)))
			}
		}
		return errors.Join(problems...)
	}
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		return formatError(decodeErr, describeInvalidValue(reflect.TypeOf(target), decodeErr))
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// resolveKeyType follows key through a type. It returns the type reached, and what is left of the key.
func resolveKeyType(t reflect.Type, key []string) (reflect.Type, []string) {
	for len(key) > 0 {
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice:
			t = t.Elem()
		case reflect.Map:
			t, key = t.Elem(), key[1:]
		case reflect.Struct:
			next := t
			for _, field := range keyedFields(t) {
				if field.Tag.Get("toml") == key[0] {
					next = field.Type
				}
			}
			if next == t {
				return t, key
			}
			t, key = next, key[1:]
		default:
			return t, key
		}
	}
	return t, nil
}

func describeUnknownKey(root reflect.Type, key []string) string {
	message := fmt.Sprintf("unknown key %q", strings.Join(key, "."))
	table, rest := resolveKeyType(root, key)
	if len(rest) == 0 || table.Kind() != reflect.Struct {
		return message
	}
	if _, outside := resolveKeyType(reflect.TypeFor[Recipe](), rest[:1]); len(outside) == 0 && len(rest) < len(key) {
		return message + fmt.Sprintf("; if you meant the recipe's own %q, move it above the table's [header]", rest[0])
	}
	return message + textutil.DidYouMean(rest[0], listKeys(table))
}

// listKeys includes nested keys, since the decoder reports a key of an inline table without its path.
func listKeys(t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return listKeys(t.Elem())
	case reflect.Struct:
		for _, field := range keyedFields(t) {
			if keys = append(keys, field.Tag.Get("toml")); t != reflect.TypeFor[Section]() || field.Type != reflect.TypeFor[[]Section]() {
				keys = append(keys, listKeys(field.Type)...)
			}
		}
	}
	return keys
}

// describeInvalidValue describes a wrong type without the names of Go types.
func describeInvalidValue(root reflect.Type, decodeErr *toml.DecodeError) string {
	message := strings.TrimPrefix(decodeErr.Error(), "toml: ")
	// The parser shows only the first of the character's two bytes.
	message = strings.Replace(message, "U+00C2 'Â'", "outside ASCII, probably a no-break space,", 1)
	if message == "expected '=' after key" {
		return message + `; put quotes around a key that is a path, as in "pkg/x.py" = ...`
	}
	expectedType, rest := resolveKeyType(root, decodeErr.Key())
	if len(decodeErr.Key()) == 0 || !strings.HasPrefix(message, "cannot ") {
		return message
	}
	key := strings.Join(decodeErr.Key()[:len(decodeErr.Key())-len(rest)], ".")
	if len(rest) > 0 {
		return fmt.Sprintf("%s is not a table; put quotes around a key that has dots, such as a file name", key)
	}
	return fmt.Sprintf("%s must be %s", key, describeType(expectedType))
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describeType(t.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a number"
	case reflect.Slice:
		return "a list in [brackets], each item " + describeType(t.Elem())
	case reflect.Map, reflect.Struct:
		return "a table"
	}
	return "a string in quotes"
}
