// Package rewrite is the one pipeline that applies a recipe to a wheel or an sdist:
// open, edit, write, check, describe, publish.
package rewrite

import (
	"context"
	"errors"
	"io"

	"rules_rewheel/tools/internal/base/usercache"
	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/checkout"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// Job is one rewrite.
type Job struct {
	// Input is the upstream file, and URL where it came from, if that is known.
	Input, URL string
	Recipe     recipe.Resolved
	Checkout   checkout.Location
	// Parent is the input's provenance, if it was rewritten before.
	Parent   *provenance.Provenance
	Progress func(done, total int64)

	// Scan replaces the validation of a wheel's members.
	Scan *wheel.ScanResult
	// CheckCache, if it is set, lets Run skip validating a wheel that an earlier job validated.
	CheckCache *usercache.Store
	// Generate makes a wheel that has no upstream file, in place of Input.
	Generate func(context.Context) (*wheel.Wheel, error)
	// Sdist is set if Input is a source distribution.
	Sdist *SdistOptions

	// adjacentParent is set by LoadAdjacentParent.
	adjacentParent *provenance.Provenance
}

// Result is everything that a job produces besides the archive's bytes.
type Result struct {
	Manifest manifest.Manifest
	// Provenance is nil for a generated wheel.
	Provenance *provenance.Provenance
	// Metadata is the output's METADATA or PKG-INFO.
	Metadata []byte
	// UpstreamInstalledSize and InstalledSize are the total bytes of a wheel's members, before and after.
	UpstreamInstalledSize, InstalledSize int64
	// Diagnostics are the warnings of all stages. Every interface prints them.
	Diagnostics []string
	// Paths are the files that Publish wrote, the archive first.
	Paths []string
}

// distribution is an open wheel or sdist. Its methods are the stages that depend on the format.
type distribution interface {
	// edit makes all changes and returns the output's file name.
	edit(context.Context, *Result) (filename string, err error)
	// write also completes the manifest and checks the result.
	write(context.Context, io.Writer, *Result) error
}

// Run writes the patched archive to destination. If it fails, what was written must be discarded.
func (j Job) Run(ctx context.Context, destination Destination) (Result, error) {
	if err := errors.Join(j.Recipe.Compression.Check(), check.ValidateNames(j.Recipe.IgnoreChecks), provenance.CheckKeys(j.Recipe.Origin)); err != nil {
		return Result{}, err
	}
	result := Result{Manifest: manifest.Manifest{Recipe: j.Recipe.Describe()}}
	open := j.openWheel
	if j.Sdist != nil {
		open = j.openSdist
	}
	err := open(ctx, destination, func(d distribution) error {
		filename, err := d.edit(ctx, &result)
		if err != nil {
			return err
		}
		output, err := destination.Create(filename)
		if err != nil {
			return err
		}
		if err := d.write(ctx, output, &result); err != nil {
			return err
		}
		return j.Recipe.CheckOutput(filename, result.Manifest.OutputWheel.SHA256)
	})
	if err != nil || j.Generate != nil {
		return result, err
	}
	result.Provenance, err = j.Describe(result.Manifest)
	return result, err
}

// Describe is the provenance stage. Bazel also runs it alone, on a saved manifest.
func (j Job) Describe(m manifest.Manifest) (*provenance.Provenance, error) {
	return provenance.New(m, j.Recipe.Origin, j.URL, j.findParent(m.UpstreamWheel))
}
