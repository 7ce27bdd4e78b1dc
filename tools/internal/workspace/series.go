package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/recipe"
)

// Destination selects the file that Commit writes. The zero value refreshes the last patch that Edit applied.
type Destination struct {
	// New is the path of a patch to add after the last applied patch.
	New string
	// Output is the path for the refreshed patch; the original is not modified.
	Output string
	// SourceTree, if set, restricts in-place refreshes to patches inside this directory.
	SourceTree string
}

// patchSeries is the position of the patch to write among the recipe's patches.
type patchSeries struct {
	before, after []patch.File
	previous      patch.File // supplies the options, commit message and omitted parts; it has no text for a new patch
	path          string
	replaces      string
	inRecipe      bool
}

func (s Workspace) planSeries(last *state, destination Destination) (patchSeries, error) {
	patches, err := s.readPatches(s.Job.Recipe.Patches)
	if err != nil {
		return patchSeries{}, err
	}
	explicitPath := cmp.Or(destination.New, destination.Output)
	end := max(len(patches)-last.LaterPatchCount, 0)
	p := patchSeries{before: patches[:end], after: patches[end:], path: explicitPath}
	p.previous.Options = edit.NewPatchOptions(s.Job.Recipe.Files, recipe.Patch{})
	if end > 0 && (destination.New == "" || isSamePath(destination.New, patches[end-1].Name)) {
		p.before, p.previous = patches[:end-1], patches[end-1]
		p.path, p.replaces = cmp.Or(explicitPath, p.previous.Name), p.previous.Name
		if p.inRecipe = isSamePath(p.path, p.previous.Name); p.inRecipe {
			p.path = p.previous.Name
		}
	}
	switch {
	case p.path == "":
		return p, errors.New("the recipe has no patch to refresh; name a new one with `new`")
	case isInside(p.path, s.Dir):
		return p, fmt.Errorf("%s is inside the directory that is being edited; keep the patch beside the recipe", p.path)
	case explicitPath == "" && destination.SourceTree != "" && !isInside(p.path, destination.SourceTree):
		return p, fmt.Errorf("%s is not in the source tree, so it cannot be refreshed; add a patch on top with `new`, or write a replacement with `output`", p.path)
	}

	if !p.inRecipe {
		// An existing file must be the output of the previous commit.
		existing, err := s.readPatches([]recipe.Patch{{File: recipe.Path(p.path)}})
		if err != nil {
			return p, err
		}
		if ids := computePatchIDs(existing...); len(ids) > 0 {
			if len(last.Patches) == 0 || last.Patches[len(last.Patches)-1].SHA256 != ids[0].SHA256 {
				return p, fmt.Errorf("%s exists, and is not the last patch that %s includes; choose another name", p.path, s.Dir)
			}
			p.previous.Name, p.previous.Text = existing[0].Name, existing[0].Text
		}
	}
	recipePatches := append(computePatchIDs(p.before...), computePatchIDs(p.previous)...)
	if !slices.EqualFunc(recipePatches, last.Patches, func(a, b patchID) bool { return a.SHA256 == b.SHA256 }) {
		return p, fmt.Errorf("%s includes the patches %s, but the recipe now lists %s, so a commit would undo or repeat the difference; "+
			"restore the recipe's patches, or move the directory away and run edit again", s.Dir, formatPatchIDs(last.Patches), formatPatchIDs(recipePatches))
	}
	return p, nil
}

func formatPatchIDs(ids []patchID) string {
	var names []string
	for _, id := range ids {
		names = append(names, fmt.Sprintf("%s (%.8s)", id.Name, id.SHA256))
	}
	return "[" + textutil.JoinTruncated(names) + "]"
}
