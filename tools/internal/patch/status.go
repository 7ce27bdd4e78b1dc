package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/textutil"
)

// State is the outcome of applying one patch.
type State string

// The states of a patch.
const (
	Applies    State = "applies"
	Upstreamed State = "upstreamed" // the tree already has every change
	Conflicts  State = "conflicts"
)

// Status is the state of one patch of a series.
type Status struct {
	Name  string `json:"name"` // the patch's path, as the recipe gives it
	State State  `json:"state"`
	// Detail gives the cause and the remedy, possibly in several lines. It is empty if State is Applies.
	Detail string `json:"detail,omitempty"`
}

// SeriesError reports that at least one patch does not apply. It has a status for every patch, in order.
type SeriesError struct {
	Statuses []Status
}

// Error returns every failure's detail, and then the states if the series has several patches.
func (e *SeriesError) Error() string {
	var details, states []string
	for _, status := range e.Statuses {
		if status.Detail != "" {
			details = append(details, status.Detail)
		}
		states = append(states, fmt.Sprintf("  %-10s  %s", status.State, status.Name))
	}
	if len(states) > 1 {
		details = append(append(details, "status of each patch:"), states...)
	}
	return strings.Join(details, "\n")
}

func (r applyResult) isUpstreamed() bool {
	return len(r.rejects) > 0 && !r.changed && !slices.ContainsFunc(r.rejects, func(r Reject) bool { return r.Resolution != AlreadyApplied })
}

// summarize returns the status of a patch in a series of patchCount.
func (p *plan) summarize(result applyResult, patchCount int) Status {
	kind, rejects := p.stage.TreeKind, result.rejects
	onlyRecord := !slices.ContainsFunc(p.fileDiffs, func(d *fileDiff) bool { return d.omitReason != reasonRecord })
	switch {
	case p.err != nil:
		return Status{p.Name, Conflicts, p.err.Error()}
	case len(p.fileDiffs) == 0:
		return Status{p.Name, Conflicts, fmt.Sprintf("%s changes nothing: it is empty; write it with %s, or remove it from the recipe", p.Name, p.stage.DiffTools)}
	case len(rejects) == 0 && (result.changed || onlyRecord && patchCount > 1):
		return Status{Name: p.Name, State: Applies}
	case len(rejects) == 0:
		var omitted []string
		for _, omission := range p.listOmissions() {
			omitted = append(omitted, fmt.Sprintf("\n  omitted %s: %s", omission.Path, omission.Reason))
		}
		return Status{p.Name, Conflicts, fmt.Sprintf("%s changes nothing in the %s; check that it is for this project, or remove it from the recipe%s", p.Name, kind, strings.Join(textutil.Truncate(omitted, 5), ""))}
	case result.isUpstreamed():
		return Status{p.Name, Upstreamed, fmt.Sprintf("%s is already applied: the %s has all of its changes; remove the patch from the recipe\n%s", p.Name, kind, rejects[0])}
	}
	// The message is truncated, so the rejects that need work come first.
	slices.SortStableFunc(rejects, func(a, b Reject) int { return cmp.Compare(a.Resolution, b.Resolution) })
	lines := make([]string, len(rejects))
	for i, reject := range rejects {
		lines[i] = reject.String()
	}
	return Status{p.Name, Conflicts, fmt.Sprintf("%s\nif upstream has changed, refresh the patch with %s", strings.Join(textutil.Truncate(lines, 5), "\n"), p.stage.DiffTools)}
}
