package sdist

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pyproject"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
)

// buildFiles are the members that configure a build.
var buildFiles = []string{pyproject.Filename, "setup.cfg", "setup.py"}

// EditBuildFiles repeats the PKG-INFO changes in the build files that state those values literally.
// FindUnbuiltChanges reports the rest.
func (a *Archive) EditBuildFiles(r recipe.Resolved, from, to wheelname.Name) error {
	changed := map[string]bool{"name": from.Distribution != to.Distribution, "version": from.Version != to.Version, "requires-python": r.RequiresPython != ""}
	editsRequirements := len(r.DropRequires)+len(r.Repins)+len(r.Requires)+len(r.Extras) > 0
	if a.Has(pyproject.Filename) && (editsRequirements || slices.Contains(slices.Collect(maps.Values(changed)), true)) {
		if err := a.editPyproject(r.Metadata, from, to, changed); err != nil {
			return err
		}
	}
	if !changed["version"] {
		return nil
	}
	return a.editSetupFiles(from.Version, to.Version)
}

// editPyproject updates the static keys of [project], and deletes them from changed.
func (a *Archive) editPyproject(r recipe.Metadata, from, to wheelname.Name, changed map[string]bool) error {
	text, err := a.readWithLimit(pyproject.Filename, limits.Recipe)
	if err != nil {
		return err
	}
	file, err := pyproject.Parse("member "+pyproject.Filename, text)
	if err != nil {
		return err
	}
	for _, change := range []struct{ key, value string }{
		{"name", to.Distribution},
		{"version", to.Version.String()},
		{"requires-python", r.RequiresPython},
	} {
		if changed[change.key] && file.Project.IsStatic(change.key) {
			if err := file.Set([]string{"project", change.key}, change.value); err != nil {
				return err
			}
			delete(changed, change.key)
		}
	}
	if changed["version"] && file.Tool.Poetry.Version == from.Version.String() {
		if err := file.Set([]string{"tool", "poetry", "version"}, to.Version.String()); err != nil {
			return err
		}
	}
	if file.Project.IsStatic("dependencies") && file.Project.IsStatic("optional-dependencies") {
		if err := editRequirements(file, r, from, to); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return a.putIfChanged(pyproject.Filename, text, file.Bytes())
}

func editRequirements(file *pyproject.File, r recipe.Metadata, from, to wheelname.Name) error {
	metadata, err := headers.Parse([]byte("Metadata-Version: 2.4\n"))
	if err != nil {
		return err
	}
	if err := file.Project.AddRequirements(metadata); err != nil {
		return err
	}
	before := metadata.Bytes()
	r.Headers = nil
	if err := edit.ApplyMetadataFile(metadata, r); err != nil {
		return err
	}
	if err := edit.UpdateSelfRequirements(metadata, from, to); err != nil || bytes.Equal(before, metadata.Bytes()) {
		return err
	}
	return file.SetRequirements(metadata)
}

// editSetupFiles changes the version in setup.cfg and setup.py, in each only if exactly one literal equals from.
func (a *Archive) editSetupFiles(from, to pep440.Version) error {
	for _, file := range []struct{ name, pattern string }{
		{"setup.cfg", `(?m)^version[ \t]*[=:][ \t]*(\S+)[ \t\r]*$`},
		{"setup.py", `(?m)^[^#\n]*\bversion[ \t]*=[ \t]*["']([\w.!+-]+)["'][ \t\r]*(?:[,)#]|$)`},
	} {
		if !a.Has(file.name) || a.isLink(file.name) {
			continue
		}
		text, err := a.readWithLimit(file.name, limits.Metadata)
		if err != nil {
			return err
		}
		matches := slices.DeleteFunc(regexp.MustCompile(file.pattern).FindAllSubmatchIndex(text, -1), func(match []int) bool {
			version, err := pep440.Parse(string(text[match[2]:match[3]]))
			return err != nil || version != from
		})
		if len(matches) != 1 {
			continue
		}
		if err := a.Put(file.name, slices.Concat(text[:matches[0][2]], []byte(to.String()), text[matches[0][3]:])); err != nil {
			return err
		}
	}
	return nil
}
