// Package manifest defines the summary of a rewrite, from which provenance is derived.
package manifest

import "rules_rewheel/tools/internal/base/digest"

// Manifest records a rewrite's inputs, output and changes. It contains no timestamp, host name or absolute path.
// Add no top-level key: stored files may use its name in provenance_keys.
type Manifest struct {
	Name            string  `json:"name"`
	Version         string  `json:"version"`
	UpstreamVersion string  `json:"upstream_version"`
	UpstreamWheel   Archive `json:"upstream_wheel"`
	OutputWheel     Archive `json:"output_wheel"`
	// ChangedMembers lists every member that was edited, renamed, added or removed.
	ChangedMembers []Change `json:"changed_members"`
	// Recipe contains the recipe's keys that were set, with each file reduced to its base name.
	Recipe map[string]any `json:"recipe"`
	// Inputs are the files, besides the upstream wheel, that the rewrite read.
	Inputs        []Input    `json:"inputs,omitempty"`
	Source        *Source    `json:"source,omitempty"`
	ELF           *ELFReport `json:"elf,omitempty"`
	RecordRepairs []Repair   `json:"record_repairs,omitempty"`
	// RecordTrusted is true if unmodified members were not verified against RECORD.
	RecordTrusted bool `json:"record_trusted,omitempty"`
}

// Archive identifies a wheel file.
type Archive struct {
	// Name is the distribution of an upstream sdist, whose file name need not give it.
	Name     string        `json:"name,omitempty"`
	Filename string        `json:"filename"`
	SHA256   digest.SHA256 `json:"sha256"`
	Size     int64         `json:"size"`
}

// Change is one member that differs. An added one has no original, and a removed one no output.
type Change struct {
	Original       string         `json:"original,omitempty"`
	OriginalSHA256 *digest.SHA256 `json:"original_sha256,omitempty"`
	Output         string         `json:"output,omitempty"`
	SHA256         *digest.SHA256 `json:"sha256,omitempty"`
	// Executable is the new execute bit, where it changed or an added member has it.
	Executable *bool `json:"executable,omitempty"`
}

// Kinds of Input.
const (
	InputPatch       = "patch"
	InputFile        = "file"
	InputSourceFile  = "source"
	InputLinkedWheel = "linked_wheel"
)

// Input is a file that the rewrite read. Name is the base name of a patch or wheel, or the member name of a file.
type Input struct {
	Kind   string        `json:"kind"`
	Name   string        `json:"name"`
	SHA256 digest.SHA256 `json:"sha256"`
	// Commit is the commit id in a patch's header; of several, the newest.
	Commit string `json:"commit,omitempty"`
	// Fixes lists the vulnerabilities in a patch's own entry in the recipe.
	Fixes []string `json:"fixes,omitempty"`
	// Omitted lists the parts of a patch that were not applied.
	Omitted []Omission `json:"omitted,omitempty"`
}

// Omission is a file that a patch changes, and the reason why that part was not applied.
type Omission struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Repair is one error that was repaired in the upstream RECORD.
type Repair struct {
	Member  string `json:"member"`
	Problem string `json:"problem"`
}

// Source is the pinned checkout that files were taken from.
type Source struct {
	Remote     string `json:"remote,omitempty"`
	Commit     string `json:"commit,omitempty"`
	BaseCommit string `json:"base_commit,omitempty"`
}
