package project

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/wheel"
)

// BuildOptions control Build.
type BuildOptions struct {
	// Packages limits the build. It is empty for all.
	Packages []string
	// Force rebuilds every wheel, and accepts hashes that differ from rewheel.lock's.
	Force bool
	// Progress receives the number of bytes downloaded and checked, from any goroutine, with no total. It may be nil.
	Progress download.Progress
}

// BuildResult summarizes a build.
type BuildResult struct {
	// Paths are the wheels that were written.
	Paths          []string
	UnchangedCount int
	// NeedsLock reports whether the team's lock does not yet install these wheels.
	NeedsLock   bool
	Diagnostics []string
}

// Build patches the locked wheels whose outputs are missing or stale, and writes rewheel.lock. If any wheel fails, nothing changes.
func (p *Project) Build(ctx context.Context, options BuildOptions) (result BuildResult, err error) {
	names, err := p.selectNames(options.Packages)
	if err != nil {
		return result, err
	}
	targets, err := p.plan(ctx, names, false)
	if err != nil {
		return result, err
	}
	// Entries with different markers can share a wheel.
	var tasks []*task
	wheelsByName := map[string]*Wheel{}
	for _, t := range targets {
		for _, next := range t.tasks {
			if wheelsByName[next.wheel.Output.Filename] == nil {
				tasks, wheelsByName[next.wheel.Output.Filename] = append(tasks, next), next.wheel
			}
		}
	}

	files := p.newFileSet(ctx, p.resolvePath(p.config.OutputDir))
	defer files.Discard()
	var doneBytes atomic.Int64
	diagnostics, err := mapParallel(tasks, func(t *task) ([]string, error) {
		if t.isWritten = options.Force || !t.isCurrent || !p.hasFiles(ctx, t.wheel.Output.listFiles()); !t.isWritten {
			return nil, nil
		}
		t.isPinned = t.isPinned && !options.Force
		diagnostics, err := p.runTask(ctx, t, files, options.Progress.AddTo(&doneBytes))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.wheel.Upstream.Filename, err)
		}
		return diagnostics, nil
	})
	if err != nil {
		return result, err
	}

	records := listRecords(targets)
	for _, record := range records {
		for index, built := range record.Wheels {
			record.Wheels[index].Output = wheelsByName[built.Output.Filename].Output
		}
	}
	if len(options.Packages) > 0 {
		records = append(records, slices.DeleteFunc(slices.Clone(p.state.Packages), func(r Record) bool { return slices.Contains(names, r.Name) })...)
	}
	state := p.newState(records)
	result.Diagnostics = slices.Concat(append(diagnostics, findReusedNames(state))...)
	if err := p.commitState(ctx, files, state); err != nil {
		return result, err
	}
	files.Discard() // removing a backup can change an inode's change time

	leftoverDiagnostics, err := p.removeLeftovers(ctx, wheelsByName)
	if err != nil {
		return result, err
	}
	result.Diagnostics = append(result.Diagnostics, leftoverDiagnostics...)
	for _, t := range tasks {
		p.hashes.markBuilt(t.wheel.Output)
		if !t.isWritten {
			result.UnchangedCount++
			continue
		}
		result.Paths = append(result.Paths, p.getOutputPath(t.wheel.Output.Filename))
		for name, sum := range t.wheel.Output.listFiles() {
			p.hashes.addOutput(p.getOutputPath(name), sum)
		}
	}
	p.hashes.save(ctx, len(options.Packages) > 0)
	result.NeedsLock = len(state.Superseded) > 0 || slices.ContainsFunc(targets, func(t target) bool {
		return p.findInstalledRecord(p.lock.Packages[t.entryIndex]) == nil
	})
	return result, nil
}

// setDestination writes a job's wheel into a set.
type setDestination struct {
	files *atomicfile.Set
	path  string
}

func (setDestination) CheckName(string) error { return nil }

func (d setDestination) Create(string) (io.Writer, error) { return d.files.Create(d.path) }

// runTask adds a wheel and its documents to files, and sets the task's Output.
func (p *Project) runTask(ctx context.Context, t *task, files *atomicfile.Set, progress func(done, total int64)) (diagnostics []string, err error) {
	job, err := p.newJob(ctx, t.name, t.wheel.Upstream, t.recipe, progress)
	if err != nil {
		return nil, err
	}
	output := &t.wheel.Output
	path := p.getOutputPath(output.Filename)
	result, err := job.Run(ctx, setDestination{files, path})
	if err != nil {
		return nil, err
	}
	archive := result.Manifest.OutputWheel
	if t.isPinned && archive.SHA256 != output.SHA256 {
		return nil, &digest.MismatchError{Subject: archive.Filename, Expected: output.SHA256, Actual: archive.SHA256,
			Hint: p.StatePath() + " records another result for the same inputs; use the version of rewheel that wrote it, or pass `force` to accept the new hash"}
	}
	*output = Output{Filename: archive.Filename, SHA256: archive.SHA256, Size: archive.Size, Documents: map[string]digest.SHA256{}}
	for _, document := range provenance.Documents(false) {
		if document.OnlyWithFixes && !result.Provenance.HasFixes() {
			continue
		}
		text, err := document.Encode(result.Provenance)
		if err == nil {
			err = files.Add(path+document.Suffix, text)
		}
		if err != nil {
			return nil, err
		}
		output.Documents[document.Suffix] = digest.Of(text)
	}
	if err := output.setNewRequirements(ctx, job.Input, result.Metadata); err != nil {
		return nil, err
	}
	for _, diagnostic := range result.Diagnostics {
		diagnostics = append(diagnostics, t.wheel.Upstream.Filename+": "+diagnostic)
	}
	return diagnostics, nil
}

// setNewRequirements compares the output's metadata with that of the wheel at upstreamPath.
func (o *Output) setNewRequirements(ctx context.Context, upstreamPath string, metadata []byte) error {
	patched, err := headers.Parse(metadata)
	if err != nil || len(patched.Values("Requires-Dist"))+len(patched.Values("Requires-Python")) == 0 {
		return err
	}
	upstream, err := readHeaders(ctx, upstreamPath, "Requires-Dist", "Requires-Python")
	listNew := func(key string) []string {
		return slices.DeleteFunc(patched.Values(key), func(value string) bool { return slices.Contains(upstream, value) })
	}
	o.NewRequires, o.NewRequiresPython = listNew("Requires-Dist"), cmp.Or(listNew("Requires-Python")...)
	return err
}

// readHeaders returns the values of keys in a wheel's METADATA.
func readHeaders(ctx context.Context, wheelPath string, keys ...string) (values []string, err error) {
	err = wheel.With(ctx, wheelPath, wheel.Options{Lenient: true, TrustRecord: true}, func(w *wheel.Wheel) error {
		metadata, err := w.Headers("METADATA")
		if err != nil {
			return err
		}
		for _, key := range keys {
			values = append(values, metadata.Values(key)...)
		}
		return nil
	})
	return values, err
}

// findReusedNames warns of a version that the team has locked with other contents.
func findReusedNames(state State) (diagnostics []string) {
	for _, old := range state.Superseded {
		if slices.ContainsFunc(state.Packages, func(r Record) bool { return r.Name == old.Name && r.OutputVersion == old.OutputVersion }) {
			diagnostics = append(diagnostics, fmt.Sprintf("%s %s has new contents, but an environment that has this version will not reinstall it; if it is in use, change local_version", old.Name, old.OutputVersion))
		}
	}
	return diagnostics
}
