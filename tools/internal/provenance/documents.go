package provenance

import (
	"bytes"
	"encoding/json"
	"slices"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/dsse"
)

const (
	statementSuffix  = ".intoto.json"
	sbomSuffix       = ".cdx.json"
	vexSuffix        = ".openvex.json"
	osvScannerSuffix = ".osv-scanner.toml"
)

// Document is a kind of file that describes a patched archive.
type Document struct {
	// Name is its output group in Bazel, and Suffix follows the archive's file name.
	Name, Suffix string
	Encode       func(*Provenance) ([]byte, error)
	// OnlyWithFixes lets a command omit the document if no fix is declared. Encode works without one.
	OnlyWithFixes bool
}

// Documents returns the provenance file, the documents that declare fixes and, with attest, the
// in-toto statement and an unconditional SBOM.
func Documents(attest bool) []Document {
	documents := []Document{{Name: "provenance", Suffix: Suffix, Encode: (*Provenance).Bytes}}
	if attest {
		documents = append(documents, Document{Name: "statement", Suffix: statementSuffix, Encode: Statement})
	}
	return append(documents,
		Document{Name: "sbom", Suffix: sbomSuffix, Encode: SBOM, OnlyWithFixes: !attest},
		Document{Name: "vex", Suffix: vexSuffix, Encode: func(p *Provenance) ([]byte, error) { return encodeVEX(p) }, OnlyWithFixes: true},
		Document{Name: "osv_scanner", Suffix: osvScannerSuffix, Encode: func(p *Provenance) ([]byte, error) { return encodeOSVScannerConfig(p) }, OnlyWithFixes: true},
	)
}

// MergeFixes returns one OpenVEX document and one osv-scanner.toml for all the archives, whatever
// their order. Both are nil if no archive declares a fix.
func MergeFixes(provenances []*Provenance) (vex, osvScannerConfig []byte, err error) {
	if !slices.ContainsFunc(provenances, (*Provenance).HasFixes) {
		return nil, nil, nil
	}
	if vex, err = encodeVEX(provenances...); err != nil {
		return nil, nil, err
	}
	osvScannerConfig, err = encodeOSVScannerConfig(provenances...)
	return vex, osvScannerConfig, err
}

// Describes reports whether text, the contents of the document with that suffix, is about the
// archive with that hash. It also accepts dsse.Suffix, but verifies no signature.
func Describes(suffix string, text []byte, archive digest.SHA256) bool {
	switch suffix {
	case Suffix:
		var p Provenance
		return json.Unmarshal(text, &p) == nil && p.OutputWheel.SHA256 == archive
	case dsse.Suffix:
		return Describes(statementSuffix, dsse.ReadPayload(text), archive)
	case statementSuffix:
		return checkStatement(text, archive, nil) == nil
	case sbomSuffix:
		bom, err := decodeSBOM(text)
		return err == nil && slices.Contains(dereference(bom.Metadata.Component.Hashes), newHash(archive))
	case vexSuffix:
		var document vexDocument
		return json.Unmarshal(text, &document) == nil && document.describes(archive)
	case osvScannerSuffix:
		return bytes.Contains(text, []byte(formatHashNote(archive)))
	}
	return false
}
