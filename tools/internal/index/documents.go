package index

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance"
)

// readDocument returns nil if the document is about another wheel.
func readDocument(path, suffix string, e entry) ([]byte, error) {
	text, err := userfile.ReadText(path, limits.Document)
	if err != nil || !provenance.Describes(suffix, text, e.sha256) {
		return nil, err
	}
	return text, nil
}

// stageSidecars stages the sidecar files that the index lacks, and marks its documents of another wheel as obsolete.
func (u *update) stageSidecars(ctx context.Context, in *input, e entry) error {
	isObsolete := map[string]bool{}
	for _, suffix := range provenance.ListSuffixes() {
		if path, isGiven := in.sidecars[suffix]; isGiven {
			if text, err := readDocument(path, suffix, e); err != nil {
				return err
			} else if text == nil {
				return fmt.Errorf("%s does not describe %s, whose SHA-256 is %s; remove the document, or generate it again", path, in.path, e.sha256)
			}
		}
		if path := u.findPublished(e.path() + suffix); path != "" {
			if text, err := readDocument(path, suffix, e); err != nil {
				return err
			} else if isObsolete[suffix] = text == nil; text == nil {
				u.mutex.Lock()
				u.obsolete = append(u.obsolete, e.path()+suffix)
				u.mutex.Unlock()
			}
		}
	}
	for _, suffix := range slices.Sorted(maps.Keys(in.sidecars)) {
		path, published := in.sidecars[suffix], u.findPublished(e.path()+suffix)
		if published == "" || isObsolete[suffix] {
			if err := u.stageCopy(e.path()+suffix, path); err != nil {
				return err
			}
		} else if isEqual, err := haveEqualContents(ctx, path, published); err != nil {
			return err
		} else if !isEqual {
			return fmt.Errorf("%s is already published with other contents; to replace it, first remove %s", path, published)
		}
	}
	return nil
}

// addMergedFixes adds the OpenVEX document and the osv-scanner.toml of all wheels to pages, if any declares a fix.
func (u *update) addMergedFixes(ctx context.Context, entries []entry, pages map[string]string) error {
	isStaged := map[string]bool{}
	for _, name := range u.staged {
		isStaged[name] = true
	}
	provenances, err := mapParallel(ctx, entries, func(e entry) (*provenance.Provenance, error) {
		name := e.path() + provenance.Suffix
		if isStaged[name] {
			return loadProvenance(filepath.Join(u.staging, name), e)
		}
		return loadProvenance(u.findPublished(name), e)
	})
	if err != nil {
		return err
	}
	vex, osvScannerConfig, err := provenance.MergeFixes(provenances)
	if vex != nil {
		pages["openvex.json"], pages["osv-scanner.toml"] = string(vex), string(osvScannerConfig)
	}
	return err
}

// loadProvenance gives a wheel without a provenance file an empty one, so that it counts as not fixed.
func loadProvenance(path string, e entry) (*provenance.Provenance, error) {
	p := &provenance.Provenance{}
	p.Version, p.OutputWheel.Filename, p.OutputWheel.SHA256 = e.name.Version.String(), e.filename, e.sha256
	if path != "" {
		text, err := readDocument(path, provenance.Suffix, e)
		if text != nil {
			err = json.Unmarshal(text, p)
		}
		if err != nil {
			return nil, err
		}
	}
	p.Name = e.projectName() // MergeFixes groups by name
	return p, nil
}

func haveEqualContents(ctx context.Context, first, second string) (bool, error) {
	firstSum, err := userfile.ComputeSHA256(ctx, first)
	if err != nil {
		return false, err
	}
	secondSum, err := userfile.ComputeSHA256(ctx, second)
	return firstSum == secondSum, err
}
