package sdist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/recipe"
)

func (in includer) addManifests(r recipe.Manifest) error {
	if r.Glob == "" || len(r.Fields) == 0 {
		return errors.New(`each table needs a glob and fields, as in glob = "models/*.json", fields = ["cases[].file"]`)
	}
	fields := make([]fieldPath, len(r.Fields))
	for i, text := range r.Fields {
		var err error
		if fields[i], err = parseFieldPath(text); err != nil {
			return err
		}
	}
	names, err := in.addMatches(r.Glob, r.Optional)
	if err != nil {
		return err
	}
	used := make([]bool, len(fields))
	for _, name := range names {
		root := path.Join(path.Dir(name), r.Root)
		if path.IsAbs(r.Root) || !sourcetree.Contains(".", root) {
			return fmt.Errorf("%s: the root %q lies outside the project; it is relative to the manifest's directory", name, r.Root)
		}
		document, err := in.readJSON(name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for i, f := range fields {
			err := f.visitPaths(document, "", func(declared string) error {
				used[i] = true
				return in.addDeclaredFile(declared, root)
			})
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	for i, text := range r.Fields {
		if !used[i] && !r.Optional {
			return fmt.Errorf("no file that matches %s has the field %s; correct it, or set optional = true", r.Glob, text)
		}
	}
	return nil
}

func (in includer) readJSON(name string) (document any, err error) {
	path, err := in.project.Locate(name, ".")
	if err != nil {
		return nil, err
	}
	text, err := userfile.ReadText(path, limits.Metadata)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return document, nil
}

// addDeclaredFile adds a file under root. declared is relative to root or, failing that, to the project root.
func (in includer) addDeclaredFile(declared, root string) error {
	if path.IsAbs(declared) {
		return fmt.Errorf("%q is an absolute path; write it relative to %s", declared, root)
	}
	err := in.addFile(path.Join(root, declared), root)
	if projectPath := path.Clean(declared); errors.Is(err, fs.ErrNotExist) && sourcetree.Contains(root, projectPath) {
		return in.addFile(projectPath, root)
	}
	return err
}

// fieldPath selects values in a JSON document. Each element is an object key, or listWildcard for all items of a list.
type fieldPath []string

const listWildcard = "[]"

func parseFieldPath(text string) (fieldPath, error) {
	var f fieldPath
	for i, part := range strings.Split(text, ".") {
		key, _, _ := strings.Cut(part, listWildcard)
		wildcards := slices.Repeat([]string{listWildcard}, strings.Count(part, listWildcard))
		if strings.ContainsAny(key, "[]") || part != key+strings.Join(wildcards, "") || key == "" && (i > 0 || part == "") {
			return nil, fmt.Errorf("the field %q is not valid: expected keys joined by dots, with [] after a list, as in cases[].file", text)
		}
		if key != "" {
			f = append(f, key)
		}
		f = append(f, wildcards...)
	}
	return f, nil
}

// visitPaths calls visit with each file path that f selects in value, skipping absent and null values.
// location is value's position in the document, for errors.
func (f fieldPath) visitPaths(value any, location string, visit func(string) error) error {
	switch {
	case value == nil:
		return nil
	case len(f) == 0:
		declared, _ := value.(string)
		if strings.TrimSpace(declared) == "" {
			return fmt.Errorf("%s must be a path, found %s", location, formatJSONValue(value))
		}
		if err := visit(declared); err != nil {
			return fmt.Errorf("%s: %w", location, err)
		}
		return nil
	case f[0] == listWildcard:
		items, isList := value.([]any)
		if !isList {
			return fmt.Errorf("%s[] must be a list, found %s", location, formatJSONValue(value))
		}
		for i, item := range items {
			if err := f[1:].visitPaths(item, fmt.Sprintf("%s[%d]", location, i), visit); err != nil {
				return err
			}
		}
		return nil
	}
	if _, isList := value.([]any); isList && !strings.HasSuffix(location, "]") {
		return fmt.Errorf("found a list where the key %s was expected; write %s[].%[1]s", f[0], location)
	}
	object, _ := value.(map[string]any) // list items that are not objects are skipped
	return f[1:].visitPaths(object[f[0]], strings.TrimPrefix(location+"."+f[0], "."), visit)
}

func formatJSONValue(value any) string {
	text, _ := json.Marshal(value) // value was decoded from JSON
	return fmt.Sprintf("%.60s", text)
}
