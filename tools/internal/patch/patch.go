// Package patch applies unified diffs to a tree of files, and writes them. A hunk may apply at an
// offset but needs its exact context; it is never applied with fuzz.
package patch

import (
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/provenance/manifest"
)

// Tree is a set of files with slash-separated names.
type Tree interface {
	Names() []string
	// Read returns an error that wraps fs.ErrNotExist for a name that is not in the tree.
	Read(name string) ([]byte, error)
	Put(name string, data []byte) error
	Remove(name string) error
	Executable(name string) bool
	SetExecutable(name string, on bool) error
}

// TreeInfo describes the kind of a tree.
type TreeInfo struct {
	// TreeKind names the tree in error messages, such as "wheel".
	TreeKind string
	// DiffTools names the commands that generate a patch for the tree.
	DiffTools string
	// IsBuilt is set if the tree is the output of a build, so that its layout can differ from the repository's.
	IsBuilt bool
	// RequirementEdits are the requirements that the recipe adds, changes or drops after its patches.
	RequirementEdits []string
}

// File is a patch file's name, undecoded contents and options.
type File struct {
	Name string
	Text []byte
	Options
}

// Report describes a patch that applies.
type Report struct {
	Commit  string // the newest commit id in its headers
	Omitted []manifest.Omission
}

// Reject is a hunk or file diff that does not apply to the tree.
type Reject struct {
	Patch      string
	Line       int // line number in the patch
	Member     string
	Reason     string
	Resolution Resolution
	Text       string // the rejected text, verbatim from the patch
}

// Resolution says whether the tree has a rejected change.
type Resolution int

// The resolutions of a reject. Only Merge gives Merged and Marked.
const (
	Unresolved     Resolution = iota
	AlreadyApplied            // the tree had the change before the patch
	Merged                    // a three-way merge made the change
	Marked                    // the change is between conflict markers
)

// String formats the reject's location and reason.
func (r Reject) String() string {
	return fmt.Sprintf("%s:%d: %s: %s", r.Patch, r.Line, r.Member, r.Reason)
}

// Apply applies patches in order, and returns a report for each. The tree is modified only if every hunk applies,
// every patch changes something, and every glob matches a path. If a patch does not apply, the error is a *SeriesError.
func Apply(tree Tree, info TreeInfo, patches []File) ([]Report, error) {
	stage := newStagedTree(tree, info)
	defer stage.spool.Close()
	var (
		statuses []Status
		reports  []Report
		plans    []*plan
	)
	for _, file := range patches {
		p, err := newPlan(stage, file)
		if err != nil {
			return nil, err
		}
		result, err := p.apply(false)
		if err != nil && p.err == nil {
			return nil, err
		}
		plans, statuses = append(plans, p), append(statuses, p.summarize(result, len(patches)))
		reports = append(reports, Report{result.commit, p.listOmissions()})
	}
	if err := checkGlobs(plans); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(statuses, func(s Status) bool { return s.State != Applies }) {
		return nil, &SeriesError{statuses}
	}
	if err := checkRequirements(stage, plans); err != nil {
		return nil, err
	}
	return reports, stage.flush(false)
}

// PartialResult is the outcome of ApplyPartial or Merge.
type PartialResult struct {
	// AppliedCount is the number of patches that were applied. The other fields describe the last of them.
	AppliedCount int
	Rejects      []Reject
	IsUpstreamed bool
}

// ApplyPartial applies every hunk that matches and returns the others as rejects. It stops after the first patch that
// has rejects, and fails only for an invalid patch or a tree that cannot be modified.
func ApplyPartial(tree Tree, info TreeInfo, patches ...File) ([]Reject, error) {
	result, err := applyMatchingHunks(tree, info, patches, false)
	return result.Rejects, err
}

// Merge is ApplyPartial, but also merges each rejected hunk three ways if its location is unambiguous. It puts every
// file that a patch changes into the tree, even if a later patch restores it.
func Merge(tree Tree, info TreeInfo, patches ...File) (PartialResult, error) {
	return applyMatchingHunks(tree, info, patches, true)
}

func applyMatchingHunks(tree Tree, info TreeInfo, patches []File, merge bool) (total PartialResult, err error) {
	stage := newStagedTree(tree, info)
	defer stage.spool.Close()
	for total.AppliedCount < len(patches) && len(total.Rejects) == 0 {
		p, err := newPlan(stage, patches[total.AppliedCount])
		if err != nil {
			return total, err
		}
		result, err := p.apply(merge)
		if err != nil {
			return total, err
		}
		total = PartialResult{total.AppliedCount + 1, result.rejects, result.isUpstreamed()}
	}
	return total, stage.flush(merge)
}
