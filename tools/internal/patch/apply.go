package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
)

// applyResult is the outcome of applying one patch file.
type applyResult struct {
	rejects []Reject
	changed bool
	commit  string
}

// applier holds the state of applying one patch file.
type applier struct {
	*plan
	merge   bool
	rejects []Reject
	// Each modified file as it was before the patch, and before its current commit.
	beforePatch, beforeCommit map[string]*stagedFile
	// pendingRenames has the sources of the current commit's remaining renames; the value is true once the source is overwritten.
	pendingRenames map[string]bool
}

// apply applies the commits in the file's order or, if they come from git log and fewer hunks are then rejected, in reverse.
func (p *plan) apply(merge bool) (applyResult, error) {
	if p.err != nil {
		return applyResult{}, p.err
	}
	if p.hasFinalBlobs() {
		d := p.fileDiffs[slices.IndexFunc(p.fileDiffs, func(d *fileDiff) bool { return d.omitReason == "" })]
		return applyResult{rejects: []Reject{{p.Name, d.line, d.target, "already applied: it has the blob id of the result", AlreadyApplied, d.text}}}, nil
	}
	commits := splitCommits(p.fileDiffs)
	if len(commits) > 1 && commits[0].isLog {
		reversed := slices.Clone(commits)
		slices.Reverse(reversed)
		if count := p.countRejects(commits); count > 0 && p.countRejects(reversed) < count {
			commits = reversed
		}
	}
	return p.applyCommits(commits, merge)
}

// countRejects leaves the stage unchanged.
func (p *plan) countRejects(commits []commit) int {
	current, addedBytes := maps.Clone(p.stage.current), p.stage.addedBytes
	result, _ := p.applyCommits(commits, false) // the real attempt reports the error
	p.stage.current, p.stage.addedBytes = current, addedBytes
	return len(result.rejects)
}

// hasFinalBlobs reports whether the tree has the exact files that the index lines give as the result. Hunks alone
// cannot show this if a later commit changes an earlier one's lines.
func (p *plan) hasFinalBlobs() bool {
	oldIDs, newIDs := map[string][]string{}, map[string][]string{}
	mayBeResult := map[string]bool{}
	for _, d := range p.fileDiffs {
		if d.omitReason != "" {
			continue
		}
		if d.rename || d.parsed.NewMode != 0 && !d.parsed.IsNew {
			return false // a blob id shows neither
		}
		oldIDs[d.target], newIDs[d.target] = append(oldIDs[d.target], d.parsed.OldOIDPrefix), append(newIDs[d.target], d.parsed.NewOIDPrefix)
		// Comparing lines first avoids hashing a file once for each of its patches.
		text := p.stage.loadLines(d.target)
		mayBeResult[d.target] = mayBeResult[d.target] || text == nil || !slices.ContainsFunc(d.hunks, func(h *hunk) bool {
			return !(&lineIndex{lineBuffer: text}).matchesAt(h.new, int(min(max(h.NewPosition-1, 0), 1<<30)))
		})
	}
	for name := range newIDs {
		if !mayBeResult[name] || !p.stage.hasBlob(name, newIDs[name]...) || p.stage.hasBlob(name, oldIDs[name]...) {
			return false
		}
	}
	return len(newIDs) > 0
}

func (p *plan) applyCommits(commits []commit, merge bool) (applyResult, error) {
	a := &applier{plan: p, merge: merge, beforePatch: map[string]*stagedFile{}}
	for _, c := range commits {
		diffs := slices.DeleteFunc(slices.Clone(c.fileDiffs), func(d *fileDiff) bool { return d.omitReason != "" })
		a.beforeCommit, a.pendingRenames = map[string]*stagedFile{}, map[string]bool{}
		for _, d := range diffs {
			if d.rename {
				a.pendingRenames[d.source] = false
			}
		}
		for _, d := range diffs {
			if err := a.applyFileDiff(d); err != nil {
				return applyResult{}, fmt.Errorf("%s:%d: %w", p.Name, d.line, err)
			}
		}
	}
	result := applyResult{rejects: a.rejects, commit: findNewestID(commits)}
	for name, before := range a.beforePatch {
		result.changed = result.changed || !before.equal(p.stage.current[name])
	}
	return result, nil
}

// isUnmarkedNewFile reports whether only the hunk shows that the file may be new, as some diff programs write it.
func (d *fileDiff) isUnmarkedNewFile() bool {
	return d.isInPlace() && len(d.hunks) == 1 && d.hunks[0].OldPosition == 0 && len(d.hunks[0].old) == 0 && d.parsed.OldOIDPrefix == "" && !d.prefixed
}

// resolveNames returns the members that the file diff reads and writes; "" means none.
func (a *applier) resolveNames(d *fileDiff) (source, target string) {
	switch {
	case !d.isInPlace():
		return d.source, d.target
	// If the names differ, one is a backup or working copy, such as x.py.orig or x.py.new.
	case a.stage.has(d.source) && (!a.stage.has(d.target) || hasAnyPrefix(d.target, d.source)):
		return d.source, d.source
	case !a.stage.has(d.target) && d.isUnmarkedNewFile():
		return "", d.target
	}
	return d.target, d.target
}

func (a *applier) applyFileDiff(d *fileDiff) error {
	source, target := a.resolveNames(d)
	if source == target && len(d.hunks) > 0 {
		if text := a.stage.loadLines(source); text != nil {
			return a.applyToLines(d, source, text)
		}
	}
	member, treeKind := cmp.Or(source, target), a.stage.TreeKind
	reject := func(resolution Resolution, reason string) error {
		a.rejects = append(a.rejects, Reject{a.Name, d.line, member, reason, resolution, d.text})
		return nil
	}
	// git diffs a copy or a swap against the source as it was before the commit.
	isSourceOverwritten := d.rename && a.pendingRenames[source]
	if d.rename {
		delete(a.pendingRenames, source)
	}
	old, err := a.stage.readContent(source)
	if previous := a.beforeCommit[source]; previous != nil && (d.copy || isSourceOverwritten) {
		old, err = a.stage.readFile(previous)
	}
	if err != nil {
		return err
	}
	var existingTarget *Content
	if source != target {
		if existingTarget, err = a.stage.readContent(target); err != nil {
			return err
		}
		if _, isPending := a.pendingRenames[target]; isPending && existingTarget != nil && old != nil {
			a.pendingRenames[target], existingTarget = true, nil
		}
	}
	switch {
	case source == "":
		if a.isMisplaced(d) {
			return reject(Unresolved, "this new file would be outside the "+treeKind+"'s directories; "+inferenceHint+", or use `add` for an arbitrary path")
		}
		old = &Content{}
	case old == nil && d.rename && existingTarget != nil:
		_, rejectedHunks := applyHunksToBytes(existingTarget.Data, d, false)
		if d.parsed.IsBinary || len(rejectedHunks) < len(d.hunks) || slices.ContainsFunc(rejectedHunks, func(r rejectedHunk) bool { return r.resolution != AlreadyApplied }) {
			return reject(Unresolved, "the rename is already applied, but "+target+" lacks the changes that accompany it")
		}
		return reject(AlreadyApplied, "the rename is already applied: the "+treeKind+" has "+target+" and lacks this member")
	case old == nil && target == "" && a.stage.hasPackageOf(source):
		return reject(AlreadyApplied, "already applied: the "+treeKind+" lacks this deleted file")
	case old == nil:
		return reject(Unresolved, a.describeMissingSource(source))
	}

	data, rejectedHunks := old.Data, []rejectedHunk(nil)
	if d.parsed.IsBinary {
		data, rejectedHunks = applyBinary(data, d.parsed)
	} else if len(d.hunks) > 0 {
		data, rejectedHunks = applyHunksToBytes(data, d, a.merge)
	}
	switch {
	case existingTarget != nil:
		member = target
		if len(rejectedHunks) == 0 && bytes.Equal(existingTarget.Data, data) && !d.rename {
			return reject(AlreadyApplied, "already applied: the "+treeKind+" has this new file")
		}
		return reject(Unresolved, "the patch creates this member, but the "+treeKind+" already has it with different contents; name it in `remove` to overwrite it")
	case target == "" && (len(rejectedHunks) > 0 || len(data) > 0):
		return reject(Unresolved, "the patch deletes this member, but expects different contents; use `remove` to delete it unconditionally")
	case len(rejectedHunks) > 0 && rejectedHunks[0].hunk == nil:
		return reject(rejectedHunks[0].resolution, rejectedHunks[0].reason)
	}
	growth := len(data)
	if !d.copy {
		growth -= len(old.Data)
	}
	if err := a.recordResult(cmp.Or(target, source), rejectedHunks, int64(growth)); err != nil {
		return err
	}
	if source != "" && source != target && !d.copy && !isSourceOverwritten {
		if err := a.setContent(source, nil); err != nil {
			return err
		}
	}
	if target == "" {
		return nil
	}
	return a.setContent(target, &Content{data, d.applyMode(old.Executable)})
}

// applyToLines is applyFileDiff for hunks that change a file in a line buffer.
func (a *applier) applyToLines(d *fileDiff, name string, old *lineBuffer) error {
	updated, rejectedHunks := applyHunks(old, d, a.merge)
	a.saveVersion(name)
	a.stage.current[name] = &stagedFile{text: updated, executable: d.applyMode(a.stage.current[name].executable)}
	return a.recordResult(name, rejectedHunks, updated.byteCount-old.byteCount)
}

// applyMode returns the file's new execute bit. An index line sets only OldMode, so it does not change the mode.
func (d *fileDiff) applyMode(isExecutable bool) bool {
	if d.parsed.NewMode == 0 {
		return isExecutable
	}
	return d.parsed.NewMode&0o111 != 0
}

// recordResult adds a member's rejects, and fails if its growth in bytes exceeds the limit.
func (a *applier) recordResult(member string, rejectedHunks []rejectedHunk, growth int64) error {
	for _, rejected := range rejectedHunks {
		reason := "hunk " + strconv.Itoa(rejected.number) + " " + rejected.reason
		a.rejects = append(a.rejects, Reject{a.Name, rejected.hunk.line, member, reason, rejected.resolution, rejected.hunk.text})
	}
	a.stage.addedBytes += growth
	if err := limits.Check("the data added by patches", a.stage.addedBytes, limits.InMemory); err != nil {
		return fmt.Errorf("%w; use `add` or `replace` for large files", err)
	}
	return nil
}

// saveVersion must precede each change to a file.
func (a *applier) saveVersion(name string) {
	for _, before := range []map[string]*stagedFile{a.beforePatch, a.beforeCommit} {
		if _, known := before[name]; !known {
			before[name] = a.stage.current[name]
		}
	}
}

func (a *applier) setContent(name string, content *Content) error {
	a.saveVersion(name)
	return a.stage.writeContent(name, content)
}

// describeMissingSource returns the reject reason for a source member that does not exist.
func (p *plan) describeMissingSource(name string) string {
	reason := "the " + p.stage.TreeKind + " has no such member"
	if p.stage.suggestionCount++; p.stage.suggestionCount <= 20 { // each suggestion scans every name
		reason += textutil.DidYouMean(name, p.stage.tree.Names())
	}
	if p.Strip != nil && !p.stage.hasPackageOf(name) {
		return reason + " (" + inferenceHint + ")"
	}
	return reason + " (if the fix does not need this file, name it in `patch_exclude`)"
}

// rejectedHunk describes a hunk that does not apply. If hunk is nil, the whole file diff is rejected.
type rejectedHunk struct {
	hunk       *hunk
	number     int
	reason     string
	resolution Resolution
}
