// Package recipe defines, once, what a user can ask for. A field's toml tag is its TOML key and
// its Starlark attribute, its flag tag is its flag, and its help tag documents all three.
package recipe

import (
	"rules_rewheel/tools/internal/base/digest"
)

// Path names a file on disk. In a TOML recipe it is relative to that recipe.
type Path string

// Recipe is everything that decides the output, besides the upstream wheel.
type Recipe struct {
	Input
	Files
	Identity
	Metadata
	ELF
	Profile
	Conditions
	Checks
	Security
	Output
	Origin
	Sdist
}

// Resolved is a Recipe whose variables are substituted. Only a resolved recipe can be applied.
type Resolved Recipe

// Input says which upstream wheels are accepted, and how they are checked.
type Input struct {
	SHA256         *digest.SHA256           `toml:"sha256" flag:"sha256" value:"HEX" help:"SHA-256 that the upstream wheel must have"`
	UpstreamHashes map[string]digest.SHA256 `toml:"upstream_hashes" flag:"upstream-hash" value:"FILENAME=SHA256" help:"accepted upstream wheels and their hashes, for a recipe that serves several platforms"`
	RepairRecord   bool                     `toml:"repair_record" flag:"repair-record" help:"accept a wrong upstream RECORD, and list each repair in the provenance"`
	TrustRecord    bool                     `toml:"trust_record" flag:"trust-record" help:"do not check unchanged members against RECORD; requires a pinned input"`
}

// Output says how the wheel is written.
type Output struct {
	Compression  Compression    `toml:"compression" flag:"compression" value:"keep|stored" help:"keep upstream's compressed bytes (default), or store every member uncompressed"`
	EmbedSBOM    bool           `toml:"embed_sbom" flag:"embed-sbom" help:"put a CycloneDX SBOM into the wheel (PEP 770)"`
	ExpectOutput *digest.SHA256 `toml:"expect_output" flag:"expect-output" value:"SHA256" help:"SHA-256 that the output wheel must have"`
}

// CheckOutput compares the output's hash with ExpectOutput.
func (o Output) CheckOutput(filename string, actual digest.SHA256) error {
	if o.ExpectOutput == nil || *o.ExpectOutput == actual {
		return nil
	}
	return &digest.MismatchError{Subject: "expect_output: " + filename, Expected: *o.ExpectOutput, Actual: actual, Hint: "review what changed, then update the recipe"}
}
