// Package lockfile reads and edits a hashed requirements.txt, a uv.lock or a pylock.toml (PEP 751).
// An edit keeps every other byte of the file.
package lockfile

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
)

// Format is the syntax of a lock file.
type Format string

// The supported formats.
const (
	Requirements Format = "requirements"
	UV           Format = "uv"
	Pylock       Format = "pylock"
)

// Lock is a parsed lock file. Its URLs are as written, and may contain credentials.
type Lock struct {
	Format   Format
	Packages []Package
	// HasGraph reports whether the lock records Dependencies.
	HasGraph bool
	// RequiresPython is the specifier of the Python versions that the lock is for, or "".
	RequiresPython string
	// Constraints are a uv.lock's constraints, overrides and dependency groups that belong to no package, without markers.
	Constraints []string
	// The remaining fields are the options of a requirements file. Includes are the arguments of -r.
	NoIndex                             bool
	IndexURL                            string
	ExtraIndexURLs, FindLinks, Includes []string

	document
	findLinksLines []findLinksLine
}

// Package is one entry. A name occurs more than once if markers select different versions.
type Package struct {
	Name string // normalized
	// Version is nil for a source tree, and for a requirement that is not an exact pin.
	Version *pep440.Version
	// Marker is the condition for installing the package. A uv.lock has markers only on Dependencies.
	Marker string
	// Extras are those that a requirements file names.
	Extras []string
	// Index is the URL or path of the index that the files come from, if the lock names it.
	Index string
	// IsDirect reports a reference to a URL, path or repository instead of an index.
	IsDirect bool
	// Files are the wheels and the sdist. In a requirements file, each --hash is a File without a Name.
	Files        []File
	Dependencies []Dependency
	// Requires are the requirements, without markers, that a uv.lock records for a workspace member.
	Requires []string

	slots map[slot][]span
}

// File is a wheel or an sdist.
type File struct {
	Name string
	// Path is set for a local file, with forward slashes. It is absolute, or relative to the lock's directory.
	URL, Path string
	Size      int64 // 0 if unknown
	// Hashes maps each listed algorithm, in lower case, to its hex digest.
	Hashes map[string]string
}

// Dependency is an edge of the dependency graph.
type Dependency struct {
	Name    string // normalized
	Version string // set if the lock has several packages of that name
	Marker  string
	// Extras are requested of the dependency.
	Extras []string `toml:"extra"`
	// Group is the dependent's extra or dependency group that has this edge, or "".
	Group string `toml:"-"`
}

// SHA256 returns nil if the lock lists no valid SHA-256 for the file.
func (f File) SHA256() *digest.SHA256 {
	if sum, err := digest.Parse(f.Hashes["sha256"]); err == nil {
		return &sum
	}
	return nil
}

// IsWheel reports whether the file's name is known and is a wheel's.
func (f File) IsWheel() bool { return strings.HasSuffix(f.Name, ".whl") }

// Read reads a lock file, whose format is detected from its name and contents.
func Read(lockPath string) (*Lock, error) {
	data, err := userfile.Read(lockPath, limits.Document)
	if err != nil {
		return nil, err
	}
	lock, err := Parse(filepath.Base(lockPath), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", lockPath, err)
	}
	return lock, nil
}

// Parse parses the contents of a lock file called filename.
func Parse(filename string, data []byte) (*Lock, error) {
	decoded, err := decodeDocument(data)
	if err != nil {
		return nil, err
	}
	lock := &Lock{document: decoded}
	// No line of a requirements file is a table header or assigns a value with a single "=".
	tomlPattern := regexp.MustCompile(`(?m)^(\[|[\w-]+ *= *[^= ])`)
	if filename == "uv.lock" || strings.HasSuffix(filename, ".toml") || tomlPattern.MatchString(lock.text) {
		err = lock.parseTOML()
	} else {
		err = lock.parseRequirements()
	}
	if err != nil {
		return nil, err
	}
	for index := range lock.Packages {
		p := &lock.Packages[index]
		if p.Version == nil && len(p.Files) > 0 {
			if name, err := wheelname.Parse(p.Files[0].Name); err == nil {
				p.Version = &name.Version
			}
		}
	}
	return lock, nil
}

// newFile returns the file at location, a URL or a path. name overrides the location's last segment.
func newFile(name, location string) File {
	file := File{Hashes: map[string]string{}}
	address, err := url.Parse(location)
	switch {
	case location == "":
	case err != nil && strings.Contains(location, "://"): // as with ${NAME} in the userinfo
		file.URL = location
		if relative, err := url.Parse(location[strings.LastIndexByte(location, '/'):]); err == nil {
			file.Name = path.Base(relative.Path)
		}
	case err != nil || len(address.Scheme) < 2: // one letter is a Windows drive
		file.Path, file.Name = location, path.Base(location)
	case address.Scheme == "file":
		file.Path = cmp.Or(address.Path, address.Opaque)
		if len(file.Path) > 2 && file.Path[0] == '/' && file.Path[2] == ':' {
			file.Path = file.Path[1:]
		}
		file.Name = path.Base(file.Path)
	default:
		file.URL, file.Name = location, path.Base(address.Path)
	}
	file.Name = cmp.Or(name, file.Name)
	return file
}

// addHash adds a hash of the form ALGORITHM:HEX.
func (f *File) addHash(hash string) {
	if algorithm, digits, found := strings.Cut(strings.ToLower(hash), ":"); found {
		f.Hashes[algorithm] = digits
	}
}
