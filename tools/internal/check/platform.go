package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/python/wheelname"
)

// platform is a parsed platform tag.
type platform struct {
	tag string
	// family is the tag's first word, such as manylinux, macosx, win or any.
	family string
	// version is that of glibc, musl or macOS.
	version []int
	// format is "" for any, and for a system that is not modelled.
	format string
	// architectures must all be in each binary.
	architectures []string
}

var legacyManylinux = map[string][]int{"manylinux1": {2, 5}, "manylinux2010": {2, 12}, "manylinux2014": {2, 17}}

var linuxAliases = map[string]string{"i386": "i686", "i486": "i686", "i586": "i686", "armv6l": "armv7l", "armv8l": "armv7l"}

var macOSArchitectures = map[string][]string{
	"x86_64": {"x86_64"}, "arm64": {"arm64"}, "i386": {"i386"}, "ppc": {"ppc"}, "ppc64": {"ppc64"},
	"universal2": {"x86_64", "arm64"}, "intel": {"i386", "x86_64"}, "fat": {"i386", "ppc"}, "fat32": {"i386", "ppc"},
	"fat3": {"i386", "ppc", "x86_64"}, "fat64": {"ppc64", "x86_64"}, "universal": {"i386", "ppc", "ppc64", "x86_64"},
}

func parsePlatform(tag string) platform {
	words := strings.SplitN(tag, "_", 4)
	p := platform{tag: tag, family: words[0]}
	if len(words) == 4 {
		p.version = parseNumbers(words[1:3])
	}
	switch architecture, isLinux := wheelname.LinuxArchitecture(tag); {
	case isLinux:
		if version, isLegacy := legacyManylinux[p.family]; isLegacy {
			p.family, p.version = "manylinux", version
		}
		if alias, found := linuxAliases[architecture]; found {
			architecture = alias
		}
		p.format, p.architectures = formatELF, []string{architecture}
	case p.family == "macosx" && p.version != nil:
		p.format, p.architectures = formatMachO, macOSArchitectures[words[3]]
	case p.family == "ios" && p.version != nil:
		architecture, _, _ = strings.CutLast(words[3], "_")
		p.format, p.architectures = formatMachO, []string{architecture}
	case tag == "win32":
		p.family, p.format, p.architectures = "win", formatPE, []string{"x86"}
	case p.family == "win":
		p.format, p.architectures = formatPE, []string{strings.TrimPrefix(tag, "win_")}
	}
	return p
}

func parsePlatforms(name wheelname.Name) []platform {
	var platforms []platform
	for _, tag := range name.Platform {
		platforms = append(platforms, parsePlatform(tag))
	}
	return platforms
}

// parseNumbers returns nil unless every text is a number.
func parseNumbers(texts []string) []int {
	var numbers []int
	for _, text := range texts {
		number, err := strconv.Atoi(text)
		if err != nil {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// compatibility is the result of comparing a binary with a platform tag.
type compatibility int

const (
	notApplicable compatibility = iota
	compatible
	// incompatible is a binary that is of the kind that the platform loads, in the wrong variant.
	incompatible
	// foreign is a binary for another operating system.
	foreign
)

// platformRule is one property that a platform tag asserts about every binary.
type platformRule struct {
	// appliesTo reports whether the tag asserts the property.
	appliesTo func(platform) bool
	// isImplied reports whether the upstream tag already asserted what the new one does.
	isImplied func(upstream, current platform) bool
	// compare also describes the binary, to complete "member NAME, which ...".
	compare func(*binary, platform) (result compatibility, description string, err error)
	remedy  string
}

// findContradictions applies rule to the binaries that the recipe supplies, and to all of them under a new assertion.
// A binary that already contradicted upstream's tags, such as a helper for another architecture, is exempt, unless the
// new tag has no compatible binary at all.
func (s *subject) findContradictions(rule platformRule) ([]string, error) {
	upstream := slices.DeleteFunc(parsePlatforms(s.upstream), func(p platform) bool { return !rule.appliesTo(p) })
	var messages []string
	isReported := map[*binary]bool{}
	for _, current := range parsePlatforms(s.wheel.Name()) {
		if !rule.appliesTo(current) {
			continue
		}
		isNew := !slices.ContainsFunc(upstream, func(old platform) bool { return rule.isImplied(old, current) })
		binaries, err := s.listBinaries(isNew)
		if err != nil {
			return nil, err
		}
		results, descriptions := make([]compatibility, len(binaries)), make([]string, len(binaries))
		for i, file := range binaries {
			if results[i], descriptions[i], err = rule.compare(file, current); err != nil {
				return nil, err
			}
		}
		hasNoCompatibleBinary := isNew && !slices.Contains(results, compatible)
		for i, file := range binaries {
			if results[i] < incompatible || isReported[file] {
				continue
			}
			isInherited, err := s.contradictedUpstream(rule, upstream, file, descriptions[i])
			if err != nil {
				return nil, err
			}
			if isReported[file] = !isInherited || hasNoCompatibleBinary && results[i] == incompatible; isReported[file] {
				messages = append(messages, fmt.Sprintf("the platform tag %s contradicts member %s, which %s; %s", current.tag, file.member.Name(), descriptions[i], rule.remedy))
			}
		}
	}
	return messages, nil
}

// contradictedUpstream reports whether upstream's version of file had the same description and contradicted its tags.
func (s *subject) contradictedUpstream(rule platformRule, upstream []platform, file *binary, description string) (_ bool, err error) {
	original := s.getUpstreamMember(file.member)
	if original == nil {
		return false, nil
	}
	if s.isSupplied(file.member) {
		if file, err = readBinary(original); file == nil {
			return false, err
		}
	}
	for _, old := range upstream {
		result, oldDescription, err := rule.compare(file, old)
		if err != nil || result >= incompatible && oldDescription == description {
			return err == nil, err
		}
	}
	return false, nil
}
