package recipe

import "rules_rewheel/tools/internal/base/digest"

// Files changes members' contents. Member names are upstream's.
type Files struct {
	Remove       []string                 `toml:"remove" flag:"remove" value:"GLOB" help:"members to remove"`
	Source       *Source                  `toml:"source" flag:"source" value:"TABLE" help:"pinned source checkout to take replacement files from"`
	Replace      map[string]Path          `toml:"replace" flag:"replace" value:"MEMBER=FILE" help:"members to replace with a file's contents"`
	Add          map[string]Path          `toml:"add" flag:"add" value:"MEMBER=FILE" help:"members to add"`
	Patches      []Patch                  `toml:"patches" flag:"patch" value:"FILE" help:"unified diffs to apply, in order"`
	PatchStrip   *int                     `toml:"patch_strip" flag:"patch-strip" value:"N" help:"leading directories to strip from a patch's paths (default: inferred for each patch)"`
	PatchInclude []string                 `toml:"patch_include" flag:"patch-include" value:"GLOB" help:"apply only the changes to matching paths"`
	PatchExclude []string                 `toml:"patch_exclude" flag:"patch-exclude" value:"GLOB" help:"omit a patch's changes to matching paths"`
	Executables  []string                 `toml:"executables" flag:"executable" value:"GLOB" help:"members to mark executable; file modes on disk are ignored"`
	ExpectBefore map[string]digest.SHA256 `toml:"expect_before" flag:"expect-before" value:"MEMBER=SHA256" help:"hashes that members must have before any edit"`
	ExpectAfter  map[string]digest.SHA256 `toml:"expect_after" flag:"expect-after" value:"MEMBER=SHA256" help:"hashes that members must have after all edits"`
}

// Strip returns PatchStrip, or the level that is tried before a mapping is inferred.
func (f Files) Strip() int {
	if f.PatchStrip == nil {
		return 1
	}
	return *f.PatchStrip
}

// Patch is one entry of patches: a file name, or a table whose keys override the recipe's for that file.
type Patch struct {
	File    Path     `toml:"file" help:"the unified diff"`
	Strip   *int     `toml:"strip" help:"overrides patch_strip for this patch"`
	Include []string `toml:"include" help:"overrides patch_include for this patch"`
	Exclude []string `toml:"exclude" help:"overrides patch_exclude for this patch"`
	Fixes   []string `toml:"fixes" help:"vulnerabilities that this patch fixes"`
}

// UnmarshalText reads an entry that is only a file name.
func (p *Patch) UnmarshalText(text []byte) error {
	*p = Patch{File: Path(text)}
	return nil
}
