package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/index/pin"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/wheel"
)

// Report compares a locked package with its newest release.
type Report struct {
	Name   string `json:"name"`
	Locked string `json:"locked"`
	// Latest is the newest release that has a wheel and is not yanked. It is a pre-release only if Locked is one.
	Latest     string `json:"latest"`
	IsOutdated bool   `json:"outdated"`
	// Patches has the status of each patch on Latest.
	Patches []patch.Status `json:"patches"`
	// RecipeError is a failure of the recipe's other keys on Latest.
	RecipeError string `json:"recipe_error,omitempty"`
}

// NeedsChange reports whether the recipe fails on Latest.
func (r Report) NeedsChange() bool {
	return r.RecipeError != "" || slices.ContainsFunc(r.Patches, func(s patch.Status) bool { return s.State != patch.Applies })
}

// CheckOutdated tries each package's recipe on its newest release. On error, it still returns the reports of the other packages.
func (p *Project) CheckOutdated(ctx context.Context, packages []string) ([]Report, error) {
	names, err := p.selectNames(packages)
	if err != nil {
		return nil, err
	}
	reports, err := mapParallel(names, func(name string) (reports []Report, err error) {
		entryIndexes, err := p.findEntries(name)
		for _, entryIndex := range entryIndexes {
			report, err := p.checkEntry(ctx, p.lock.Packages[entryIndex])
			if err != nil {
				return reports, fmt.Errorf("package %s: %w", name, err)
			}
			reports = append(reports, report)
		}
		return reports, err
	})
	return append([]Report{}, slices.Concat(reports...)...), err
}

func (p *Project) checkEntry(ctx context.Context, entry lockfile.Package) (Report, error) {
	record, err := p.findUpstream(ctx, entry, false)
	if err != nil {
		return Report{}, err
	}
	latest, wheels, err := p.findLatest(ctx, record)
	if err != nil {
		return Report{}, err
	}
	report := Report{Name: record.Name, Locked: record.Version, Latest: latest.String(), IsOutdated: latest.String() != record.Version, Patches: []patch.Status{}}
	// One wheel stands for all that get the same recipe.
	slices.SortStableFunc(wheels, func(a, b Upstream) int { return rankPlatform(b.Filename) - rankPlatform(a.Filename) })
	tried := map[string]bool{}
	for _, upstream := range wheels {
		selected, _, err := p.selectRecipe(record.Name, upstream.Filename)
		if err != nil {
			return report, err
		}
		if key := fmt.Sprint(selected.Table()); !tried[key] {
			tried[key] = true
			if err := p.tryRecipe(ctx, selected, upstream, &report); err != nil {
				return report, err
			}
		}
	}
	return report, context.Cause(ctx)
}

// findLatest returns the newest version and its wheels, which are the locked ones if there is no newer release.
func (p *Project) findLatest(ctx context.Context, record Record) (latest pep440.Version, wheels []Upstream, err error) {
	indexes := record.Indexes
	if len(indexes) == 0 {
		if indexes, err = p.listIndexes(record.Name); err != nil {
			return latest, nil, err
		}
	}
	if len(indexes) == 0 && strings.HasPrefix(record.Wheels[0].Upstream.URL, "https://files.pythonhosted.org/") {
		indexes = []string{pin.PublicIndexURL}
	} else if len(indexes) == 0 {
		return latest, nil, fmt.Errorf("%s does not name its index; set index_url in %s", p.LockPath(), p.path)
	}
	latest = parseVersion(record.Version)
	for _, built := range record.Wheels {
		wheels = append(wheels, built.Upstream)
	}
	var notFound []error
	for _, indexURL := range indexes {
		// A uv.lock names a find-links page as its registry.
		listing, err := p.readListing(ctx, strings.TrimSuffix(indexURL, "/"+record.Name+"/"), record.Name)
		if errors.Is(err, download.ErrNotFound) {
			notFound = append(notFound, err)
			continue
		} else if err != nil {
			return latest, nil, err
		}
		if newest := listing.FindNewest(record.Name, latest); newest != latest {
			if wheels, err = pinWheels(ctx, listing, record.Name, newest.String()); err != nil {
				return latest, nil, err
			}
			latest = newest
		} else {
			for index, upstream := range wheels {
				wheels[index].listed = upstream.listed.Merge(listing.FindListed(upstream.URL))
			}
		}
	}
	if len(notFound) == len(indexes) {
		return latest, nil, errors.Join(notFound...)
	}
	return latest, wheels, nil
}

// tryRecipe adds the outcome on one wheel to report. It fails only if the wheel cannot be downloaded.
func (p *Project) tryRecipe(ctx context.Context, selected recipe.Recipe, upstream Upstream, report *Report) error {
	// These hashes describe the locked release.
	selected.SHA256, selected.UpstreamHashes, selected.ExpectOutput, selected.ExpectBefore, selected.ExpectAfter = nil, nil, nil, nil, nil
	resolved, err := p.resolveRecipe(selected, upstream)
	if err != nil {
		return err
	}
	job, err := p.newJob(ctx, report.Name, upstream, resolved, nil)
	if err != nil {
		return err
	}
	var statuses []patch.Status
	err = job.ReadWheel(ctx, func(w *wheel.Wheel) error { return job.EditFiles(w, edit.WheelTerms, &manifest.Manifest{}) })
	if series, failed := errors.AsType[*patch.SeriesError](err); failed {
		statuses, err = series.Statuses, nil
	} else if err == nil {
		statuses = slices.Repeat([]patch.Status{{State: patch.Applies}}, len(selected.Patches))
		_, err = job.Run(ctx, rewrite.Discard{})
	}
	if err != nil {
		report.RecipeError = cmp.Or(report.RecipeError, strings.ReplaceAll(err.Error(), job.Input, upstream.Filename))
	}
	for index, status := range statuses {
		status.Name = string(selected.Patches[index].File)
		if earlier := slices.IndexFunc(report.Patches, func(s patch.Status) bool { return s.Name == status.Name }); earlier < 0 {
			report.Patches = append(report.Patches, status)
		} else if other := &report.Patches[earlier]; other.State != status.State {
			// The patch can be neither kept nor removed.
			other.State, other.Detail = patch.Conflicts, "the result differs between wheels: "+cmp.Or(status.Detail, other.Detail)
		}
	}
	return nil
}
