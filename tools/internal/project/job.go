package project

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
)

func (p *Project) newJob(ctx context.Context, name string, upstream Upstream, r recipe.Resolved, progress func(done, total int64)) (rewrite.Job, error) {
	path, err := p.fetchUpstream(ctx, name, upstream, progress)
	return rewrite.Job{Input: path, URL: upstream.URL, Recipe: r, Progress: progress, CheckCache: p.CheckCache}, err
}

// WheelJob is the job that Build runs for one locked wheel, with its input downloaded.
type WheelJob struct {
	rewrite.Job
	OutputPath string
}

// ResolveJob returns the job of one of a package's wheels: the one with the most patches, preferably for this machine.
// requirement is a name, optionally with a version specifier. The package need not be in rewheel.toml yet.
func (p *Project) ResolveJob(ctx context.Context, requirement string) (WheelJob, error) {
	name, wheels, versions, err := p.findWheels(ctx, requirement)
	if err != nil {
		return WheelJob{}, err
	} else if len(versions) > 1 {
		return WheelJob{}, fmt.Errorf("%s has the versions %s of %s; select one, as in %[3]s==%s", p.LockPath(), strings.Join(versions, ", "), name, versions[0])
	}
	countPatches := func(upstream Upstream) int {
		selected, _, _ := p.selectRecipe(name, upstream.Filename) // resolveWheel reports the error
		return len(selected.Patches)
	}
	return p.resolveWheel(ctx, name, slices.MaxFunc(wheels, func(a, b Upstream) int {
		return cmp.Or(countPatches(a)-countPatches(b), rankPlatform(a.Filename)-rankPlatform(b.Filename))
	}))
}

// ResolveJobs is ResolveJob for all of the package's locked wheels.
func (p *Project) ResolveJobs(ctx context.Context, requirement string) ([]WheelJob, error) {
	name, wheels, _, err := p.findWheels(ctx, requirement)
	if err != nil {
		return nil, err
	}
	return mapParallel(wheels, func(upstream Upstream) (WheelJob, error) { return p.resolveWheel(ctx, name, upstream) })
}

func (p *Project) findWheels(ctx context.Context, requirement string) (name string, wheels []Upstream, versions []string, err error) {
	parsed, err := pep508.Parse(requirement)
	if err != nil {
		return "", nil, nil, err
	}
	name = pep508.NormalizeName(parsed.Name)
	entryIndexes, err := p.findEntries(name)
	for _, entryIndex := range entryIndexes {
		record, err := p.findUpstream(ctx, p.lock.Packages[entryIndex], false)
		if err != nil {
			return "", nil, nil, fmt.Errorf("package %s: %w", name, err)
		}
		if parsed.Specifiers.Contains(parseVersion(record.Version)) {
			versions = append(versions, record.Version)
			for _, locked := range record.Wheels {
				wheels = append(wheels, locked.Upstream)
			}
		}
	}
	if err == nil && len(wheels) == 0 {
		err = fmt.Errorf("no upstream version in %s matches %s", p.LockPath(), requirement)
	}
	return name, wheels, slices.Compact(versions), err
}

func (p *Project) resolveWheel(ctx context.Context, name string, upstream Upstream) (WheelJob, error) {
	selected, upstreamName, err := p.selectRecipe(name, upstream.Filename)
	if err != nil {
		return WheelJob{}, err
	}
	resolved, err := p.resolveRecipe(selected, upstream)
	if err != nil {
		return WheelJob{}, err
	}
	outputName, err := edit.DeriveName(upstreamName, resolved.Identity)
	if err != nil {
		return WheelJob{}, err
	}
	job, err := p.newJob(ctx, name, upstream, resolved, nil)
	return WheelJob{job, p.getOutputPath(outputName.String())}, err
}

// rankPlatform is higher for a wheel whose platform is closer to this machine's.
func rankPlatform(filename string) (rank int) {
	platform := filename[strings.LastIndex(filename, "-")+1:]
	system := map[string]string{"linux": "manylinux", "darwin": "macosx", "windows": "win_"}[runtime.GOOS]
	if system != "" && strings.HasPrefix(platform, system) {
		rank += 2
	}
	architectures := map[string][]string{"amd64": {"x86_64", "amd64"}, "arm64": {"aarch64", "arm64"}}[runtime.GOARCH]
	if slices.ContainsFunc(architectures, func(architecture string) bool { return strings.Contains(platform, architecture) }) {
		rank++
	}
	return rank
}
