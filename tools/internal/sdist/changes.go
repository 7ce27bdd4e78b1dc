package sdist

import (
	"maps"
	"slices"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// Changes lists the members that were added, removed or edited, by their names under the root directory.
func (a *Archive) Changes() ([]manifest.Change, error) {
	changes := []manifest.Change{}
	names := slices.AppendSeq(a.Names(), maps.Keys(a.upstreamMembers))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		before, after := a.upstreamMembers[name], a.members[name]
		if before == after {
			continue
		}
		var change manifest.Change
		var err error
		if before != nil {
			change.Original = name
			if change.OriginalSHA256, err = before.computeSHA256(); err != nil {
				return nil, err
			}
		}
		if after != nil {
			change.Output = name
			if change.SHA256, err = after.computeSHA256(); err != nil {
				return nil, err
			}
			if after.executable != (before != nil && before.executable) {
				change.Executable = &after.executable
			}
		}
		if change.Original != change.Output || *change.OriginalSHA256 != *change.SHA256 || change.Executable != nil {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// ListChangesFrom is Changes, relative to another sdist.
func (a *Archive) ListChangesFrom(upstream *Archive) ([]manifest.Change, error) {
	return (&Archive{members: a.members, upstreamMembers: upstream.members}).Changes()
}

// computeSHA256 hashes the contents of a file, or the target of a link.
func (m *member) computeSHA256() (*digest.SHA256, error) {
	if m.linkTarget != "" {
		return new(digest.Of([]byte(m.linkTarget))), nil
	}
	sum, _, err := digest.OfReader(m.newReader())
	return &sum, err
}
