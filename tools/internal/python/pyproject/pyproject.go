// Package pyproject reads pyproject.toml, turns its [project] table into a wheel's metadata, and
// changes single values in place.
package pyproject

import (
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/recipe"
)

// Filename is the file's name in a project's root.
const Filename = "pyproject.toml"

// File contains the tables of a pyproject.toml that rewheel uses.
type File struct {
	// Project is nil if there is no such table.
	Project *Project `toml:"project"`
	Tool    struct {
		Rewheel Settings `toml:"rewheel"`
		Poetry  struct {
			Version string `toml:"version"`
		} `toml:"poetry"`
	} `toml:"tool"`

	name string
	text []byte
}

// Settings is the [tool.rewheel] table: a recipe, and how the project is built.
type Settings struct {
	recipe.Recipe
	Backend         string   `toml:"backend"`
	BackendRequires []string `toml:"backend_requires"`
	BackendPath     []string `toml:"backend_path"`
	VersionEnv      string   `toml:"version_env"`
	SourceRoots     []string `toml:"source_roots"`
}

// Project is the [project] table.
type Project struct {
	Name                 string                       `toml:"name"`
	Version              string                       `toml:"version"`
	Description          string                       `toml:"description"`
	Readme               any                          `toml:"readme"`
	RequiresPython       string                       `toml:"requires-python"`
	License              any                          `toml:"license"`
	LicenseFiles         any                          `toml:"license-files"`
	Authors              []Person                     `toml:"authors"`
	Maintainers          []Person                     `toml:"maintainers"`
	Keywords             []string                     `toml:"keywords"`
	Classifiers          []string                     `toml:"classifiers"`
	URLs                 map[string]string            `toml:"urls"`
	Scripts              map[string]string            `toml:"scripts"`
	GUIScripts           map[string]string            `toml:"gui-scripts"`
	EntryPoints          map[string]map[string]string `toml:"entry-points"`
	Dependencies         []string                     `toml:"dependencies"`
	OptionalDependencies map[string][]string          `toml:"optional-dependencies"`
	ImportNames          []string                     `toml:"import-names"`
	ImportNamespaces     []string                     `toml:"import-namespaces"`
	Dynamic              []string                     `toml:"dynamic"`
}

// Person is an author or a maintainer.
type Person struct {
	Name  string `toml:"name"`
	Email string `toml:"email"`
}

// IsStatic reports whether the table exists and does not list key in `dynamic`.
func (p *Project) IsStatic(key string) bool { return p != nil && !slices.Contains(p.Dynamic, key) }

// Load reads dir/pyproject.toml. The recipe's paths are made relative to the working directory.
func Load(dir string) (*File, error) {
	path := filepath.Join(dir, Filename)
	text, err := userfile.ReadText(path, limits.Recipe)
	if err != nil {
		return nil, err
	}
	file, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	file.Tool.Rewheel.RelativeTo(dir)
	return file, nil
}

// Parse parses text; name identifies it in errors. Unknown keys are rejected only in [tool.rewheel].
func Parse(name string, text []byte) (*File, error) {
	file := &File{name: name, text: text}
	return file, recipe.DecodeTOML(name, text, file, "tool", "rewheel")
}

// Name returns the file name used in errors.
func (f *File) Name() string { return f.name }
