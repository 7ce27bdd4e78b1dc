package provenance

import (
	"bytes"
	"crypto/ed25519"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/dsse"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/testutil/errortest"
)

func newTestProvenance(name, version string, fixes ...any) *Provenance {
	filename := name + "-" + version + "-py3-none-any.whl"
	return &Provenance{SchemaVersion: schemaVersion,
		Name: name, Version: version, Recipe: map[string]any{"fixes": fixes},
		OutputWheel: manifest.Archive{Filename: filename, SHA256: digest.Of([]byte(filename))}}
}

func TestEveryDocumentDescribesOnlyItsArchive(t *testing.T) {
	p := newTestProvenance("demo", "1.0+p1", "CVE-2025-0001")
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	signature := Document{Suffix: dsse.Suffix, Encode: func(p *Provenance) ([]byte, error) {
		return dsse.Sign(key, statementType, errortest.MustValue(Statement(p)))
	}}
	for _, document := range append(Documents(true), signature) {
		text := errortest.MustValue(document.Encode(p))
		if !Describes(document.Suffix, text, p.OutputWheel.SHA256) {
			t.Errorf("%s does not describe its archive", document.Suffix)
		}
		if Describes(document.Suffix, text, p.UpstreamWheel.SHA256) || Describes(document.Suffix, []byte("{}"), p.OutputWheel.SHA256) {
			t.Errorf("%s describes another archive, or an empty object is accepted", document.Suffix)
		}
		if _, err := document.Encode(newTestProvenance("demo", "1.0")); err != nil {
			t.Errorf("%s without fixes: %v", document.Suffix, err)
		}
	}
}

func TestMergeFixes(t *testing.T) {
	provenances := []*Provenance{
		newTestProvenance("demo", "1.0+p1", "CVE-2025-0001"),
		newTestProvenance("demo", "1.0+p2", "GHSA-2222-3333-4444,CVE-2025-0001", "CVE-2025-0002"),
		newTestProvenance("other", "1.0+p1"),
	}
	vex, config, err := MergeFixes(provenances)
	if count := bytes.Count(vex, []byte(`"status": "fixed"`)); err != nil || count != 3 {
		t.Errorf("got %d statements and the error %v, expected 3", count, err)
	}
	for id, expected := range map[string]bool{"CVE-2025-0001": true, "GHSA-2222-3333-4444": true, "CVE-2025-0002": false} {
		if bytes.Contains(config, []byte("id = '"+id)) != expected {
			t.Errorf("expected ignored = %t for %s in:\n%s", expected, id, config)
		}
	}
	if vex, config, _ := MergeFixes(provenances[2:]); vex != nil || config != nil {
		t.Error("got documents without any fix")
	}
	slices.Reverse(provenances)
	if otherVEX, otherConfig, _ := MergeFixes(append(provenances, provenances[1])); !bytes.Equal(vex, otherVEX) || !bytes.Equal(config, otherConfig) {
		t.Error("the documents depend on the order or on a duplicate")
	}
}

func TestParseFixesMergesAliasesTransitively(t *testing.T) {
	actual := errortest.MustValue(parseFixes([]string{"A-1", "D-1", "B-1,C-1", "C-1, A-1"}))
	if expected := []fix{{"A-1", "B-1", "C-1"}, {"D-1"}}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestBundledLibrariesSurviveASecondRewrite(t *testing.T) {
	first := newTestProvenance("demo", "1.0+p1")
	first.Inputs = []manifest.Input{{Kind: manifest.InputBundledLibrary, Name: "libz.so.1"}}
	earlier := errortest.MustValue(ParseEarlierSBOM(errortest.MustValue(EmbeddedSBOM(first.Manifest, nil, nil))))
	bom := errortest.MustValue(decodeSBOM(errortest.MustValue(EmbeddedSBOM(newTestProvenance("demo", "1.0+p2").Manifest, nil, earlier))))
	var names []string
	for _, component := range *bom.Components {
		names = append(names, component.Name+"@"+component.Version)
	}
	if actual, expected := strings.Join(names, " "), "demo@1.0+p2 libz.so.1@"; actual != expected {
		t.Errorf("got the components %q, expected %q", actual, expected)
	}
}

func FuzzEarlierSBOM(f *testing.F) {
	p := newTestProvenance("demo", "1.0+p1", "CVE-2025-0001,GHSA-2222-3333-4444")
	f.Add(errortest.MustValue(EmbeddedSBOM(p.Manifest, nil, nil)))
	f.Fuzz(func(t *testing.T, text []byte) {
		earlier, err := ParseEarlierSBOM(text)
		if err != nil {
			return
		}
		m := p.Manifest
		m.Inputs = []manifest.Input{{Kind: InputUpstreamSBOM, Fixes: earlier.ListFixes()}}
		if output, err := EmbeddedSBOM(m, nil, earlier); err == nil {
			if _, err := ParseEarlierSBOM(output); err != nil {
				t.Errorf("the output does not parse: %v", err)
			}
		}
	})
}
