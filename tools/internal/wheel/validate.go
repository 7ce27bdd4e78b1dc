package wheel

import (
	"fmt"

	"rules_rewheel/tools/internal/archive/memberpath"
)

// Validate checks the layout, every upstream member that has not been read yet, and what ValidateArchive checks.
func (w *Wheel) Validate() error {
	if errs := w.findLayoutErrors(); len(errs) > 0 && !w.options.Lenient {
		return w.upstream.wrapError(errs[0])
	}
	if err := w.validateMembers(); err != nil {
		return w.upstream.wrapError(err)
	}
	return w.ValidateArchive()
}

func (w *Wheel) validateMembers() error {
	if w.upstream == nil {
		return nil
	}
	if err := w.applyCachedScan(); err != nil {
		return err
	}
	return w.validateEntries(w.upstream.entries)
}

func (w *Wheel) validateEntries(entries []*entry) error {
	var unread []*Member
	for _, e := range entries {
		if e.needsValidation() {
			unread = append(unread, newMember(e))
		}
	}
	return w.ForEach(unread, func(member *Member) error {
		_, err := member.SHA256()
		return err
	})
}

func (e *entry) needsValidation() bool {
	_, recorded := e.recordedHash()
	return e.scanResult.Load() == nil && (!recorded || !e.wheel.options.TrustRecord)
}

// ValidateArchive checks only that the file matches Options.Pin and Options.Scan, and was not modified since Open.
func (w *Wheel) ValidateArchive() error {
	if w.upstream == nil {
		return nil
	}
	return w.upstream.wrapError(w.upstream.validate())
}

// findLayoutErrors reports the member names that prevent installation.
func (w *Wheel) findLayoutErrors() (errs []error) {
	names := append(memberNames(w.sortMembers()), w.recordName())
	if _, err := findDistInfo(names); err != nil {
		errs = append(errs, err)
	}
	for _, directory := range findTopDirectories(names, dataSuffix) {
		if !w.isOwnDataDirectory(directory) {
			errs = append(errs, fmt.Errorf("the directory %s belongs to another project, and installers disagree on what to do with it; drop it with `remove`", directory))
		}
	}
	for _, clash := range memberpath.FindConflicts(names, true) {
		if !w.name.IsLinuxOnly() || !w.isUpstreamMember(clash.File) || !w.isUpstreamMember(clash.Other) {
			errs = append(errs, clash)
		}
	}
	return errs
}

func (w *Wheel) isUpstreamMember(name string) bool {
	return name == w.recordName() || w.members[name].origin != nil
}
