package workspace

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/wheel"
)

const ignoreFile = ".gitignore"

// EditOptions selects the members to unpack and the patches to apply.
type EditOptions struct {
	// All includes large binary members.
	All bool
	// UpTo names the last patch to apply, by its path or its base name.
	UpTo string
}

// EditResult describes what Edit wrote to the directory.
type EditResult struct {
	FileCount   int
	OmittedSize int64
	// PartialResult describes the last applied patch.
	patch.PartialResult
	// AppliedPatches lists the patches applied to the files, and LaterPatches the recipe's remaining ones.
	AppliedPatches, LaterPatches []string
	// RejectFiles have the rejects that need manual work. The paths are relative to the directory.
	RejectFiles []string
	// StaleExpectations holds an error message for each expect_before entry that no longer matches.
	StaleExpectations []string
	// HasBuildFiles reports whether Bazel would treat subdirectories as packages.
	HasBuildFiles bool
}

// Edit unpacks the wheel into the directory with the recipe's file edits applied. It stops after the
// first patch that has rejects, so that Commit can refresh that patch.
func (s Workspace) Edit(ctx context.Context, options EditOptions) (result EditResult, err error) {
	previous, unlock, err := lockAndReadState(ctx, s.Dir)
	if err != nil {
		return EditResult{}, err
	}
	defer unlock()
	if err := s.checkReplaceable(previous); err != nil {
		return EditResult{}, err
	}
	patches, err := s.readPatches(s.Job.Recipe.Patches)
	if err != nil {
		return EditResult{}, err
	}
	err = s.Job.ReadWheel(ctx, func(w *wheel.Wheel) error {
		result, err = s.unpack(ctx, w, patches, previous, options)
		return err
	})
	return result, err
}

func (s Workspace) unpack(ctx context.Context, w *wheel.Wheel, patches []patch.File, previous *state, options EditOptions) (result EditResult, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.Job.Recipe.ExpectBefore)) {
		if err := edit.VerifyHashes(w, "expect_before", map[string]digest.SHA256{name: s.Job.Recipe.ExpectBefore[name]}); err != nil {
			result.StaleExpectations = append(result.StaleExpectations, err.Error())
		}
	}
	next := &state{Wheel: filepath.Base(s.Job.Input)}
	if next.Base, err = s.applyBaseEdits(w); err != nil {
		return result, err
	}
	if err := mergePatches(w, patches, options.UpTo, &result); err != nil {
		return result, err
	}
	next.Patches, next.LaterPatchCount = computePatchIDs(patches[:len(result.AppliedPatches)]...), len(result.LaterPatches)
	if next.Omitted, err = omitUneditable(w, options.All, &result); err != nil {
		return result, err
	}

	populate := func(dir string) error { return populateDirectory(ctx, dir, w, next, &result) }
	if previous == nil {
		err = atomicfile.WriteDirectory(ctx, s.Dir, stateDir, populate)
	} else {
		err = s.updateDirectory(ctx, previous, next, populate)
	}
	return result, err
}

// checkReplaceable fails if the directory has uncommitted edits. After an interrupted edit, it updates previous.Files.
func (s Workspace) checkReplaceable(previous *state) error {
	if previous == nil {
		if atomicfile.ContainsUserFiles(s.Dir) {
			return fmt.Errorf("%s is not empty and is not an edit directory; choose another directory with `dir`", s.Dir)
		}
		return nil
	}
	known := snapshot{}
	maps.Copy(known, previous.Incoming)
	maps.Copy(known, previous.Files)
	current, err := scanDirectory(s.Dir, known)
	if err != nil {
		return err
	}
	edited := current.diffNames(previous.Files)
	if previous.Unfinished {
		edited = slices.DeleteFunc(edited, func(name string) bool {
			f, exists := current[name]
			return !exists || f == previous.Incoming[name]
		})
		previous.Files = current
	}
	switch {
	case len(edited) == 0:
		return nil
	case previous.Unfinished:
		return fmt.Errorf("%s was edited after edit was interrupted there; move %s out of it, and run edit again", s.Dir, textutil.JoinTruncated(edited))
	}
	return fmt.Errorf("%s has uncommitted edits to %s; commit them with %s, or delete the directory to start again", s.Dir, textutil.JoinTruncated(edited), previous.Wheel)
}

func mergePatches(tree patch.Tree, patches []patch.File, upTo string, result *EditResult) (err error) {
	var names []string
	for _, file := range patches {
		names = append(names, file.Name)
	}
	end := len(patches)
	if upTo != "" {
		if end = 1 + slices.IndexFunc(names, func(name string) bool { return filepath.Base(name) == upTo || isSamePath(name, upTo) }); end == 0 {
			return fmt.Errorf("`up_to`: the recipe has no patch %q%s", upTo, textutil.DidYouMean(upTo, names))
		}
	}
	result.PartialResult, err = patch.Merge(tree, edit.WheelTerms, patches[:end]...)
	result.AppliedPatches, result.LaterPatches = names[:result.AppliedCount], names[result.AppliedCount:]
	return err
}
