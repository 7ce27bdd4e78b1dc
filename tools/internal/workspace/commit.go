package workspace

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/wheel"
)

// CommitResult describes the patch that Commit wrote.
type CommitResult struct {
	patch.WriteResult
	Path    string
	Changes []patch.Change
	// Replaces names the patch that this one refreshes, and is empty for a new one.
	Replaces string
	// InRecipe reports whether the recipe already lists Path.
	InRecipe bool
	// DroppedRejects lists the unedited members whose .rej files were deleted.
	DroppedRejects []string
	// LaterPatches lists the patches after this one, and LaterPatchesApply reports whether they apply.
	LaterPatches      []string
	LaterPatchesApply bool
	// ExpectAfter holds the new hash of each changed member whose expect_after is stale.
	ExpectAfter map[string]digest.SHA256
}

// Commit writes the directory's edits as a patch, after verifying that the patch reproduces them.
func (s Workspace) Commit(ctx context.Context, destination Destination) (result CommitResult, err error) {
	last, unlock, err := lockAndReadState(ctx, s.Dir)
	if err != nil {
		return CommitResult{}, err
	}
	defer unlock()
	current, err := s.scanForCommit(last)
	if err != nil {
		return CommitResult{}, err
	}
	series, err := s.planSeries(last, destination)
	if err != nil {
		return CommitResult{}, err
	}
	err = s.Job.ReadWheel(ctx, func(w *wheel.Wheel) error {
		result, err = s.writePatch(ctx, w, last, current, series)
		return err
	})
	return result, err
}

func (s Workspace) writePatch(ctx context.Context, w *wheel.Wheel, last *state, current snapshot, series patchSeries) (result CommitResult, err error) {
	if err := s.rebuildBase(w, last, series); err != nil {
		return CommitResult{}, err
	}

	result = CommitResult{Path: series.path, Replaces: series.replaces, InRecipe: series.inRecipe}
	if result.Changes, err = s.collectChanges(w, last, current); err != nil {
		return result, err
	}
	if len(result.Changes) == 0 {
		if len(computePatchIDs(series.previous)) > 0 {
			return result, fmt.Errorf("%s would be empty, so it was not rewritten; remove it from the recipe", series.previous.Name)
		}
		return result, fmt.Errorf("there is nothing to commit: no file in %s was edited", s.Dir)
	}
	if result.WriteResult, err = patch.Write(w, edit.WheelTerms, result.Changes, series.previous); err != nil {
		return result, err
	}
	written := patch.File{Name: series.path, Text: result.Text, Options: series.previous.Options}
	if err := verifyPatch(w, written, result.Changes); err != nil {
		return result, fmt.Errorf("%s was not written: %w", series.path, err)
	}
	s.collectFollowUps(w, last, current, series, &result)

	next := *last
	next.Rejects, next.MarkedRejects = nil, nil
	next.Files, next.Patches = current, append(computePatchIDs(series.before...), computePatchIDs(written)...)
	if series.path != series.previous.Name || !bytes.Equal(result.Text, series.previous.Text) {
		// Record the pending commit first, so that a crash between the two writes leaves a consistent state.
		path := resolvePath(series.path)
		last.PendingCommit = &pendingCommit{path, digest.Of(result.Text), next}
		if err := last.write(ctx, s.Dir); err != nil {
			return result, err
		}
		if err := atomicfile.WriteFile(ctx, path, result.Text, atomicfile.Options{Force: true, Inputs: []string{s.Job.Input}}); err != nil {
			return result, err
		}
	}
	if err := next.write(context.WithoutCancel(ctx), s.Dir); err != nil {
		return result, err
	}
	if root, err := os.OpenRoot(s.Dir); err == nil {
		defer root.Close()
		for name := range last.MarkedRejects {
			_ = root.Remove(name) // a leftover .rej file is ignored
		}
	}
	return result, nil
}

func (s Workspace) scanForCommit(last *state) (snapshot, error) {
	switch {
	case last == nil:
		return nil, fmt.Errorf("%s is not an edit directory; run edit first, or specify the directory with `dir`", s.Dir)
	case last.Unfinished:
		return nil, fmt.Errorf("edit was interrupted while updating %s; run it again", s.Dir)
	}
	var unresolved []string
	for _, name := range slices.Sorted(maps.Keys(last.Rejects)) {
		if path := filepath.Join(s.Dir, name); atomicfile.Exists(path) && !last.MarkedRejects[name] {
			unresolved = append(unresolved, path)
		}
	}
	if len(unresolved) > 0 {
		return nil, fmt.Errorf("the hunks in %s would be lost; apply them manually if they are still needed, then delete each .rej file", textutil.JoinTruncated(unresolved))
	}
	return scanDirectory(s.Dir, last.Files)
}

// rebuildBase applies the edits and patches that precede the new patch.
func (s Workspace) rebuildBase(w *wheel.Wheel, last *state, series patchSeries) error {
	base, err := s.applyBaseEdits(w)
	if err != nil {
		return err
	}
	if base != last.Base {
		return fmt.Errorf("%s was unpacked from different inputs (%s, with the `remove`, `replace`, `add` and `source` values at that time), so a patch would revert the difference; "+
			"commit with those inputs, or move the directory away and run edit again", s.Dir, last.Wheel)
	}
	rejects, err := patch.ApplyPartial(w, edit.WheelTerms, series.before...)
	if err == nil && len(rejects) > 0 {
		return fmt.Errorf("%s\nrefresh %s before you add a patch on top of it", rejects[0], rejects[0].Patch)
	}
	return err
}

// collectChanges compares the directory with the base.
func (s Workspace) collectChanges(w *wheel.Wheel, last *state, current snapshot) ([]patch.Change, error) {
	base := snapshot{}
	for _, member := range w.Members() {
		name := member.Name()
		if _, exists := current[name]; exists || !last.Omitted[name] {
			sum, err := member.SHA256()
			if err != nil {
				return nil, err
			}
			base[name] = fileState{sum, member.Executable()}
		}
	}
	var changes []patch.Change
	for _, name := range base.diffNames(current) {
		change, err := s.readChange(w, name, current)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (s Workspace) readChange(w *wheel.Wheel, name string, current snapshot) (patch.Change, error) {
	change, path := patch.Change{Name: name}, filepath.Join(s.Dir, name)
	if err := memberpath.Check(name); err != nil {
		return change, fmt.Errorf("%s: %w", s.Dir, err)
	}
	const tooLarge = "%w; `replace`, `add` and `remove` accept files of any size"
	if w.Has(name) {
		data, err := w.Read(name)
		if err != nil {
			return change, fmt.Errorf(tooLarge, err)
		}
		change.Old = &patch.Content{Data: data, Executable: w.Executable(name)}
	}
	if f, ok := current[name]; ok {
		data, err := userfile.Read(path, limits.InMemory)
		if err != nil {
			return change, fmt.Errorf(tooLarge, err)
		}
		change.New = &patch.Content{Data: data, Executable: f.Executable}
		if line := patch.FindConflictMarker(data); line > 0 && (change.Old == nil || patch.FindConflictMarker(change.Old.Data) == 0) {
			return change, fmt.Errorf("%s:%d has a conflict marker; resolve the conflict, and delete the marker lines", path, line)
		}
	}
	return change, nil
}

// verifyPatch applies the new patch as a build would, and checks that it reproduces changes.
func verifyPatch(w *wheel.Wheel, written patch.File, changes []patch.Change) error {
	if err := limits.Check("the patch", int64(len(written.Text)), limits.Patch); err != nil {
		return fmt.Errorf("%w; use `replace` or `add` for large files", err)
	}
	rejects, err := patch.ApplyPartial(w, edit.WheelTerms, written)
	if err != nil {
		return err
	}
	if len(rejects) > 0 {
		return fmt.Errorf("%s: %s", rejects[0].Member, rejects[0].Reason)
	}
	for _, change := range changes {
		var actual *patch.Content
		if w.Has(change.Name) {
			actual = &patch.Content{Executable: w.Executable(change.Name)}
			if actual.Data, err = w.Read(change.Name); err != nil {
				return err
			}
		}
		if !actual.Equal(change.New) {
			return fmt.Errorf("the patch would not reproduce %s; use `replace` or `add` for that file", change.Name)
		}
	}
	return w.Validate()
}

// collectFollowUps records in result the dropped rejects, later patches and stale expect_after hashes.
func (s Workspace) collectFollowUps(w *wheel.Wheel, last *state, current snapshot, series patchSeries, result *CommitResult) {
	for _, name := range slices.Sorted(maps.Values(last.Rejects)) {
		if last.Files[name] == current[name] {
			result.DroppedRejects = append(result.DroppedRejects, name)
		}
	}
	for _, file := range series.after {
		result.LaterPatches = append(result.LaterPatches, file.Name)
	}
	rejects, err := patch.ApplyPartial(w, edit.WheelTerms, series.after...)
	if result.LaterPatchesApply = err == nil && len(rejects) == 0; !result.LaterPatchesApply {
		return
	}
	result.ExpectAfter = map[string]digest.SHA256{}
	for _, change := range result.Changes {
		// A version file changes again later, so its final hash is not known here.
		if expected, pinned := s.Job.Recipe.ExpectAfter[change.Name]; pinned && !slices.Contains(s.Job.Recipe.VersionFiles, change.Name) {
			if sum, err := w.SHA256(change.Name); err == nil && sum != expected {
				result.ExpectAfter[change.Name] = sum
			}
		}
	}
}
