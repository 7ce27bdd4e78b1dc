package sdist

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
)

// MetadataFile is the member that holds an sdist's metadata.
const MetadataFile = "PKG-INFO"

// ReadMetadata parses PKG-INFO, the only source of the sdist's name and version.
func (a *Archive) ReadMetadata() (*headers.File, wheelname.Name, error) {
	if !a.Has(MetadataFile) {
		return nil, wheelname.Name{}, errors.New("not an sdist: no PKG-INFO member; build one with python -m build --sdist")
	}
	text, err := a.readWithLimit(MetadataFile, limits.Metadata)
	if err != nil {
		return nil, wheelname.Name{}, err
	}
	metadata, name, err := edit.ParseMetadata(text)
	if err != nil {
		return nil, name, fmt.Errorf("member PKG-INFO: %w", err)
	}
	return metadata, name, nil
}

// EditMetadata changes PKG-INFO and the version files. It returns the old and the new name and version.
func (a *Archive) EditMetadata(r recipe.Resolved, dynamic []string) (from, to wheelname.Name, err error) {
	metadata, from, err := a.ReadMetadata()
	if err != nil {
		return from, to, err
	}
	before := metadata.Bytes()
	if to, err = edit.ApplyStandaloneMetadata(metadata, from, r); err != nil {
		return from, to, err
	}
	if err := markDynamic(metadata, dynamic); err != nil {
		return from, to, err
	}
	if err := a.putIfChanged(MetadataFile, before, metadata.Bytes()); err != nil {
		return from, to, err
	}
	return from, to, edit.UpdateVersionFiles(a, r.Identity, from.Version, to.Version)
}

// hasDynamicHeader is false before Metadata-Version 2.2, where every field may differ in a wheel.
func hasDynamicHeader(metadata *headers.File) bool {
	return strings.Join(metadata.Values("Metadata-Version"), "") >= "2.2"
}

func markDynamic(metadata *headers.File, fields []string) error {
	if !hasDynamicHeader(metadata) {
		return nil
	}
	marked := metadata.Values("Dynamic")
	return metadata.Append("Dynamic", slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		return slices.ContainsFunc(marked, func(other string) bool { return strings.EqualFold(field, other) })
	})...)
}
