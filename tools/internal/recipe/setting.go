package recipe

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Setting is one value of a key, one element of its list, or one entry of its table.
type Setting struct {
	// Text is what was parsed.
	Text     string
	field    Field
	entryKey string
	value    reflect.Value
}

// ParseSetting reads text in the syntax of Field.Value.
func (f Field) ParseSetting(text string) (Setting, error) {
	setting, valueType := Setting{Text: text, field: f}, f.Type
	if f.Type.Kind() == reflect.Map {
		// A member's name may contain "=", and so may any value but a file or a hash.
		split := strings.Cut
		if strings.HasPrefix(f.Value, "MEMBER=") {
			split = strings.CutLast
		}
		var found bool
		if setting.entryKey, text, found = split(text, "="); !found || setting.entryKey == "" {
			return setting, fmt.Errorf("expected %s", f.Value)
		}
	}
	if f.Type.Kind() == reflect.Map || f.Type.Kind() == reflect.Slice {
		valueType = f.Type.Elem()
	}
	setting.value = reflect.New(valueType).Elem()
	return setting, parseValue(setting.value, text)
}

// Target identifies the key and the table entry that s assigns. Only settings with the same target can conflict.
func (s Setting) Target() string { return s.field.Key + "." + s.entryKey }

// Conflicts reports whether both settings assign the same scalar or table entry, with different values.
func (s Setting) Conflicts(other Setting) bool {
	return s.field.Type.Kind() != reflect.Slice && s.Target() == other.Target() && !reflect.DeepEqual(s.value.Interface(), other.value.Interface())
}

// Apply appends to a list of r, adds to a table, or overrides a scalar.
func (s Setting) Apply(r *Recipe) {
	switch target := s.field.valueIn(r); target.Kind() {
	case reflect.Slice:
		target.Set(reflect.Append(target, s.value))
	case reflect.Map:
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		target.SetMapIndex(reflect.ValueOf(s.entryKey), s.value)
	default:
		target.Set(s.value)
	}
}

func parseValue(target reflect.Value, text string) (err error) {
	switch pointer := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return pointer.UnmarshalText([]byte(text))
	case *bool:
		if *pointer, err = strconv.ParseBool(text); err != nil {
			return errors.New("expected true or false")
		}
	case *int:
		if *pointer, err = strconv.Atoi(text); err != nil {
			return errors.New("expected a number")
		}
	case *any:
		if !json.Valid([]byte(text)) || unmarshalJSON([]byte(text), pointer) != nil {
			return errors.New(`expected JSON; a string needs its quotes, as in 'key="text"'`)
		}
	default:
		return parseByKind(target, text)
	}
	return nil
}

func parseByKind(target reflect.Value, text string) error {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return parseValue(target.Elem(), text)
	case reflect.Struct:
		wrapper := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Table", Type: target.Type(), Tag: `toml:"table"`}}))
		err := DecodeTOML("TOML", []byte("table = {"+text+"}"), wrapper.Interface())
		target.Set(wrapper.Elem().Field(0))
		return err
	}
	target.SetString(text)
	return nil
}
