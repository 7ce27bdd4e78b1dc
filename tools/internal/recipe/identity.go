package recipe

// Identity changes the name, version and tags, in the file name and in the metadata.
type Identity struct {
	Rename       string   `toml:"rename" flag:"rename" value:"NAME" help:"new name of the distribution"`
	Version      string   `toml:"version" flag:"version" value:"VERSION" help:"new version"`
	LocalVersion string   `toml:"local_version" flag:"local-version" value:"LABEL" help:"local version label (after the +); appended to an existing label (default: the IDs in fixes, unless version or rename is set)"`
	VersionFiles []string `toml:"version_files" flag:"version-file" value:"MEMBER" help:"Python files whose version assignments are also updated"`
	CommitID     string   `toml:"commit_id" flag:"commit-id" value:"ID" help:"commit id to write into the version files"`
	BuildTag     string   `toml:"build_tag" flag:"build-tag" value:"TAG" help:"new build tag; it starts with a digit"`
	PythonTag    string   `toml:"python_tag" flag:"python-tag" value:"TAG" help:"new Python tag; join several with dots"`
	ABITag       string   `toml:"abi_tag" flag:"abi-tag" value:"TAG" help:"new ABI tag; join several with dots"`
	PlatformTag  string   `toml:"platform_tag" flag:"platform-tag" value:"TAG" help:"new platform tag; join several with dots; linux keeps the architecture"`
}

// Retags reports whether any tag is set.
func (i Identity) Retags() bool { return i.BuildTag+i.PythonTag+i.ABITag+i.PlatformTag != "" }
