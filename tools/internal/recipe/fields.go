package recipe

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"rules_rewheel/tools/internal/base/redact"
)

// Field describes one key of a recipe.
type Field struct {
	// Group is the name of the struct that Recipe embeds it in, such as "Files".
	Group string
	// Key is its TOML key and Starlark attribute.
	Key  string
	Flag string
	// Value is the placeholder for the flag's value, and empty for a switch.
	Value string
	Help  string
	Type  reflect.Type

	index []int
}

// Fields lists the keys of a recipe in the order of their definition. The caller must not modify the result.
func Fields() []Field { return listFields() }

var listFields = sync.OnceValue(func() []Field {
	recipeType := reflect.TypeFor[Recipe]()
	var fields []Field
	for _, field := range keyedFields(recipeType) {
		fields = append(fields, Field{
			Group: recipeType.Field(field.Index[0]).Name,
			Key:   field.Tag.Get("toml"), Flag: field.Tag.Get("flag"), Value: field.Tag.Get("value"), Help: field.Tag.Get("help"),
			Type: field.Type, index: field.Index,
		})
	}
	return fields
})

// keyedFieldsByType caches keyedFields, which a project calls several times for each wheel.
var keyedFieldsByType sync.Map

func keyedFields(structType reflect.Type) []reflect.StructField {
	fields, isCached := keyedFieldsByType.Load(structType)
	if !isCached {
		fields = slices.DeleteFunc(reflect.VisibleFields(structType), func(field reflect.StructField) bool { return field.Tag.Get("toml") == "" })
		keyedFieldsByType.Store(structType, fields)
	}
	return fields.([]reflect.StructField)
}

func (f Field) valueIn(r *Recipe) reflect.Value {
	return reflect.ValueOf(r).Elem().FieldByIndex(f.index)
}

// Merge returns r with each overlay on top, in order: lists are appended, tables are merged, and other keys that are set override.
func (r Recipe) Merge(overlays ...Recipe) Recipe {
	for _, field := range Fields() {
		target, isCopied := field.valueIn(&r), false
		for index := range overlays {
			value := field.valueIn(&overlays[index])
			if value.IsZero() {
				continue
			}
			// Other recipes may share r's lists and tables, so each is copied once.
			switch value.Kind() {
			case reflect.Slice:
				if !isCopied {
					target.Set(target.Slice3(0, target.Len(), target.Len()))
				}
				target.Set(reflect.AppendSlice(target, value))
			case reflect.Map:
				if !isCopied {
					target.Set(copyEntries(reflect.MakeMap(field.Type), target))
				}
				copyEntries(target, value)
			default:
				target.Set(value)
			}
			isCopied = true
		}
	}
	return r
}

func copyEntries(destination, source reflect.Value) reflect.Value {
	for key, entry := range source.Seq2() {
		destination.SetMapIndex(key, entry)
	}
	return destination
}

// MapPaths replaces each Path of the recipe with the result of change.
func (r *Recipe) MapPaths(change func(Path) Path) { mapPaths(reflect.ValueOf(r).Elem(), change) }

// mapPaths copies lists and tables before it changes them, since other recipes may share them.
func mapPaths(value reflect.Value, change func(Path) Path) {
	switch pointer := value.Addr().Interface().(type) {
	case *Path:
		*pointer = change(*pointer)
	case *map[string]Path:
		*pointer = maps.Clone(*pointer)
		for key, path := range *pointer {
			(*pointer)[key] = change(path)
		}
	default:
		if value.Kind() == reflect.Struct {
			for _, field := range keyedFields(value.Type()) {
				mapPaths(value.FieldByIndex(field.Index), change)
			}
		} else if value.Kind() == reflect.Slice && value.Len() > 0 {
			value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value))
			for index := range value.Len() {
				mapPaths(value.Index(index), change)
			}
		}
	}
}

// Paths lists the files that the recipe names.
func (r Resolved) Paths() (paths []string) {
	(*Recipe)(&r).MapPaths(func(path Path) Path {
		paths = append(paths, string(path))
		return path
	})
	return paths
}

// RelativeTo makes the recipe's relative paths start at dir.
func (r *Recipe) RelativeTo(dir string) {
	r.MapPaths(func(path Path) Path {
		if filepath.IsAbs(string(path)) || dir == "." {
			return path
		}
		// Joining would clean away a ".." that follows a symlink.
		return Path(dir+string(filepath.Separator)) + path
	})
}

// Describe returns the keys that decide the output wheel and are set, with each file reduced to
// its base name and each URL to its public parts. The source pin and the pins of the input have
// their own fields in a manifest.
func (r Resolved) Describe() map[string]any {
	(*Recipe)(&r).MapPaths(func(path Path) Path { return Path(filepath.Base(string(path))) })
	r.Input, r.Origin, r.Source, r.Variables, r.ExpectOutput = Input{RepairRecord: r.RepairRecord}, Origin{}, nil, nil, nil
	// Spelling out a default changes nothing, so it must not change the provenance either.
	if r.Strip() == 1 {
		r.PatchStrip = nil
	}
	if r.Compression == Keep {
		r.Compression = ""
	}
	return encodeValue(reflect.ValueOf(r), redact.Text).(map[string]any)
}
