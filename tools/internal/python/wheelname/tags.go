package wheelname

import (
	"fmt"
	"slices"
	"strings"
)

const (
	digits        = "0123456789"
	tagCharacters = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_."
)

// Tags returns every python-abi-platform triple, as WHEEL lists them.
func (n Name) Tags() []string {
	var triples []string
	for _, python := range n.Python {
		for _, abi := range n.ABI {
			for _, platform := range n.Platform {
				triples = append(triples, python+"-"+abi+"-"+platform)
			}
		}
	}
	return triples
}

// resolvePlatforms parses dot-separated tags. A Linux platform tag without an architecture, such as
// linux or manylinux_2_28, inherits the wheel's.
func (n Name) resolvePlatforms(dotted string) ([]string, error) {
	requested, err := parseTags("platform", dotted)
	if err != nil {
		return nil, err
	}
	var platforms []string
	for _, tag := range requested {
		architecture, linux := LinuxArchitecture(tag)
		if !linux && (strings.HasPrefix(tag, "many") || strings.HasPrefix(tag, "musl")) {
			return nil, fmt.Errorf("platform tag %q is not recognized by any installer: expected a form such as manylinux_2_28_x86_64, manylinux2014_x86_64 or musllinux_1_2_x86_64", tag)
		}
		if !linux || architecture != "" {
			platforms = append(platforms, tag)
			continue
		}
		for _, old := range n.Platform {
			architecture, _ := LinuxArchitecture(old)
			if architecture == "" {
				return nil, fmt.Errorf("platform tag %q inherits the wheel's Linux architecture, but the wheel's tag %q has none; specify the full tag, such as %s_x86_64", tag, old, tag)
			}
			platforms = append(platforms, tag+"_"+architecture)
		}
	}
	return sortedSet(platforms), nil
}

// IsLinuxOnly reports whether every platform tag is for Linux.
func (n Name) IsLinuxOnly() bool {
	return !slices.ContainsFunc(n.Platform, func(tag string) bool {
		_, linux := LinuxArchitecture(tag)
		return !linux
	})
}

// LinuxArchitecture reports whether a platform tag is for Linux, and its architecture if it has one.
func LinuxArchitecture(platform string) (architecture string, linux bool) {
	family, rest, _ := strings.Cut(platform, "_")
	switch family {
	case "linux", "manylinux1", "manylinux2010", "manylinux2014":
		return rest, true
	case "manylinux", "musllinux":
		major, rest, _ := strings.Cut(rest, "_")
		minor, rest, _ := strings.Cut(rest, "_")
		if startsWithDigit(major) && startsWithDigit(minor) {
			return rest, true
		}
	}
	return "", false
}

func parseTags(kind, dotted string) ([]string, error) {
	tags := strings.Split(strings.ToLower(dotted), ".")
	if strings.TrimLeft(dotted, tagCharacters) != "" || slices.Contains(tags, "") {
		return nil, fmt.Errorf("%s tag %q is not valid: expected ASCII letters, digits and underscores, with a dot between tags", kind, dotted)
	}
	// A Python tag that starts with a digit would be parsed as a build tag.
	if kind == "Python" && slices.ContainsFunc(tags, startsWithDigit) {
		return nil, fmt.Errorf("%s tag %q is not valid: expected the interpreter first, as in cp312 or py3", kind, dotted)
	}
	return sortedSet(tags), nil
}

func checkBuild(build string) error {
	if !startsWithDigit(build) || strings.TrimLeft(build, tagCharacters) != "" {
		return fmt.Errorf("build tag %q is not valid: expected a digit, then ASCII letters, digits, underscores or dots, such as 1acme", build)
	}
	return nil
}

func startsWithDigit(text string) bool {
	return strings.IndexAny(text, digits) == 0
}

func sortedSet(tags []string) []string {
	slices.Sort(tags)
	return slices.Compact(tags)
}
