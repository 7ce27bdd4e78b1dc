package recipe

// Origin holds values that go into the provenance and never change the wheel.
type Origin struct {
	BaseCommit     string         `toml:"base_commit" flag:"base-commit" value:"COMMIT" help:"commit that upstream was built from (default: the source pin's)"`
	FixCommit      string         `toml:"fix_commit" flag:"fix-commit" value:"COMMIT" help:"commit that the change comes from (default: the source pin's)"`
	UpstreamURL    string         `toml:"upstream_url" flag:"upstream-url" value:"URL" help:"URL to record for the upstream file"`
	ProvenanceKeys map[string]any `toml:"provenance_keys" flag:"provenance-key" value:"KEY=JSON" help:"custom keys to add to the provenance file"`
}

// Security declares what the recipe fixes.
type Security struct {
	Fixes []string `toml:"fixes" flag:"fix" value:"ID" help:"vulnerabilities that the recipe fixes; separate an ID's aliases with commas"`
}
