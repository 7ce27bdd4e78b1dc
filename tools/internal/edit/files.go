// Package edit applies a recipe's file, metadata and identity edits. An edit that matches nothing fails.
package edit

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/glob"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
)

// Tree is the files of a wheel or an sdist.
type Tree interface {
	patch.Tree
	Has(name string) bool
	PutReader(name string, r io.Reader) error
	SHA256(name string) (digest.SHA256, error)
}

// WheelTerms describes a wheel to package patch.
var WheelTerms = patch.TreeInfo{TreeKind: "wheel", IsBuilt: true, DiffTools: "`rewheel edit` and `rewheel commit` (in Bazel, NAME.edit and NAME.commit)"}

// ApplyFiles checks expect_before, then removes, replaces, adds and patches files, and sets executable bits. sourceFiles
// are the verified files of the recipe's source pin. It returns the provenance inputs.
func ApplyFiles(tree Tree, info patch.TreeInfo, r recipe.Files, sourceFiles map[string][]byte) ([]manifest.Input, error) {
	if err := VerifyHashes(tree, "expect_before", r.ExpectBefore); err != nil {
		return nil, err
	}
	if err := forEachMatch(tree, "remove", r.Remove, tree.Remove); err != nil {
		return nil, err
	}
	inputs, err := putFiles(tree, r, sourceFiles)
	if err != nil {
		return nil, err
	}
	patches, err := applyPatches(tree, info, r)
	if err != nil {
		return nil, err
	}
	err = forEachMatch(tree, "executables", r.Executables, func(name string) error { return tree.SetExecutable(name, true) })
	return append(inputs, patches...), err
}

// VerifyHashes fails unless the members have the given hashes. key is the recipe key to name in errors.
func VerifyHashes(tree Tree, key string, hashes map[string]digest.SHA256) error {
	for _, name := range slices.Sorted(maps.Keys(hashes)) {
		actual, err := tree.SHA256(name)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		if actual != hashes[name] {
			return &digest.MismatchError{Subject: key + ": member " + name, Expected: hashes[name], Actual: actual, Hint: "review what changed, then update the recipe"}
		}
	}
	return nil
}

// forEachMatch calls action once for each member that any of the globs matches.
func forEachMatch(tree Tree, key string, globs []string, action func(name string) error) error {
	if len(globs) == 0 {
		return nil
	}
	index := glob.NewIndex(tree.Names())
	var selected []string
	for _, pattern := range globs {
		matches, err := index.Select(pattern)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		selected = append(selected, matches...)
	}
	slices.Sort(selected)
	for _, name := range slices.Compact(selected) {
		if err := action(name); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func putFiles(tree Tree, r recipe.Files, sourceFiles map[string][]byte) ([]manifest.Input, error) {
	var inputs []manifest.Input
	isWritten := map[string]bool{}
	put := func(key, name string, write func() error) error {
		switch {
		case isWritten[name]:
			return fmt.Errorf("%s: the recipe sets the contents of member %s twice", key, name)
		case key == "add" && tree.Has(name):
			return fmt.Errorf("add: member %q already exists; use `replace` to change it", name)
		case key != "add" && !tree.Has(name):
			return fmt.Errorf("%s: there is no member %q (use `add` to create it)%s", key, name, textutil.DidYouMean(name, tree.Names()))
		}
		if err := write(); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		input := manifest.Input{Kind: manifest.InputFile, Name: name}
		if key == "source" {
			input.Kind = manifest.InputSourceFile
		}
		var err error
		input.SHA256, err = tree.SHA256(name)
		inputs, isWritten[name] = append(inputs, input), true
		return err
	}

	for _, name := range slices.Sorted(maps.Keys(sourceFiles)) {
		if err := put("source", name, func() error { return tree.PutReader(name, bytes.NewReader(sourceFiles[name])) }); err != nil {
			return nil, err
		}
	}
	for _, step := range []struct {
		key   string
		files map[string]recipe.Path
	}{{"replace", r.Replace}, {"add", r.Add}} {
		for _, name := range slices.Sorted(maps.Keys(step.files)) {
			if err := put(step.key, name, func() error { return PutFile(tree, name, string(step.files[name])) }); err != nil {
				return nil, err
			}
		}
	}
	return inputs, nil
}

// PutFile sets the contents of member name from the file at path.
func PutFile(tree Tree, name, path string) error {
	file, err := userfile.Open(path, limits.Member)
	if err != nil {
		return err
	}
	defer file.Close()
	return tree.PutReader(name, file)
}

// ReadPatch reads a patch file without parsing it. The result has its name and options even if there is an error.
func ReadPatch(r recipe.Files, entry recipe.Patch) (file patch.File, err error) {
	file = patch.File{Name: string(entry.File), Options: NewPatchOptions(r, entry)}
	if file.Text, err = userfile.Read(file.Name, limits.Patch); err != nil {
		return file, fmt.Errorf("patches: %w", err)
	}
	return file, nil
}

// NewPatchOptions returns entry's options, which default to the recipe's.
func NewPatchOptions(r recipe.Files, entry recipe.Patch) patch.Options {
	options := patch.Options{Strip: cmp.Or(entry.Strip, r.PatchStrip), Include: entry.Include, Exclude: entry.Exclude}
	if options.Include == nil {
		options.Include = r.PatchInclude
	}
	if options.Exclude == nil {
		options.Exclude = r.PatchExclude
	}
	return options
}

func applyPatches(tree Tree, info patch.TreeInfo, r recipe.Files) ([]manifest.Input, error) {
	switch err := NewPatchOptions(r, recipe.Patch{}).Validate(); {
	case err != nil:
		return nil, err
	case len(r.Patches) > 0:
	case len(r.PatchInclude) > 0:
		return nil, fmt.Errorf("patch_include is %q, but the recipe has no patches", r.PatchInclude)
	case len(r.PatchExclude) > 0:
		return nil, fmt.Errorf("patch_exclude is %q, but the recipe has no patches", r.PatchExclude)
	default:
		return nil, nil
	}
	var patches []patch.File
	for _, entry := range r.Patches {
		file, err := ReadPatch(r, entry)
		if err != nil {
			return nil, err
		}
		patches = append(patches, file)
	}
	reports, err := patch.Apply(tree, info, patches)
	if err != nil {
		return nil, err
	}
	var inputs []manifest.Input
	for i, file := range patches {
		inputs = append(inputs, manifest.Input{
			Kind: manifest.InputPatch, Name: filepath.Base(file.Name), SHA256: digest.Of(file.Text),
			Commit: reports[i].Commit, Fixes: r.Patches[i].Fixes, Omitted: reports[i].Omitted,
		})
	}
	return inputs, nil
}
