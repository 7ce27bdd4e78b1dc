package recipe

import (
	"fmt"
	"slices"
	"strings"
)

// KeySet is the part of a recipe that one command accepts. Each item is a Field's Group or Key.
type KeySet []string

// The keys of each product. Starlark's attribute sets are generated from these.
var (
	WheelKeys = KeySet{"Input", "Files", "Identity", "Metadata", "ELF", "Profile", "Conditions", "Checks", "Security", "Output", "Origin"}
	SdistKeys = KeySet{"sha256", "Sdist", "Files", "rename", "version", "local_version", "version_files", "commit_id", "Metadata", "Profile", "Checks", "Security", "expect_output", "Origin"}
	// EditableKeys has no file edits, since an editable wheel has no files of its own.
	EditableKeys = KeySet{"version", "local_version", "Metadata", "Profile", "Checks"}
	// WorkspaceKeys decide the files that edit unpacks. Without rename and local_version, a patch's fixes would need a label.
	WorkspaceKeys = KeySet{"Input", "Files", "rename", "version", "local_version", "Profile", "Conditions"}
)

// Has reports whether the field is in the set.
func (s KeySet) Has(field Field) bool {
	return slices.Contains(s, field.Group) || slices.Contains(s, field.Key)
}

// Check refuses a recipe that sets any other key. product is what is being made, such as "an sdist".
func (s KeySet) Check[R Recipe | Resolved](recipe R, product string) error {
	r := Recipe(recipe)
	var otherKeys []string
	for _, field := range Fields() {
		if !s.Has(field) && !field.valueIn(&r).IsZero() {
			otherKeys = append(otherKeys, field.Key)
		}
	}
	if len(otherKeys) > 0 {
		return fmt.Errorf("the recipe sets %s, which cannot apply to %s; take that out", strings.Join(otherKeys, ", "), product)
	}
	return nil
}

// Filter returns the recipe with all other keys unset.
func (s KeySet) Filter[R Recipe | Resolved](recipe R) R {
	r := Recipe(recipe)
	for _, field := range Fields() {
		if !s.Has(field) {
			field.valueIn(&r).SetZero()
		}
	}
	return R(r)
}
