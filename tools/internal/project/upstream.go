package project

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
)

// errNotBuilt is the result of a lookup that needs the network, where none may be used.
var errNotBuilt = errors.New("the locked files have not been built")

// errNoWheel reports a package that is locked only as source.
var errNoWheel = errors.New("no wheel is locked")

// findEntries returns the indexes of a package's entries in the team's lock.
func (p *Project) findEntries(name string) (indexes []int, err error) {
	var names []string
	for index, entry := range p.lock.Packages {
		if names = append(names, entry.Name); entry.Name == name {
			indexes = append(indexes, index)
		}
	}
	for _, included := range p.includes {
		switch isLocked := slices.ContainsFunc(included.Packages, func(entry lockfile.Package) bool { return entry.Name == name && len(entry.Files) > 0 }); {
		case isLocked && len(indexes) > 0:
			return nil, fmt.Errorf("%s is locked in both %s and %s, which it includes with -r, so installers would see upstream's hashes too; keep one entry, and set lock to its file", name, p.LockPath(), included.path)
		case isLocked:
			return nil, fmt.Errorf("%s is locked in %s, which %s includes with -r; set lock to that file in %s", name, included.path, p.LockPath(), p.path)
		}
	}
	if len(indexes) == 0 {
		return nil, fmt.Errorf("%s is not in %s; add it to the lock, or remove it from %s%s", name, p.LockPath(), p.path, textutil.DidYouMean(name, names))
	}
	return indexes, nil
}

// findUpstream returns a record whose wheels have only Upstream. It uses the network only for a
// requirements file's entry that no earlier build has looked up.
func (p *Project) findUpstream(ctx context.Context, entry lockfile.Package, isOffline bool) (record Record, err error) {
	known := p.findInstalledRecord(entry)
	if known != nil {
		record = Record{Name: known.Name, Version: known.Version, Indexes: known.Indexes, LockedHashes: known.LockedHashes, UpstreamEntry: known.UpstreamEntry, EntryFormat: known.EntryFormat}
	} else if record, err = p.readEntry(ctx, entry); err != nil || len(record.Wheels) > 0 {
		return record, err
	} else if index := slices.IndexFunc(p.state.Packages, func(r Record) bool {
		return r.Name == record.Name && r.Version == record.Version && slices.Equal(r.LockedHashes, record.LockedHashes)
	}); index >= 0 {
		known = &p.state.Packages[index]
	}

	// A requirements file has no URLs, so they follow the configured indexes.
	if p.lock.Format == lockfile.Requirements && (known == nil || len(known.Indexes) > 0 && known.EntryFormat == lockfile.Requirements) {
		if known != nil && !p.namesIndex() {
			record.Indexes = known.Indexes // pip's and uv's settings differ between machines
		} else if record.Indexes, err = p.listIndexes(record.Name); err != nil {
			return record, err
		} else if known == nil || !slices.Equal(record.Indexes, known.Indexes) {
			if isOffline {
				return record, errNotBuilt
			}
			return record, p.lookUpWheels(ctx, &record)
		}
	}
	for _, wheel := range known.Wheels {
		record.Wheels = append(record.Wheels, Wheel{Upstream: wheel.Upstream})
	}
	return record, nil
}

// readEntry converts an unpatched entry. The record has no wheels if the lock has only their hashes.
func (p *Project) readEntry(ctx context.Context, entry lockfile.Package) (Record, error) {
	if entry.Version == nil {
		return Record{}, fmt.Errorf("%w: %s has no version for it; lock it as %s==VERSION", errNoWheel, p.LockPath(), entry.Name)
	}
	record := Record{Name: entry.Name, Version: entry.Version.String(), UpstreamEntry: p.lock.GetEntry(entry).Redact(), EntryFormat: p.lock.Format, LockedHashes: []string{}}
	if download.IsURL(entry.Index) && !strings.HasPrefix(entry.Index, "file:") {
		record.Indexes = []string{download.RedactLocation(entry.Index)}
	}
	hasUnnamedFiles := false
	for _, file := range entry.Files {
		sum := file.SHA256()
		if hasUnnamedFiles = hasUnnamedFiles || file.Name == "" && sum != nil; sum != nil {
			record.LockedHashes = append(record.LockedHashes, sum.String())
		}
		if !file.IsWheel() {
			continue
		}
		upstream := Upstream{Filename: file.Name, listed: download.NewListed(file.Hashes, file.Size)}
		if file.Path != "" {
			path := joinPath(filepath.Dir(p.LockPath()), file.Path)
			if upstream.Path = getRelativePath(filepath.Dir(p.path), path); sum == nil {
				actual, err := p.hashes.hashFile(ctx, path)
				if err != nil {
					return record, err
				}
				sum = &actual
			}
		} else if address, err := parseURL(file.URL); err != nil {
			return record, fmt.Errorf("%s: %w", file.Name, err)
		} else if sum == nil {
			return record, fmt.Errorf("%s has no SHA-256 for %s; lock it from an index that lists hashes", p.LockPath(), file.Name)
		} else {
			upstream.URL, upstream.lockedURL, upstream.listed = download.Redact(address), address, upstream.listed.Merge(download.ParseFragment(address))
		}
		upstream.SHA256 = *sum
		record.Wheels = append(record.Wheels, Wheel{Upstream: upstream})
	}
	slices.Sort(record.LockedHashes)
	record.LockedHashes = slices.Compact(record.LockedHashes)
	record.sortWheels()
	switch {
	case len(record.Wheels) > 0 || hasUnnamedFiles && p.lock.Format == lockfile.Requirements:
		return record, p.checkUnpatched(record)
	case p.lock.Format == lockfile.Requirements && !entry.IsDirect:
		return record, fmt.Errorf("%s has no --hash=sha256 for it; generate the lock with --generate-hashes", p.LockPath())
	}
	return record, fmt.Errorf("%w: %s has only an sdist or a source tree; build a wheel and lock that, or remove the package from %s", errNoWheel, p.LockPath(), p.path)
}

// checkUnpatched refuses to patch an output again, which would happen if rewheel.lock were lost.
func (p *Project) checkUnpatched(record Record) error {
	r, isListed := p.config.Packages[record.Name]
	r = p.config.Defaults.Merge(r)
	version := parseVersion(record.Version)
	hasLabel := func(label string) bool {
		labeled, err := version.Public().WithLocal(label)
		return label != "" && err == nil && strings.HasSuffix("."+version.Local(), "."+labeled.Local())
	}
	isPatched := hasLabel(r.LocalVersion)
	for _, wheel := range record.Wheels {
		selected, name, _ := p.selectRecipe(record.Name, wheel.Upstream.Filename) // planWheel reports both errors
		resolved, _ := selected.Resolve(nil)
		isPatched = isPatched || hasLabel(resolved.LocalVersion)
		isPatched = isPatched || name.Build != "" && name.Build == r.BuildTag ||
			wheel.Upstream.Path != "" && p.resolvePath(wheel.Upstream.Path) == p.getOutputPath(wheel.Upstream.Filename)
	}
	if isPatched && isListed {
		return fmt.Errorf("%s refers to a patched wheel or to output_dir, but %s does not record its upstream; restore that file from version control, or lock the upstream version again",
			p.LockPath(), p.StatePath())
	}
	return nil
}

func (r *Record) sortWheels() {
	slices.SortStableFunc(r.Wheels, func(a, b Wheel) int { return strings.Compare(a.Upstream.Filename, b.Upstream.Filename) })
	r.Wheels = slices.CompactFunc(r.Wheels, func(a, b Wheel) bool { return a.Upstream.SHA256 == b.Upstream.SHA256 })
}
