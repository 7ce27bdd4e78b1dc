package rewrite

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/native"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// wheelRewrite is the distribution for a wheel.
type wheelRewrite struct {
	Job
	wheel      *wheel.Wheel
	outputName wheelname.Name
}

func (j Job) wheelOptions() (wheel.Options, error) {
	r := j.Recipe
	pin, err := FindPin(r.Input, filepath.Base(j.Input))
	return wheel.Options{
		Pin:          pin,
		Scan:         j.Scan,
		RepairRecord: r.RepairRecord,
		TrustRecord:  r.TrustRecord && j.Scan == nil,
		AnyVersion:   r.Version != "",
		Stored:       r.Compression == recipe.Stored,
		Progress:     j.Progress,
	}, err
}

// ReadWheel opens the input for a caller that writes no wheel. Only the members that use reads are validated.
func (j Job) ReadWheel(ctx context.Context, use func(*wheel.Wheel) error) error {
	options, err := j.wheelOptions()
	if err != nil {
		return err
	}
	options.TrustRecord = !options.RepairRecord
	return wheel.With(ctx, j.Input, options, use)
}

func (j Job) openWheel(ctx context.Context, destination Destination, run func(distribution) error) error {
	if err := recipe.WheelKeys.Check(j.Recipe, "a wheel"); err != nil {
		return err
	}
	use := func(w *wheel.Wheel) error {
		name, err := edit.DeriveName(w.Name(), j.Recipe.Identity)
		if err != nil {
			return err
		}
		if err := destination.CheckName(name.String()); err != nil {
			return err
		}
		return run(wheelRewrite{j, w, name})
	}
	if j.Generate != nil {
		w, err := j.Generate(ctx)
		if err != nil {
			return err
		}
		defer w.Close()
		return use(w)
	}
	return j.withUpstream(ctx, true, use)
}

// WithWheel opens the input with the pin and the validation that the recipe asks for, and edits nothing.
func (j Job) WithWheel(ctx context.Context, use func(*wheel.Wheel) error) error {
	return j.withUpstream(ctx, false, use)
}

func (j Job) withUpstream(ctx context.Context, willWrite bool, use func(*wheel.Wheel) error) error {
	options, err := j.wheelOptions()
	switch {
	case err != nil:
		return err
	case j.Recipe.TrustRecord && j.Recipe.RepairRecord:
		return errors.New("trust_record and repair_record contradict each other: a repair must read every member")
	case options.TrustRecord && options.Pin == nil:
		return errors.New("trust_record needs a pinned input; set `sha256`")
	}
	if willWrite {
		options.Identify, options.WillWrite, options.Cache = true, true, j.CheckCache
	}
	return wheel.With(ctx, j.Input, options, use)
}

// edit follows the order in docs/concepts/recipes.md.
func (d wheelRewrite) edit(ctx context.Context, result *Result) (filename string, err error) {
	w, r, m := d.wheel, d.Recipe, &result.Manifest
	m.Name, m.Version, m.UpstreamVersion = pep508.NormalizeName(d.outputName.Distribution), d.outputName.Version.String(), w.Name().Version.String()
	result.UpstreamInstalledSize = sumMemberSizes(w)
	if err := d.EditFiles(w, edit.WheelTerms, m); err != nil {
		return "", err
	}
	if err := edit.ApplyMetadata(w, r.Metadata); err != nil {
		return "", err
	}
	var nativeInputs []manifest.Input
	if m.ELF, nativeInputs, err = native.Edit(ctx, w, r.ELF, r.IgnoreChecks...); err != nil {
		return "", err
	}
	m.Inputs = append(m.Inputs, nativeInputs...)

	expectAfter := map[string]digest.SHA256{}
	for member, sum := range r.ExpectAfter {
		expectAfter[w.RenamedPath(member, d.outputName)] = sum
	}
	if err := edit.ApplyIdentity(w, r.Identity); err != nil {
		return "", err
	}
	if err := edit.VerifyHashes(w, "expect_after", expectAfter); err != nil {
		return "", err
	}
	return d.outputName.String(), d.embedSBOM(m)
}

func (d wheelRewrite) write(ctx context.Context, output io.Writer, result *Result) error {
	w, m := d.wheel, &result.Manifest
	written, err := w.Write(output)
	if err != nil {
		return err
	}
	m.OutputWheel, m.ChangedMembers, m.RecordRepairs = written.Archive, written.Changes, written.Repairs
	result.InstalledSize = sumMemberSizes(w)
	m.RecordTrusted = d.Recipe.TrustRecord && d.Scan == nil
	var upstream wheelname.Name
	if d.Generate == nil {
		if m.UpstreamWheel, err = w.Upstream(); err != nil {
			return err
		}
		upstream, _ = wheelname.Parse(m.UpstreamWheel.Filename) // opening the wheel has parsed it
	}
	if result.Metadata, err = w.Read(w.DistInfo() + "/METADATA"); err != nil {
		return err
	}
	// The checks follow the write, when validation has cached each member's first bytes.
	return check.ValidateWheel(ctx, w, upstream, d.Recipe)
}

func sumMemberSizes(w *wheel.Wheel) (totalBytes int64) {
	for _, member := range w.Members() {
		totalBytes += member.Size()
	}
	return totalBytes
}
