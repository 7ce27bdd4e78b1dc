package edit

import (
	"errors"
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/versionfile"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// DeriveName returns the wheel file name that results from applying r to old.
func DeriveName(old wheelname.Name, r recipe.Identity) (wheelname.Name, error) {
	return old.Edit(wheelname.Changes{
		Rename: r.Rename, Version: r.Version, LocalVersion: r.LocalVersion,
		Build: r.BuildTag, Python: r.PythonTag, ABI: r.ABITag, Platform: r.PlatformTag,
	})
}

// ApplyIdentity updates the name, version and tags throughout the wheel. It renames members, so it must run after the
// edits that refer to members by name.
func ApplyIdentity(w *wheel.Wheel, r recipe.Identity) error {
	name, err := DeriveName(w.Name(), r)
	if err != nil {
		return err
	}
	if err := UpdateVersionFiles(w, r, w.Name().Version, name.Version); err != nil {
		return err
	}
	// The version files are the last sources to change.
	if err := removeStaleBytecode(w); err != nil {
		return err
	}
	if r.Retags() {
		if err := w.EditHeaders("WHEEL", func(wheelFile *headers.File) error { return setTags(wheelFile, name) }); err != nil {
			return err
		}
	}
	if err := w.EditHeaders("METADATA", func(metadata *headers.File) error { return UpdateSelfRequirements(metadata, w.Name(), name) }); err != nil {
		return err
	}
	return w.Rename(name)
}

func setTags(wheelFile *headers.File, name wheelname.Name) error {
	var build []string
	if name.Build != "" {
		build = []string{name.Build}
	}
	return errors.Join(wheelFile.Set("Tag", name.Tags()...), wheelFile.Set("Build", build...))
}

// UpdateVersionFiles writes the new version and commit ID into the recipe's version files.
func UpdateVersionFiles(tree Tree, r recipe.Identity, from, to pep440.Version) error {
	commitWritten := false
	for _, name := range slices.Compact(slices.Sorted(slices.Values(r.VersionFiles))) {
		source, err := tree.Read(name)
		if err != nil {
			return fmt.Errorf("version_files: %w", err)
		}
		commitWritten = commitWritten || versionfile.HasCommitID(source)
		if source, err = versionfile.Rewrite(source, from, to, r.CommitID); err != nil {
			return fmt.Errorf("version_files: member %s: %w", name, err)
		}
		if err := tree.Put(name, source); err != nil {
			return err
		}
	}
	if r.CommitID != "" && !commitWritten {
		return errors.New("commit_id is set, but none of the `version_files` has a commit id to change")
	}
	return nil
}
