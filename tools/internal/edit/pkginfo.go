package edit

import (
	"errors"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
)

// ParseMetadata parses metadata outside a wheel, such as PKG-INFO. The returned name has no tags.
func ParseMetadata(text []byte) (metadata *headers.File, name wheelname.Name, err error) {
	if metadata, err = headers.Parse(text); err != nil {
		return nil, name, err
	}
	var version string
	if name.Distribution, version, err = metadata.NameAndVersion(); err != nil {
		return nil, name, err
	}
	name.Version, err = pep440.Parse(version)
	return metadata, name, errors.Join(pep508.CheckName(name.Distribution), err)
}

// ApplyStandaloneMetadata makes a recipe's metadata and identity edits outside a wheel, and returns the new name.
func ApplyStandaloneMetadata(metadata *headers.File, from wheelname.Name, r recipe.Resolved) (wheelname.Name, error) {
	to, err := DeriveName(from, recipe.Identity{Rename: r.Rename, Version: r.Version, LocalVersion: r.LocalVersion})
	if err != nil {
		return to, err
	}
	if err := ApplyMetadataFile(metadata, r.Metadata); err != nil {
		return to, err
	}
	if !pep508.SameName(from.Distribution, to.Distribution) {
		err = metadata.Set("Name", to.Distribution)
	}
	return to, errors.Join(err, metadata.Set("Version", to.Version.String()), UpdateSelfRequirements(metadata, from, to))
}
