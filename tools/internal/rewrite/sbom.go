package rewrite

import (
	"fmt"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// embedSBOM also replaces the SBOM of an earlier rewrite, which would now be false, and keeps its lineage.
func (d wheelRewrite) embedSBOM(m *manifest.Manifest) (err error) {
	member := d.wheel.DistInfo() + "/" + provenance.EmbeddedSBOMPath
	var earlier *provenance.EarlierSBOM
	if d.wheel.Has(member) {
		text, err := d.wheel.Read(member)
		if err != nil {
			return err
		}
		if earlier, err = provenance.ParseEarlierSBOM(text); err != nil {
			return fmt.Errorf("the upstream wheel's %s is not a CycloneDX SBOM: %w; to discard it, name it in `remove`", provenance.EmbeddedSBOMPath, err)
		}
		if fixes := earlier.ListFixes(); len(fixes) > 0 {
			m.Inputs = append(m.Inputs, manifest.Input{Kind: provenance.InputUpstreamSBOM, Name: provenance.EmbeddedSBOMPath, SHA256: digest.Of(text), Fixes: fixes})
		}
	} else if !d.Recipe.EmbedSBOM {
		return nil
	}
	described := *m
	if described.UpstreamWheel, err = d.wheel.Upstream(); err != nil {
		return err
	}
	if earlier == nil && d.findParent(described.UpstreamWheel) != d.Parent {
		// The wheel's bytes must not depend on a file that the user did not name.
		return fmt.Errorf("the input was patched before, and `embed_sbom` would omit those patches; pass `upstream_provenance` %s", d.Input+provenance.Suffix)
	}
	described.OutputWheel.Filename = d.outputName.String()
	text, err := provenance.EmbeddedSBOM(described, d.Parent, earlier)
	if err != nil {
		return err
	}
	return d.wheel.Put(member, text)
}
