package recipe

import (
	"reflect"
	"strings"
)

// Table returns the keys that are set, in the form that DecodeJSON reads. Unlike Describe, it omits and redacts nothing.
func (r Recipe) Table() map[string]any {
	return encodeValue(reflect.ValueOf(r), strings.Clone).(map[string]any)
}

// encodeValue passes each string in a list or a map through mapItem.
func encodeValue(value reflect.Value, mapItem func(string) string) any {
	encodeItem := func(item reflect.Value) any {
		if item.Type() == reflect.TypeFor[string]() {
			return mapItem(item.String())
		}
		return encodeValue(item, mapItem)
	}
	table := map[string]any{}
	switch value.Kind() {
	case reflect.Pointer:
		return encodeValue(value.Elem(), mapItem)
	case reflect.Slice:
		var elements []any
		for _, element := range value.Seq2() {
			elements = append(elements, encodeItem(element))
		}
		return elements
	case reflect.Map:
		for key, entry := range value.Seq2() {
			table[key.String()] = encodeItem(entry)
		}
	case reflect.Struct:
		for _, field := range keyedFields(value.Type()) {
			entry := value.FieldByIndex(field.Index)
			if kind := entry.Kind(); !entry.IsZero() && (kind != reflect.Slice && kind != reflect.Map || entry.Len() > 0) {
				table[field.Tag.Get("toml")] = encodeValue(entry, mapItem)
			}
		}
		if patch, isPatch := value.Interface().(Patch); isPatch && len(table) == 1 {
			return patch.File
		}
	default:
		return value.Interface()
	}
	return table
}
