package recipe

// Sdist chooses files of a project for an sdist to gain. Globs start at the project's root.
type Sdist struct {
	Include         []string   `toml:"include" flag:"include" value:"GLOB" help:"project files to add, unless the sdist has them"`
	IncludeOptional []string   `toml:"include_optional" flag:"include-optional" value:"GLOB" help:"like include, but a glob may match nothing"`
	Manifests       []Manifest `toml:"manifests" flag:"manifest" value:"TABLE" help:"JSON files to add, with the files that their fields refer to"`
}

// Manifest chooses JSON files, and says where in them other files are named.
type Manifest struct {
	Glob     string   `toml:"glob" help:"the JSON files"`
	Fields   []string `toml:"fields" help:"fields that hold a path, such as testcases[].prompt_file"`
	Root     string   `toml:"root" help:"base directory of the paths, relative to the manifest's directory; every file must be inside it"`
	Optional bool     `toml:"optional" help:"allow the glob, or a field, to match nothing"`
}
