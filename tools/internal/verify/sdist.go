package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/sdist"
)

// IsSdist reports whether a path or file name is that of an sdist, and not of a wheel.
func IsSdist(path string) bool { return strings.HasSuffix(path, sdist.Suffix) }

// parseFilename parses a wheel's file name, or that of an sdist that rewheel wrote, which gets placeholder tags.
func parseFilename(filename string) (wheelname.Name, error) {
	if stem, isSdist := strings.CutSuffix(filename, sdist.Suffix); isSdist {
		filename = stem + "-py3-none-any.whl"
	}
	return wheelname.Parse(filename)
}

func verifySdist(ctx context.Context, r Request) ([]string, error) {
	archive, err := sdist.Open(ctx, r.Wheel, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(r.Wheel), err)
	}
	defer archive.Close()
	v := verifier{Request: r, sdist: archive, archive: archive.Upstream(), kind: "sdist", metadataName: sdist.MetadataFile}
	if v.metadata, v.name, err = archive.ReadMetadata(); err != nil {
		return nil, err
	}
	if _, err := archive.PlanLayout(); err != nil {
		return nil, fmt.Errorf("%s: %w", v.archive.Filename, err)
	}
	return v.runChecks(ctx, fmt.Sprintf("PKG-INFO is readable, and all %d members are safe to extract", len(archive.Names())))
}

// checkSdistMembers compares m with the sdist and, if it is given, with upstream.
func (v verifier) checkSdistMembers(ctx context.Context, m manifest.Manifest, sourceLabel string) (err error) {
	var fields falseFields
	fields.expect("output_wheel.filename", m.OutputWheel.Filename, v.name.Stem()+sdist.Suffix, "PKG-INFO")
	upstream := &sdist.Archive{} // without upstream, every member counts as added
	if v.Upstream != "" {
		if upstream, err = sdist.Open(ctx, v.Upstream, nil); err != nil {
			return fmt.Errorf("upstream: %w", err)
		}
		defer upstream.Close()
		if err := v.checkUpstreamArchive(&fields, m.UpstreamWheel, upstream.Upstream(), sourceLabel); err != nil {
			return fmt.Errorf("upstream: %w", err)
		}
		_, name, _ := upstream.ReadMetadata() // Open has parsed it
		fields.expect("upstream_wheel.name", m.UpstreamWheel.Name, pep508.NormalizeName(name.Distribution), "upstream")
		fields.expectVersion("upstream_version", m.UpstreamVersion, name.Version, "upstream")
	}
	actualChanges, err := v.sdist.ListChangesFrom(upstream)
	if err != nil {
		return err
	}
	unlisted := map[string]manifest.Change{}
	for _, change := range actualChanges {
		unlisted[cmp.Or(change.Output, change.Original)] = change
	}
	changes := changeVerifier{kind: v.kind, sourceLabel: sourceLabel}
	for _, listed := range m.ChangedMembers {
		name := cmp.Or(listed.Output, listed.Original)
		actual := unlisted[name]
		delete(unlisted, name)
		if !reflect.DeepEqual(listed.SHA256, actual.SHA256) || v.Upstream != "" && !reflect.DeepEqual(listed, actual) {
			changes.addProblem(name, "does not have the change that %s lists", sourceLabel)
		}
	}
	for name := range unlisted {
		if v.Upstream != "" {
			changes.addProblem(name, "differs from upstream's, but %s does not list it", sourceLabel)
		}
	}
	return errors.Join(changes.err(), fields.err())
}
