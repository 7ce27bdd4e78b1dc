package provenance

import (
	"crypto/sha256"
	"strings"
	"uuid"

	"github.com/package-url/packageurl-go"

	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

// release is an archive with the normalized name and version of its contents.
type release struct {
	manifest.Archive
	name, version string
}

func (p *Provenance) outputRelease() release { return release{p.OutputWheel, p.Name, p.Version} }

func (p *Provenance) upstreamRelease() release {
	name := p.UpstreamWheel.Name
	if wheelName, err := wheelname.Parse(p.UpstreamWheel.Filename); err == nil {
		name = pep508.NormalizeName(wheelName.Distribution)
	}
	return release{p.UpstreamWheel, name, p.UpstreamVersion}
}

func (r release) packageURL() string {
	file := packageurl.Qualifiers{{Key: "file_name", Value: r.Filename}}
	return packageurl.NewPackageURL(packageurl.TypePyPi, "", r.name, r.version, file, "").ToString()
}

// scannerPackageURL has no qualifier, because a scanner matches it with an installed package's.
func (r release) scannerPackageURL() string {
	return packageurl.NewPackageURL(packageurl.TypePyPi, "", r.name, r.version, nil, "").ToString()
}

// deriveURN returns a version 8 UUID (RFC 9562) made from the document's SHA-256.
func deriveURN(document any) (string, error) {
	text, err := MarshalCanonical(document)
	sum := sha256.Sum256(text)
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return "urn:uuid:" + uuid.UUID(sum[:16]).String(), err
}

// gitURI formats remote as an SPDX/SLSA download location, or returns "" if it is not a URL.
func gitURI(remote string) string {
	if !strings.Contains(remote, "://") {
		return ""
	}
	return "git+" + remote
}
