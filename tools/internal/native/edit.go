// Package native edits the ELF members of a wheel, and checks that their dependencies still resolve.
package native

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// memberState is the result of processing one ELF member.
type memberState struct {
	name string
	// skipReason describes a file that the dynamic loader does not process. If it is set, the fields below are not.
	skipReason    string
	before, after loader.Object
	change        pendingEdit
	// linkedPaths holds the install paths of the libraries that link_wheels resolved for the member.
	linkedPaths []string
	// removed is true for a library that file edits removed. Only name and before are set.
	removed bool
	// referencesDlopen inflates the member at its first call.
	referencesDlopen func() (bool, error)
	// edited is false if the member already had the requested values.
	edited bool
	// appendsToTrailer is true if the edit appends to a file that ends in data that no header describes.
	appendsToTrailer bool
	// deferred is true while the edit waits for the second pass; see mayInheritRpath.
	deferred bool
	shrunk   *shrinkResult // nil without cuda_archs and strip
}

// editor edits all ELF members in one parallel pass. Checks that span members run after the pass.
type editor struct {
	rules   []*rule
	linker  *linker  // nil without link_wheels
	bundler *bundler // nil without bundle
	layout  installLayout
	isMusl  bool
	// added holds the names of the libraries that file edits added.
	added map[string]bool
	// inheritsRpath is nil in the first pass. In the second, it holds the members that a RUNPATH could break.
	inheritsRpath map[string]bool
	removed       []*memberState

	mu            sync.Mutex
	members       map[string]*memberState
	retainedBytes int64 // memory retained by the dynamic strings of members
}

// Edit edits dynamic sections, and checks that neither those edits nor removed libraries break a dependency. The report is
// nil if the recipe has no ELF edit and leaves no dependency unresolved. ignoredChecks may include any of ListCheckNames.
func Edit(ctx context.Context, w *wheel.Wheel, r recipe.ELF, ignoredChecks ...string) (*manifest.ELFReport, []manifest.Input, error) {
	added := findAddedLibraries(w)
	bundler, err := addBundledLibraries(ctx, w, r.Bundle)
	if err != nil {
		return nil, nil, fmt.Errorf("bundle: %w", err)
	}
	rules, err := newRules(w, r)
	if err != nil {
		return nil, nil, err
	}
	removed, err := findRemovedLibraries(w)
	if err != nil || len(rules)+len(removed)+len(added)+len(r.Bundle) == 0 {
		return nil, nil, err
	}
	e := &editor{rules: rules, bundler: bundler, added: added, removed: removed, layout: newInstallLayout(w.Name()), members: map[string]*memberState{}}
	e.isMusl = hasMuslTag(w.Name())
	if len(r.LinkWheels) > 0 {
		e.linker = &linker{layout: e.layout, ownNames: map[string]bool{}, candidates: map[string][]candidate{}, used: map[string]*loader.Object{}}
		defer e.linker.closeWheels()
		if err := e.linker.openWheels(ctx, w, r.LinkWheels); err != nil {
			return nil, nil, fmt.Errorf("link_wheels: %w", err)
		}
	}
	if err := e.editMembers(w, w.Members()); err != nil {
		return nil, nil, err
	}
	if err := e.editDeferredMembers(w); err != nil {
		return nil, nil, err
	}
	members := e.listMembers(w)
	if err := checkRulesMatched(rules, members); err != nil {
		return nil, nil, err
	}
	report := e.buildReport(members)
	if report.ShrinkReport, err = e.buildShrinkReport(members); err != nil {
		return nil, nil, err
	}
	var inputs []manifest.Input
	if bundler != nil {
		if err := bundler.checkUsed(members); err != nil {
			return nil, nil, fmt.Errorf("bundle: %w", err)
		}
		report.Bundled, inputs = bundler.describeLibraries()
	}
	if report.Unresolved, err = e.checkResult(w, members, r.AllowUnresolved, ignoredChecks); err != nil || len(rules)+len(report.Unresolved)+len(inputs) == 0 {
		return nil, nil, err
	} else if e.linker == nil {
		return report, inputs, nil
	}
	linkedWheels, err := e.linker.hashInputs()
	return report, append(inputs, linkedWheels...), err
}

// listMembers returns the ELF members, sorted by name.
func (e *editor) listMembers(w *wheel.Wheel) (members []*memberState) {
	for _, member := range w.Members() {
		if found := e.members[member.Name()]; found != nil {
			members = append(members, found)
		}
	}
	return members
}

// editMembers runs one pass over members.
func (e *editor) editMembers(w *wheel.Wheel, members []*wheel.Member) error {
	return w.ApplyOverlays(members, elf.ELFMAG, e.planOverlay, e.planSpeculativeOverlay)
}

func (e *editor) planOverlay(member *wheel.Member, contents io.ReaderAt) (*rope.Overlay, error) {
	m, overlay, err := e.computeEdit(member, contents)
	if m == nil {
		return nil, err
	}
	return overlay, e.recordMember(m)
}

func (e *editor) planSpeculativeOverlay(member *wheel.Member, contents io.ReaderAt) (overlay *rope.Overlay, err error) {
	// Fat binary headers are spread over the whole file, so cuda_archs cannot be predicted.
	if _, cudaRule, _ := e.findShrinkKeys(member.Name()); cudaRule == nil && (e.isSelected(member.Name()) || e.bundler != nil) {
		_, overlay, err = e.computeEdit(member, contents)
	}
	return overlay, err
}

// computeEdit computes a member's edit without side effects.
func (e *editor) computeEdit(member *wheel.Member, contents io.ReaderAt) (*memberState, *rope.Overlay, error) {
	m := &memberState{name: member.Name(), referencesDlopen: sync.OnceValues(func() (bool, error) { return referencesDlopen(member) })}
	file, err := elffile.Open(contents, member.Size())
	if notDynamic, ok := errors.AsType[*elffile.NotDynamicError](err); ok {
		m.skipReason = notDynamic.Kind
		return m, nil, nil
	} else if err != nil && e.isSelected(m.name) {
		return nil, nil, wrapEditError(m.name, err)
	} else if err != nil {
		return nil, nil, nil // no rule selects this malformed file, and the loader could not load it
	}
	installPath, err := e.layout.installPath(m.name)
	if err != nil {
		return nil, nil, err
	}
	m.before = loader.Object{Path: installPath, Target: file.Target, Values: file.Values, IsMusl: e.isMusl}
	m.after, m.change = m.before, newPendingEdit(file.Values)
	m.change.prefersRpath = e.inheritsRpath[m.name]
	if e.bundler != nil {
		e.bundler.resetValues(m)
	}
	for _, rule := range e.rules {
		if rule.selects(m.name) {
			rule.apply(&m.change)
		}
	}
	if m.deferred = e.inheritsRpath == nil && m.mayInheritRpath(); m.deferred {
		return m, nil, nil
	}
	if e.bundler != nil {
		if err := e.bundler.link(m); err != nil {
			return nil, nil, fmt.Errorf("bundle: member %s: %w", m.name, err)
		}
	}
	m.after.Values = m.change.Values
	if e.shouldLink(m.name) {
		if m.linkedPaths, err = e.linker.link(&m.after); err != nil {
			return nil, nil, fmt.Errorf("link_wheels: member %s: %w", m.name, err)
		}
	}
	overlay, err := file.Edit(m.after.Values, m.change.renamedDependencies())
	m.edited = overlay != nil
	m.appendsToTrailer = m.edited && len(overlay.Tail) > 0 && file.OpenTrailer() != nil
	if keys, _, _ := e.findShrinkKeys(m.name); err == nil && keys.Shrinks() {
		overlay, err = m.shrinkMember(file, overlay, keys)
	}
	if err != nil {
		return nil, nil, wrapEditError(m.name, err)
	}
	return m, overlay, nil
}

func wrapEditError(member string, cause error) error {
	return fmt.Errorf("member %s cannot be edited safely: %w; to skip it, select the other members with `elf`", member, cause)
}

func (e *editor) recordMember(m *memberState) error {
	const stringHeaderSize = 16
	e.mu.Lock()
	defer e.mu.Unlock()
	e.members[m.name] = m
	for _, installPath := range m.linkedPaths {
		e.linker.used[installPath] = &loader.Object{Path: installPath, Target: m.before.Target}
	}
	for _, v := range []elffile.Values{m.before.Values, m.after.Values} {
		for _, text := range slices.Concat(v.Needed, v.Runpath, v.Rpath, []string{v.Soname}) {
			e.retainedBytes += int64(len(text)) + stringHeaderSize
		}
	}
	return limits.Check("the total size of old and new dynamic strings", e.retainedBytes, limits.ELFValues)
}

func (e *editor) isSelected(member string) bool {
	return slices.ContainsFunc(e.rules, func(r *rule) bool { return r.selects(member) })
}

// shouldLink reports whether link_wheels applies to a member. It uses the first rule: the top-level `elf` globs.
func (e *editor) shouldLink(member string) bool { return e.linker != nil && e.rules[0].selects(member) }

func (e *editor) buildReport(members []*memberState) *manifest.ELFReport {
	report := &manifest.ELFReport{}
	for _, m := range members {
		if m.edited {
			before, after := m.before.Values, m.after.Values
			change := manifest.ELFChange{
				Member: m.name, Old: before.JoinPaths(), New: after.JoinPaths(),
				ExecstackCleared: before.ExecutableStack && !after.ExecutableStack,
			}
			if before.Interpreter != after.Interpreter {
				change.OldInterpreter, change.NewInterpreter = before.Interpreter, after.Interpreter
			}
			report.Edited = append(report.Edited, change)
		} else if m.skipReason != "" && e.isSelected(m.name) {
			report.Skipped = append(report.Skipped, manifest.ELFSkip{Member: m.name, Reason: m.skipReason})
		}
	}
	return report
}
