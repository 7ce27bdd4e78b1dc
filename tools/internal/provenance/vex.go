package provenance

import (
	"cmp"
	"slices"

	"rules_rewheel/tools/internal/base/digest"
)

// vexTimestamp is the earliest ZIP time. OpenVEX requires a timestamp, and no input has one; with
// this value, any dated statement about the same product takes precedence.
const vexTimestamp = "1980-01-01T00:00:00Z"

type vexDocument struct {
	Context    string         `json:"@context"`
	ID         string         `json:"@id"`
	Author     string         `json:"author"`
	Timestamp  string         `json:"timestamp"`
	Version    int            `json:"version"`
	Statements []vexStatement `json:"statements"`
}

type vexStatement struct {
	Vulnerability vexVulnerability `json:"vulnerability"`
	Products      []vexProduct     `json:"products"`
	Status        string           `json:"status"`
}

type vexVulnerability struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
}

type vexProduct struct {
	ID     string            `json:"@id"`
	Hashes map[string]string `json:"hashes"`
}

// encodeVEX returns an OpenVEX document with one statement for each archive and fix.
func encodeVEX(provenances ...*Provenance) ([]byte, error) {
	document := vexDocument{Context: "https://openvex.dev/ns/v0.2.0", Author: "rewheel", Timestamp: vexTimestamp, Version: 1, Statements: []vexStatement{}}
	var hashes []digest.SHA256
	for _, p := range sortByOutput(provenances) {
		fixes, err := parseFixes(p.listFixEntries())
		if err != nil {
			return nil, err
		}
		product := vexProduct{p.outputRelease().scannerPackageURL(), map[string]string{"sha-256": p.OutputWheel.SHA256.String()}}
		for _, ids := range fixes {
			document.Statements = append(document.Statements, vexStatement{vexVulnerability{ids[0], ids[1:]}, []vexProduct{product}, "fixed"})
		}
		hashes = append(hashes, p.OutputWheel.SHA256)
	}
	var err error
	if document.ID, err = deriveURN([]any{hashes, document}); err != nil {
		return nil, err
	}
	return MarshalCanonical(document)
}

// describes is also true for a document without statements, which claims nothing.
func (d vexDocument) describes(archive digest.SHA256) bool {
	isOtherProduct := func(product vexProduct) bool { return product.Hashes["sha-256"] != archive.String() }
	return d.Context != "" && !slices.ContainsFunc(d.Statements, func(s vexStatement) bool { return slices.ContainsFunc(s.Products, isOtherProduct) })
}

// sortByOutput returns a sorted copy without duplicates.
func sortByOutput(provenances []*Provenance) []*Provenance {
	compare := func(a, b *Provenance) int {
		return cmp.Or(cmp.Compare(a.OutputWheel.Filename, b.OutputWheel.Filename), cmp.Compare(a.OutputWheel.SHA256.String(), b.OutputWheel.SHA256.String()))
	}
	return slices.CompactFunc(slices.SortedStableFunc(slices.Values(provenances), compare), func(a, b *Provenance) bool { return compare(a, b) == 0 })
}
