package rewrite

import (
	"path/filepath"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
)

// ResolveForWheel selects the when sections for the upstream wheel, a path or URL, and substitutes the variables.
func ResolveForWheel(r recipe.Recipe, location string, getenv func(string) string) (recipe.Resolved, error) {
	if len(r.When) == 0 {
		return r.Resolve(getenv)
	}
	upstream, err := ParseWheelLocation(location)
	if err != nil {
		return recipe.Resolved{}, err
	}
	selected, _, err := r.SelectSections(upstream)
	if err != nil {
		return recipe.Resolved{}, err
	}
	if err := r.CheckGlobs(upstream); err != nil {
		return recipe.Resolved{}, err
	}
	return selected.Resolve(getenv)
}

// ParseWheelLocation parses the file name in a wheel's path or URL.
func ParseWheelLocation(location string) (wheelname.Name, error) {
	if !download.IsURL(location) {
		return wheelname.Parse(filepath.Base(location))
	}
	address, err := download.Parse(location)
	if err != nil {
		return wheelname.Name{}, err
	}
	filename, err := download.Filename(address)
	if err != nil {
		return wheelname.Name{}, err
	}
	return wheelname.Parse(filename)
}
