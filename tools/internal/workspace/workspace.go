// Package workspace manages the edit directory, in which a user modifies a wheel's files to create a patch.
package workspace

import (
	"fmt"
	"path/filepath"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/wheel"
)

// Workspace is an edit directory with its wheel and recipe.
type Workspace struct {
	Dir string
	Job rewrite.Job
}

// DefaultDir returns a wheel's edit directory. The name omits the version, so that it is stable across upgrades.
func DefaultDir(wheelPath string) (string, error) {
	name, err := wheelname.Parse(filepath.Base(wheelPath))
	if err != nil {
		return "", err
	}
	return pep508.EscapeName(name.Distribution) + ".edit", nil
}

// applyBaseEdits applies the file edits that precede patches, and returns a fingerprint of the result.
func (s Workspace) applyBaseEdits(w *wheel.Wheel) (digest.SHA256, error) {
	job := s.Job
	job.Recipe = recipe.KeySet{"remove", "source", "replace", "add"}.Filter(job.Recipe)
	if err := job.EditFiles(w, edit.WheelTerms, &manifest.Manifest{}); err != nil {
		return digest.SHA256{}, err
	}
	var listing []byte
	for _, member := range w.Members() {
		listing = fmt.Appendf(listing, "%s\x00%d %d %t\n", member.Name(), member.Size(), member.CRC32(), member.Executable())
	}
	return digest.Of(listing), nil
}

// readPatches treats the last patch as empty if it does not exist yet.
func (s Workspace) readPatches(entries []recipe.Patch) ([]patch.File, error) {
	var patches []patch.File
	for i, entry := range entries {
		file, err := edit.ReadPatch(s.Job.Recipe.Files, entry)
		if err != nil && (i < len(entries)-1 || atomicfile.Exists(file.Name)) {
			return nil, err
		}
		patches = append(patches, file)
	}
	return patches, nil
}

func isSamePath(a, b string) bool { return resolvePath(a) == resolvePath(b) }

// resolvePath follows symlinks, so that a patch is written to the link's target. The file need not exist.
func resolvePath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolvePath(parent), filepath.Base(path))
	}
	return path
}

func isInside(path, dir string) bool {
	relative, err := filepath.Rel(resolvePath(dir), resolvePath(path))
	return err == nil && filepath.IsLocal(relative)
}
