package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/lockfile"
)

// LockOptions control Lock.
type LockOptions struct {
	// Output receives the edited lock, in place of the team's.
	Output string
	// Check fails where Lock would have to make a change. It writes nothing and uses no network.
	Check bool
}

// LockResult summarizes Lock.
type LockResult struct {
	// Patched and Restored describe the entries that changed, as name==version.
	Patched, Restored []string
	// Paths are the files that were written.
	Paths       []string
	Diagnostics []string
}

// lockEdit is one run of Lock.
type lockEdit struct {
	*Project
	LockResult
	// destination is the lock to write.
	destination string
	isInPlace   bool
}

// fileChange is the contents that a file was read with, and those it must have.
type fileChange struct {
	path          string
	before, after []byte
}

// Lock makes the team's lock install the wheels of the last build, and restores upstream for packages that are no longer patched.
func (p *Project) Lock(ctx context.Context, options LockOptions) (LockResult, error) {
	targets, err := p.loadBuiltTargets(ctx)
	if err != nil {
		return LockResult{}, err
	}
	if err := checkOutputNames(targets); err != nil {
		return LockResult{}, err
	}
	e := &lockEdit{Project: p, destination: p.LockPath(), isInPlace: true}
	if options.Output != "" && getRelativePath(options.Output, p.LockPath()) != "." {
		e.destination, e.isInPlace = options.Output, false
	}
	var changes []fileChange
	if options.Check {
		err = e.check(ctx, targets)
	} else {
		changes, err = e.planChanges(ctx, targets)
	}
	if err == nil && e.isInPlace {
		err = p.checkEnvironments(ctx, targets)
	}
	if err == nil && !options.Check {
		err = e.write(ctx, changes)
	}
	return e.LockResult, err
}

func (e *lockEdit) planChanges(ctx context.Context, targets []target) ([]fileChange, error) {
	changes := lockfile.Changes{Entries: map[int]lockfile.Entry{}, FindLinks: e.listLocations(targets)}
	changed := slices.DeleteFunc(slices.Clone(targets), func(t target) bool {
		entry := e.lock.Packages[t.entryIndex]
		return e.isInPlace && e.findMismatch(entry, t.Record, true) == "" && (len(entry.Files) == len(t.Wheels) || e.lock.Format == lockfile.UV)
	})
	releases, err := mapParallel(changed, func(t target) (release, error) { return e.newRelease(ctx, t) })
	if err != nil {
		return nil, err
	}
	for index, t := range changed {
		changes.Entries[t.entryIndex] = e.lock.FormatEntry(e.lock.Packages[t.entryIndex], releases[index].Release)
		e.Diagnostics = append(e.Diagnostics, releases[index].diagnostics...)
		e.Patched = append(e.Patched, t.Name+"=="+t.OutputVersion)
	}
	for index, entry := range e.lock.Packages {
		if _, isListed := e.config.Packages[entry.Name]; isListed {
			continue
		} else if record := e.findInstalledRecord(entry); record != nil {
			if changes.Entries[index] = record.UpstreamEntry; record.EntryFormat != e.lock.Format {
				return nil, fmt.Errorf("%s was patched in a lock of another format, so its entry cannot be restored; lock its upstream version again", entry.Name)
			}
			e.Restored = append(e.Restored, record.Name+"=="+record.Version)
		}
	}

	_, edited, err := e.lock.Edit(changes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.LockPath(), err)
	}
	var requirementsErr error
	changes.Dependencies, requirementsErr = e.checkRequirements(edited, changed)
	if err := errors.Join(requirementsErr, e.checkDependents(ctx, changed)); err != nil {
		return nil, err
	}
	lock := fileChange{path: e.destination, before: e.lockData}
	if lock.after, _, err = e.lock.Edit(changes); err != nil {
		return nil, fmt.Errorf("%s: %w", e.LockPath(), err)
	}
	if !e.isInPlace {
		if lock.before, err = e.readDestination(); err != nil {
			return nil, err
		}
	}
	if e.lock.Format != lockfile.UV {
		return []fileChange{lock}, nil
	}
	// The settings come first: if the run is killed between the two, uv does not replace a patched entry with upstream.
	settings, err := e.editUVSettings(targets)
	return []fileChange{settings, lock}, err
}

// readDestination returns the contents of an existing output, which must be a lock of the same format.
func (e *lockEdit) readDestination() ([]byte, error) {
	data, err := userfile.Read(e.destination, limits.Document)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || len(data) == 0 {
		return data, err
	}
	if existing, err := lockfile.Parse(filepath.Base(e.destination), data); err != nil || existing.Format != e.lock.Format {
		return nil, fmt.Errorf("%s exists and is not a lock like %s; choose another `output`", e.destination, e.LockPath())
	}
	return data, nil
}

func (e *lockEdit) write(ctx context.Context, changes []fileChange) error {
	files := e.newFileSet(ctx, filepath.Dir(e.destination))
	defer files.Discard()
	for _, change := range changes {
		if bytes.Equal(change.before, change.after) {
			continue
		}
		if current, err := userfile.Read(change.path, limits.Document); err == nil && !bytes.Equal(current, change.before) {
			return fmt.Errorf("%s changed during this run; run rewheel lock again", change.path)
		}
		if err := files.Add(change.path, change.after); err != nil {
			return err
		}
		e.Paths = append(e.Paths, change.path)
	}
	state := e.state
	if e.isInPlace {
		state.Superseded = nil
	}
	return e.commitState(ctx, files, state)
}
