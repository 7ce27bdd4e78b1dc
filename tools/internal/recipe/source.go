package recipe

import "rules_rewheel/tools/internal/base/digest"

// Source pins a source checkout and the files to take from it.
type Source struct {
	Remote           string                   `toml:"remote" help:"URL of the repository; recorded, never fetched"`
	Commit           string                   `toml:"commit" help:"commit that HEAD must be at"`
	BaseCommit       string                   `toml:"base_commit" help:"commit that HEAD's parent must be"`
	Files            map[string]digest.SHA256 `toml:"files" help:"files to take, each with its SHA-256"`
	StripPrefix      string                   `toml:"strip_prefix" help:"leading directory to remove from a path to get the member name, such as src"`
	Manifest         string                   `toml:"manifest" help:"JSON file that identifies an export without git data"`
	ManifestContents map[string]any           `toml:"manifest_contents" help:"exact expected contents of the manifest"`
}
