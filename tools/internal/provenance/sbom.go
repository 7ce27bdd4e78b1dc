package provenance

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// SBOM returns a CycloneDX document whose pedigree names the upstream wheel and the patches,
// back to the first wheel of a chain.
func SBOM(p *Provenance) ([]byte, error) {
	subject, err := newPatchedComponent(p)
	if err != nil {
		return nil, err
	}
	return encodeInventory(p, subject, listBundledLibraries(p))
}

func newBOM(subject *cdx.Component) cdx.BOM {
	return cdx.BOM{
		BOMFormat: cdx.BOMFormat, SpecVersion: cdx.SpecVersion1_6, Version: 1,
		Metadata: &cdx.Metadata{
			Component: subject,
			Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "rewheel"}}},
		},
	}
}

// encodeInventory returns an SBOM with components, vulnerabilities and a serial number.
func encodeInventory(p *Provenance, subject cdx.Component, libraries []cdx.Component) ([]byte, error) {
	fixes, err := parseFixes(p.listFixEntries())
	if err != nil {
		return nil, err
	}
	// osv-scanner does not read metadata.component, so the package is listed again.
	listed := subject
	listed.Pedigree, listed.PackageURL = nil, p.outputRelease().scannerPackageURL()
	subject.BOMRef, listed.BOMRef = subject.PackageURL, listed.PackageURL
	bom := newBOM(&subject)
	bom.Components = new(append([]cdx.Component{listed}, libraries...))

	var vulnerabilities []cdx.Vulnerability
	for _, ids := range fixes {
		var aliases []cdx.VulnerabilityReference
		for _, alias := range ids[1:] {
			aliases = append(aliases, cdx.VulnerabilityReference{ID: alias, Source: newVulnerabilitySource(alias)})
		}
		vulnerabilities = append(vulnerabilities, cdx.Vulnerability{
			ID: ids[0], Source: newVulnerabilitySource(ids[0]), References: referenceNonEmpty(aliases),
			Analysis: &cdx.VulnerabilityAnalysis{State: cdx.IASResolvedWithPedigree},
			Affects:  &[]cdx.Affects{{Ref: listed.BOMRef}, {Ref: subject.BOMRef}},
		})
	}
	bom.Vulnerabilities = referenceNonEmpty(vulnerabilities)
	if bom.SerialNumber, err = deriveURN(bom); err != nil {
		return nil, err
	}
	return MarshalCanonical(bom)
}

func decodeSBOM(text []byte) (bom cdx.BOM, err error) {
	if err = json.Unmarshal(text, &bom); err == nil && (bom.Metadata == nil || bom.Metadata.Component == nil) {
		err = errors.New("metadata.component is missing")
	}
	return bom, err
}

func newVulnerabilitySource(id string) *cdx.Source {
	database, _, _ := strings.Cut(id, "-")
	return &cdx.Source{Name: database}
}

func newHash(sum digest.SHA256) cdx.Hash {
	return cdx.Hash{Algorithm: cdx.HashAlgoSHA256, Value: sum.String()}
}

func newComponent(r release) cdx.Component {
	return cdx.Component{Type: cdx.ComponentTypeLibrary, Name: r.name, Version: r.version, PackageURL: r.packageURL(), Hashes: &[]cdx.Hash{newHash(r.SHA256)}}
}

// listBundledLibraries covers the whole lineage. Each hash is that of the file before it was bundled.
func listBundledLibraries(p *Provenance) []cdx.Component {
	if p == nil {
		return nil
	}
	libraries := listBundledLibraries(p.Parent)
	for _, input := range p.Inputs {
		if input.Kind == manifest.InputBundledLibrary {
			libraries = append(libraries, cdx.Component{Type: cdx.ComponentTypeLibrary, Name: path.Base(input.Name), Hashes: &[]cdx.Hash{newHash(input.SHA256)}})
		}
	}
	return libraries
}

func newPatchedComponent(p *Provenance) (component cdx.Component, err error) {
	ancestor := newComponent(p.upstreamRelease())
	if p.Parent != nil {
		if ancestor, err = newPatchedComponent(p.Parent); err != nil {
			return component, err
		}
	}
	if p.UpstreamURL != "" {
		ancestor.ExternalReferences = &[]cdx.ExternalReference{{Type: cdx.ERTypeDistribution, URL: p.UpstreamURL}}
	}
	patches, err := listPatches(p.Manifest)
	component = newComponent(p.outputRelease())
	component.Pedigree = &cdx.Pedigree{
		Ancestors: &[]cdx.Component{ancestor}, Commits: referenceNonEmpty(listCommits(p)), Patches: referenceNonEmpty(patches), Notes: describeEdits(p),
	}
	return component, err
}

func listCommits(p *Provenance) (commits []cdx.Commit) {
	ids := []string{p.FixCommit}
	for _, input := range p.Inputs {
		ids = append(ids, input.Commit)
	}
	isListed := map[string]bool{"": true}
	for _, id := range ids {
		if !isListed[id] {
			isListed[id], commits = true, append(commits, cdx.Commit{UID: id})
		}
	}
	return commits
}

// listPatches attributes the recipe's fixes to each patch that has none of its own or, if there is
// no such patch, to an entry without a diff.
func listPatches(m manifest.Manifest) (patches []cdx.Patch, err error) {
	addPatch := func(diff *cdx.Diff, entries []string) {
		fixes, parseErr := parseFixes(entries)
		var issues []cdx.Issue
		for _, ids := range fixes {
			issues = append(issues, cdx.Issue{Type: cdx.IssueTypeSecurity, ID: ids[0], Source: newVulnerabilitySource(ids[0])})
		}
		patches, err = append(patches, cdx.Patch{Type: cdx.PatchTypeUnofficial, Diff: diff, Resolves: referenceNonEmpty(issues)}), errors.Join(err, parseErr)
	}
	recipeFixes, isAttributed := listStrings(m.Recipe["fixes"]), false
	for _, input := range m.Inputs {
		if input.Kind != manifest.InputPatch {
			continue
		}
		entries := input.Fixes
		if len(entries) == 0 {
			entries, isAttributed = recipeFixes, true
		}
		patchURL := url.URL{Path: input.Name, Fragment: "sha256=" + input.SHA256.String()}
		addPatch(&cdx.Diff{URL: patchURL.String()}, entries)
	}
	if len(recipeFixes) > 0 && !isAttributed {
		addPatch(nil, recipeFixes)
	}
	return patches, err
}

// describeEdits returns notes on the edits that a CycloneDX pedigree has no field for.
func describeEdits(p *Provenance) string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Recipe)), func(key string) bool { return strings.HasPrefix(key, "expect_") || key == upstreamURLKey })
	var notes strings.Builder
	fmt.Fprintf(&notes, "Rewritten by rewheel with the recipe keys [%s].", strings.Join(keys, ", "))
	for _, input := range p.Inputs {
		if input.Kind == manifest.InputFile || input.Kind == manifest.InputSourceFile {
			fmt.Fprintf(&notes, "\n%s comes from a file with the SHA-256 %s.", input.Name, input.SHA256)
		}
	}
	return notes.String()
}

// referenceNonEmpty converts a list to cyclonedx-go's form, in which only a nil pointer is omitted.
func referenceNonEmpty[T any](list []T) *[]T {
	if len(list) == 0 {
		return nil
	}
	return &list
}

func dereference[T any](list *[]T) []T {
	if list == nil {
		return nil
	}
	return *list
}
