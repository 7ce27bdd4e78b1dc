package rewrite

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/dsse"
)

// PublishOptions say where Publish writes, and what.
type PublishOptions struct {
	Directory string
	Force     bool
	// Documents are written beside the archive.
	Documents []provenance.Document
	// Validate, if it is set, can refuse a result before it becomes visible.
	Validate func(Result) error
}

// Publish runs the job and writes the archive and its documents atomically.
func (j Job) Publish(ctx context.Context, options PublishOptions) (Result, error) {
	batch := atomicfile.Begin(ctx, options.Directory, atomicfile.Options{Force: options.Force, Inputs: append(j.Recipe.Paths(), j.Input)})
	defer batch.Discard()
	result, err := j.Run(ctx, batchDestination{batch})
	if err == nil && options.Validate != nil {
		err = options.Validate(result)
	}
	if err != nil {
		return result, err
	}
	for _, document := range options.selectDocuments(result) {
		text, err := document.Encode(result.Provenance)
		if err != nil {
			return result, err
		}
		if err := batch.Add(result.Manifest.OutputWheel.Filename+document.Suffix, text); err != nil {
			return result, err
		}
	}
	if result.Paths, err = batch.Commit(); err == nil && result.Provenance != nil {
		result.warnOfStaleSignature()
	}
	return result, err
}

// selectDocuments returns the requested documents, and those that exist already, which could otherwise describe an earlier archive.
func (o PublishOptions) selectDocuments(result Result) []provenance.Document {
	return slices.DeleteFunc(provenance.Documents(true), func(document provenance.Document) bool {
		if index := slices.IndexFunc(o.Documents, func(requested provenance.Document) bool { return requested.Suffix == document.Suffix }); index >= 0 {
			if !o.Documents[index].OnlyWithFixes || result.Provenance.HasFixes() {
				return false
			}
		}
		_, err := os.Stat(filepath.Join(o.Directory, result.Manifest.OutputWheel.Filename+document.Suffix))
		return err != nil || result.Provenance == nil
	})
}

// warnOfStaleSignature keeps the file, because a signature cannot be made again without its key. verify and index refuse it.
func (r *Result) warnOfStaleSignature() {
	path := r.Paths[0] + dsse.Suffix
	if envelope, err := userfile.ReadText(path, limits.Document); err == nil {
		if expected, err := provenance.Statement(r.Provenance); err != nil || !bytes.Equal(dsse.ReadPayload(envelope), expected) {
			r.Diagnostics = append(r.Diagnostics, path+" describes an earlier wheel of that name; remove it, or make it again")
		}
	}
}
