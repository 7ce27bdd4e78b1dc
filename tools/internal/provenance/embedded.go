package provenance

import (
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"rules_rewheel/tools/internal/provenance/manifest"
)

// EmbeddedSBOMPath is the location of EmbeddedSBOM's result in the .dist-info directory.
const EmbeddedSBOMPath = "sboms/rewheel.cdx.json"

// InputUpstreamSBOM is the kind of input that carries the fixes in an upstream wheel's embedded SBOM.
const InputUpstreamSBOM = "upstream_sbom"

// EarlierSBOM is the SBOM that an earlier rewrite embedded in the upstream wheel.
type EarlierSBOM struct{ bom cdx.BOM }

// ParseEarlierSBOM parses the output of EmbeddedSBOM.
func ParseEarlierSBOM(text []byte) (*EarlierSBOM, error) {
	bom, err := decodeSBOM(text)
	return &EarlierSBOM{bom}, err
}

// ListFixes returns the resolved vulnerabilities as `fixes` entries.
func (e *EarlierSBOM) ListFixes() (entries []string) {
	for _, vulnerability := range dereference(e.bom.Vulnerabilities) {
		if vulnerability.Analysis == nil || vulnerability.Analysis.State != cdx.IASResolvedWithPedigree {
			continue
		}
		ids := []string{vulnerability.ID}
		for _, alias := range dereference(vulnerability.References) {
			ids = append(ids, alias.ID)
		}
		entries = append(entries, strings.Join(ids, ","))
	}
	return entries
}

// EmbeddedSBOM returns the SBOM stored inside the wheel. It cannot contain that wheel's hash, and it
// omits the origin URL and commits, so that using another mirror never changes the wheel's bytes.
// The lineage comes from earlier or, if that is nil, from parent, which may be nil too.
func EmbeddedSBOM(m manifest.Manifest, parent *Provenance, earlier *EarlierSBOM) ([]byte, error) {
	if earlier != nil {
		parent = nil
	}
	p := withoutOrigin(&Provenance{Manifest: m, Parent: parent})
	subject, err := newPatchedComponent(p)
	if err != nil {
		return nil, err
	}
	subject.Hashes = nil
	libraries := listBundledLibraries(p)
	if earlier != nil {
		ancestor := &(*subject.Pedigree.Ancestors)[0]
		ancestor.Pedigree = earlier.bom.Metadata.Component.Pedigree
		isPackage := func(component cdx.Component) bool { return component.PackageURL != "" }
		libraries = append(slices.DeleteFunc(slices.Clone(dereference(earlier.bom.Components)), isPackage), libraries...)
	}
	// Output hashes of recipes without `fixes` and `bundle` depend on this short form.
	if !p.HasFixes() && len(libraries) == 0 {
		return MarshalCanonical(newBOM(&subject))
	}
	return encodeInventory(p, subject, libraries)
}

func withoutOrigin(p *Provenance) *Provenance {
	if p == nil {
		return nil
	}
	stripped := &Provenance{Manifest: p.Manifest, Parent: withoutOrigin(p.Parent)}
	stripped.Inputs = slices.Clone(p.Inputs)
	for i := range stripped.Inputs {
		stripped.Inputs[i].Commit = ""
	}
	return stripped
}
