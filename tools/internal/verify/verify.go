// Package verify checks the integrity of a wheel or an sdist, and optionally its provenance, its differences from
// upstream, its signature and its reproducibility.
package verify

import (
	"context"
	"errors"
	"fmt"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/sdist"
	"rules_rewheel/tools/internal/wheel"
)

// Request selects the checks to run. Only Wheel is required.
type Request struct {
	// Wheel may also be an sdist.
	Wheel      string
	Provenance *provenance.Provenance
	// Upstream is the path of the input wheel of Provenance or Rebuild.
	Upstream string
	// UpstreamSHA256, if it is set, pins Upstream.
	UpstreamSHA256 *digest.SHA256
	Key, Signature string
	Rebuild        *rewrite.Job
	Expect         Expectations
	Progress       func(done, total int64)
}

// Run returns a message for each check that passed, and stops at the first failure.
func Run(ctx context.Context, r Request) (passed []string, err error) {
	if IsSdist(r.Wheel) {
		return verifySdist(ctx, r)
	}
	err = wheel.With(ctx, r.Wheel, wheel.Options{Identify: true, Progress: r.Progress}, func(w *wheel.Wheel) error {
		passed, err = verifyWheel(ctx, r, w)
		return err
	})
	return passed, err
}

func verifyWheel(ctx context.Context, r Request, w *wheel.Wheel) (passed []string, err error) {
	if err := w.Validate(); err != nil {
		return nil, err
	}
	v := verifier{Request: r, wheel: w, kind: "wheel", name: w.Name(), metadataName: w.DistInfo() + "/METADATA"}
	if v.archive, err = w.Upstream(); err != nil {
		return nil, err
	}
	if v.metadata, err = w.Headers("METADATA"); err != nil {
		return nil, err
	}
	if passed, err = v.runChecks(ctx, fmt.Sprintf("structure, identity and all %d members agree with RECORD", len(w.Members()))); err != nil {
		return passed, err
	}
	return passed, w.ValidateArchive()
}

// runChecks appends to passed, the messages of the checks that depend on the format.
func (v verifier) runChecks(ctx context.Context, passed ...string) ([]string, error) {
	for _, check := range []struct {
		enabled bool
		run     func(context.Context) (string, error)
	}{
		{v.Provenance != nil, v.checkProvenance},
		{v.Key != "", v.checkSignature},
		{v.Rebuild != nil, v.checkRebuild},
		{v.Expect.count() > 0, v.checkExpectations},
	} {
		if !check.enabled {
			continue
		}
		message, err := check.run(ctx)
		if err != nil {
			return passed, err
		}
		passed = append(passed, message)
	}
	return passed, nil
}

type verifier struct {
	Request
	// kind is "wheel" or "sdist", and names the field that is set.
	kind         string
	wheel        *wheel.Wheel
	sdist        *sdist.Archive
	archive      manifest.Archive
	name         wheelname.Name
	metadata     *headers.File
	metadataName string
}

func (v verifier) checkProvenance(ctx context.Context) (string, error) {
	m := v.Provenance.Manifest
	if err := v.checkManifest(ctx, m, "the provenance"); err != nil {
		return "", err
	}
	var fields falseFields
	if v.sdist != nil && m.ELF != nil {
		return "", errors.New("the provenance lists ELF edits, which an sdist cannot have")
	}
	if err := errors.Join(fields.checkLineage(v.Provenance), fields.checkELF(m, v.wheel, false)); err != nil {
		return "", err
	}
	if err := fields.err(); err != nil {
		return "", err
	}
	if v.Upstream == "" {
		return "the provenance describes this " + v.kind, nil
	}
	return fmt.Sprintf("it differs from %s in exactly the %d members that the provenance lists", m.UpstreamWheel.Filename, len(m.ChangedMembers)), nil
}

func (v verifier) checkSignature(context.Context) (string, error) {
	message := "the signature covers this " + v.kind
	if v.Provenance != nil {
		message += " and its provenance"
	}
	return message, provenance.VerifySignature(v.Signature, v.Key, v.archive.SHA256, v.Provenance)
}

func (v verifier) checkRebuild(ctx context.Context) (string, error) {
	result, err := v.Rebuild.Run(ctx, rewrite.Discard{})
	if err != nil {
		return "", fmt.Errorf("rebuilding: %w", err)
	}
	if result.Manifest.OutputWheel.SHA256 != v.archive.SHA256 {
		return "", v.checkManifest(ctx, result.Manifest, "the rebuild")
	}
	var fields falseFields
	if v.Provenance != nil {
		fields.checkRebuild(v.Provenance, result.Provenance, v.Rebuild.Recipe.Origin)
	}
	return "a rebuild from the recipe has the same bytes", fields.err()
}

// checkManifest compares members before the archive hash, so that the error names any member that differs.
func (v verifier) checkManifest(ctx context.Context, m manifest.Manifest, sourceLabel string) error {
	name, err := parseFilename(m.OutputWheel.Filename)
	if err != nil {
		return fmt.Errorf("%s: %w", sourceLabel, err)
	}
	if actual, _ := parseFilename(v.archive.Filename); name.String() != actual.String() || IsSdist(m.OutputWheel.Filename) != (v.sdist != nil) {
		return fmt.Errorf("%s is for %s, version %s", sourceLabel, m.OutputWheel.Filename, m.Version)
	}
	checkMembers := v.checkWheelMembers
	if v.sdist != nil {
		checkMembers = v.checkSdistMembers
	}
	if err := checkMembers(ctx, m, sourceLabel); err != nil {
		return err
	}
	if m.OutputWheel.SHA256 != v.archive.SHA256 || m.OutputWheel.Size != v.archive.Size {
		return fmt.Errorf("the %s has the SHA-256 %s (%d bytes), but %s has %s (%d bytes)", v.kind, v.archive.SHA256, v.archive.Size, sourceLabel, m.OutputWheel.SHA256, m.OutputWheel.Size)
	}
	return nil
}

func (v verifier) checkWheelMembers(ctx context.Context, m manifest.Manifest, sourceLabel string) error {
	changes := changeVerifier{changes: m.ChangedMembers, kind: v.kind, sourceLabel: sourceLabel, output: v.wheel}
	changes.checkOutputs()
	if v.Upstream == "" {
		return changes.err()
	}
	// Upstream's RECORD may be wrong; the archive hash authenticates its contents.
	err := wheel.With(ctx, v.Upstream, wheel.Options{Lenient: true, Identify: true}, func(upstream *wheel.Wheel) error {
		compareErr := changes.checkUpstream(upstream)
		actual, err := upstream.Upstream()
		if err != nil {
			return errors.Join(compareErr, err)
		}
		var fields falseFields
		if err := v.checkUpstreamArchive(&fields, m.UpstreamWheel, actual, sourceLabel); err != nil {
			return err
		}
		err = fields.checkUpstream(m, upstream)
		return errors.Join(compareErr, err, fields.err(), upstream.ValidateArchive())
	})
	if err != nil {
		return fmt.Errorf("upstream: %w", err)
	}
	return changes.err()
}

// checkUpstreamArchive fails on a wrong hash, and adds a wrong size or file name to fields.
func (v verifier) checkUpstreamArchive(fields *falseFields, expected, actual manifest.Archive, sourceLabel string) error {
	if actual.SHA256 != expected.SHA256 {
		return &digest.MismatchError{Expected: expected.SHA256, Actual: actual.SHA256,
			Hint: fmt.Sprintf("%s starts from %s; pass that %s as `upstream`", sourceLabel, expected.Filename, v.kind)}
	} else if pin := v.UpstreamSHA256; pin != nil && *pin != actual.SHA256 {
		return &digest.MismatchError{Expected: *pin, Actual: actual.SHA256, Hint: "`sha256` or `upstream_hashes` pins another file"}
	}
	fields.expect("upstream_wheel.size", expected.Size, actual.Size, "upstream")
	fields.expect("upstream_wheel.filename", normalizeFilename(expected.Filename), normalizeFilename(actual.Filename), "upstream")
	return nil
}
