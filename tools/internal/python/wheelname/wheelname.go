// Package wheelname parses and formats wheel file names.
package wheelname

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

// Name is a parsed wheel file name. Each tag set is lowercase, sorted and deduplicated.
type Name struct {
	Distribution string // not normalized
	Version      pep440.Version
	Build        string
	Python       []string
	ABI          []string
	Platform     []string
}

// Parse parses a file name, which may be URL-escaped.
func Parse(filename string) (Name, error) {
	name, err := parse(filename)
	if err != nil {
		return Name{}, fmt.Errorf("%q is not a wheel's file name: %w", filename, err)
	}
	return name, nil
}

func parse(filename string) (name Name, err error) {
	if filename, err = url.PathUnescape(filename); err != nil {
		return name, err
	}
	stem, isWheel := strings.CutSuffix(filename, ".whl")
	parts := strings.Split(stem, "-")
	if !isWheel || len(parts) < 5 || len(parts) > 7 {
		return name, errors.New("expected NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl")
	}
	name.Distribution = parts[0]
	if err := pep508.CheckName(name.Distribution); err != nil {
		return name, err
	}
	if name.Version, err = pep440.Parse(parts[1]); err != nil {
		return name, err
	}
	tags := parts[2:]
	if len(tags) > 3 && startsWithDigit(tags[0]) {
		name.Build, tags = tags[0], tags[1:]
		if err := checkBuild(name.Build); err != nil {
			return name, err
		}
	}
	if len(tags) > 3 {
		return name, fmt.Errorf("either %q is a variant label (PEP 825), which is not supported, or %q is a build tag, which must start with a digit", tags[len(tags)-1], tags[0])
	}
	if name.Python, err = parseTags("Python", tags[0]); err != nil {
		return name, err
	}
	if name.ABI, err = parseTags("ABI", tags[1]); err != nil {
		return name, err
	}
	name.Platform, err = parseTags("platform", tags[2])
	return name, err
}

// String returns the normalized file name.
func (n Name) String() string {
	parts := []string{n.Stem()}
	if n.Build != "" {
		parts = append(parts, n.Build)
	}
	for _, tags := range [][]string{n.Python, n.ABI, n.Platform} {
		parts = append(parts, strings.Join(tags, "."))
	}
	return strings.Join(parts, "-") + ".whl"
}

// Stem returns the common prefix of the file name and the .dist-info and .data directories: my_name-1.0.
func (n Name) Stem() string {
	return pep508.EscapeName(n.Distribution) + "-" + n.Version.String()
}

// Changes are a recipe's edits to a Name; an empty field leaves that part unchanged. Version replaces the
// whole version, including its local label. LocalVersion is then appended to the result.
type Changes struct{ Rename, Version, LocalVersion, Build, Python, ABI, Platform string }

// Edit returns the changed name.
func (n Name) Edit(c Changes) (Name, error) {
	var err error
	if c.Rename != "" {
		if err := pep508.CheckName(c.Rename); err != nil {
			return Name{}, fmt.Errorf("rename: %w", err)
		}
		n.Distribution = c.Rename
	}
	if c.Version != "" {
		if n.Version, err = pep440.Parse(c.Version); err != nil {
			return Name{}, fmt.Errorf("version: %w", err)
		}
	}
	if c.LocalVersion != "" {
		if n.Version, err = n.Version.WithLocal(c.LocalVersion); err != nil {
			return Name{}, fmt.Errorf("local_version: %w", err)
		}
	}
	if c.Build != "" {
		if err := checkBuild(c.Build); err != nil {
			return Name{}, err
		}
		n.Build = c.Build
	}
	if c.Python != "" {
		if n.Python, err = parseTags("Python", c.Python); err != nil {
			return Name{}, err
		}
	}
	if c.ABI != "" {
		if n.ABI, err = parseTags("ABI", c.ABI); err != nil {
			return Name{}, err
		}
	}
	if c.Platform != "" {
		if n.Platform, err = n.resolvePlatforms(c.Platform); err != nil {
			return Name{}, err
		}
	}
	return n, nil
}
