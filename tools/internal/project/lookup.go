package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/index/pin"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

func (p *Project) namesIndex() bool { return p.config.IndexURL != "" || p.lock.IndexURL != "" }

// listIndexes returns the upstream indexes without credentials: the project's or, for a requirements file, the installers'.
func (p *Project) listIndexes(name string) (indexes []string, err error) {
	var addresses []*url.URL
	if !p.namesIndex() && p.lock.Format == lockfile.Requirements && !p.lock.NoIndex {
		addresses, err = pin.FindIndexes(filepath.Dir(p.LockPath()), name)
	}
	for _, index := range append([]string{cmp.Or(p.config.IndexURL, p.lock.IndexURL)}, p.lock.ExtraIndexURLs...) {
		if address, err := parseURL(index); err == nil {
			addresses = append(addresses, address)
		} else if errors.Is(err, errVariableInPath) && p.config.IndexURL == "" {
			return nil, fmt.Errorf("%s: %w; index_url overrides this URL", p.LockPath(), err)
		}
	}
	for _, address := range addresses {
		indexes = append(indexes, download.Redact(address))
	}
	return indexes, err
}

// lookUpWheels finds the wheels that have the locked hashes, in the lock's --find-links directories and then in its indexes.
func (p *Project) lookUpWheels(ctx context.Context, record *Record) error {
	candidates, err := p.findLocalWheels(ctx, *record)
	if err != nil {
		return err
	}
	keepLocked := func() {
		for _, upstream := range candidates {
			if slices.Contains(record.LockedHashes, upstream.SHA256.String()) {
				record.Wheels = append(record.Wheels, Wheel{Upstream: upstream})
			}
		}
		record.sortWheels()
	}
	var problems []error
	for _, index := range record.Indexes {
		// PyPI is not asked about a package that a local directory provides.
		if keepLocked(); len(record.Wheels) == len(record.LockedHashes) || len(record.Wheels) > 0 && index == pin.PublicIndexURL && record.Wheels[0].Upstream.Path != "" {
			return nil
		}
		listing, err := p.readListing(ctx, index, record.Name)
		if err != nil && !errors.Is(err, download.ErrNotFound) {
			return err
		} else if err == nil {
			candidates, err = pinWheels(ctx, listing, record.Name, record.Version)
		}
		problems = append(problems, err)
	}
	if keepLocked(); len(record.Wheels) > 0 {
		return nil
	}
	return errors.Join(append(problems, fmt.Errorf("%w: none in %s has a hash that %s lists; if the lock has only an sdist, build a wheel and lock that; otherwise check index_url",
		errNoWheel, cmp.Or(strings.Join(record.Indexes, ", "), "its --find-links directories"), p.LockPath()))...)
}

func (p *Project) findLocalWheels(ctx context.Context, record Record) (wheels []Upstream, err error) {
	var directories []string
	for _, lock := range append([]includedLock{{p.LockPath(), p.lock}}, p.includes...) {
		for _, location := range lock.FindLinks {
			directories = append(directories, joinPath(filepath.Dir(lock.path), strings.TrimPrefix(location, "file://")))
		}
	}
	for _, directory := range directories {
		if getRelativePath(directory, p.resolvePath(p.config.OutputDir)) == "." {
			continue
		}
		entries, _ := os.ReadDir(directory) // a URL or a missing directory provides nothing
		for _, entry := range entries {
			if name, err := wheelname.Parse(entry.Name()); err == nil && pep508.SameName(name.Distribution, record.Name) {
				path := filepath.Join(directory, entry.Name())
				sum, err := p.hashes.hashFile(ctx, path)
				if err != nil {
					return nil, err
				}
				wheels = append(wheels, Upstream{Filename: entry.Name(), Path: getRelativePath(filepath.Dir(p.path), path), SHA256: sum})
			}
		}
	}
	return wheels, nil
}

func (p *Project) readListing(ctx context.Context, index, name string) (pin.Listing, error) {
	address, err := p.addCredentials(index, name)
	if err != nil {
		return pin.Listing{}, err
	}
	return pin.FromIndex(ctx, address, name)
}

func pinWheels(ctx context.Context, listing pin.Listing, name, version string) (wheels []Upstream, err error) {
	versions, err := pep440.ParseSpecifiers("==" + version)
	if err != nil {
		return nil, err
	}
	pinned, err := listing.Pin(ctx, pin.Request{Project: name, Versions: versions, DeferChecks: true}, nil)
	for _, wheel := range pinned.Wheels {
		// The specifier also matches the version with any local label.
		if parsed, _ := wheelname.Parse(wheel.Filename); pep440.Compare(parsed.Version, parseVersion(version)) == 0 {
			wheels = append(wheels, Upstream{Filename: wheel.Filename, URL: wheel.URL, SHA256: wheel.SHA256, listed: listing.FindListed(wheel.URL)})
		}
	}
	return wheels, err
}
