package check

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/wheelname"
)

var (
	interpreterPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z_]+?)(\d)(\d*)$`) })
	cpythonABIPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(cp\d+)(t?)d?(m?)u?$`) })
)

// checkTagCombinations finds tags that are in no triple that an installer accepts. A compressed tag set may also
// expand to unaccepted triples, as cp311.cp312-cp311.cp312 does.
func checkTagCombinations(s *subject) ([]string, error) {
	name := s.wheel.Name()
	unusable := listUnusableTags(name)
	if inherited := listUnusableTags(s.upstream); !slices.ContainsFunc(unusable, func(tag string) bool { return !slices.Contains(inherited, tag) }) {
		return nil, nil
	}
	for _, p := range parsePlatforms(name) {
		if expected := describePlatformError(p); expected != "" {
			return []string{fmt.Sprintf("no installer accepts the platform tag %s: expected %s; correct `platform_tag`", p.tag, expected)}, nil
		}
	}
	return []string{fmt.Sprintf("no installer accepts %s in %s-%s-%s: expected a combination such as py3-none-any, py3-none-PLATFORM, cp312-cp312-PLATFORM or cp312-abi3-PLATFORM; correct `python_tag`, `abi_tag` or `platform_tag`",
		strings.Join(unusable, ", "), strings.Join(name.Python, "."), strings.Join(name.ABI, "."), strings.Join(name.Platform, "."))}, nil
}

func listUnusableTags(name wheelname.Name) []string {
	isUsable := map[string]bool{}
	for _, triple := range listAcceptedTriples(name) {
		isUsable["Python tag "+triple.python], isUsable["ABI tag "+triple.abi], isUsable["platform tag "+triple.platform.tag] = true, true, true
	}
	var unusable []string
	for i, tags := range [][]string{name.Python, name.ABI, name.Platform} {
		for _, tag := range tags {
			if label := []string{"Python", "ABI", "platform"}[i] + " tag " + tag; !isUsable[label] {
				unusable = append(unusable, label)
			}
		}
	}
	return unusable
}

type tagTriple struct {
	python, abi string
	platform    platform
}

func listAcceptedTriples(name wheelname.Name) []tagTriple {
	var triples []tagTriple
	for _, p := range parsePlatforms(name) {
		for _, python := range name.Python {
			for _, abi := range name.ABI {
				if triple := (tagTriple{python, abi, p}); triple.isAccepted() {
					triples = append(triples, triple)
				}
			}
		}
	}
	return triples
}

// isAccepted follows packaging.tags. It accepts any ABI of an interpreter that it does not know.
func (t tagTriple) isAccepted() bool {
	match := interpreterPattern().FindStringSubmatch(t.python)
	if match == nil || describePlatformError(t.platform) != "" {
		return false
	}
	implementation, isPython3, hasMinor := match[1], match[2] == "3", match[3] != ""
	minor, _ := strconv.Atoi(match[3])
	cpythonABI := cpythonABIPattern().FindStringSubmatch(t.abi)
	switch {
	case slices.Contains([]string{"python", "cpython", "pypy"}, implementation), implementation == "cp" && !hasMinor:
		return false
	case t.abi == "none":
		return true
	case t.platform.family == "any" || implementation == "py":
		return false
	case t.abi == "abi3" || t.abi == "abi3t":
		return implementation == "cp" && isPython3 && minor >= 2
	case implementation != "cp":
		return cpythonABI == nil
	case cpythonABI == nil || cpythonABI[1] != t.python:
		return false
	}
	// Free threading came in 3.13, and the pymalloc flag went in 3.8.
	return (cpythonABI[2] == "" || isPython3 && minor >= 13) && (cpythonABI[3] == "" || !isPython3 || minor < 8)
}

// describePlatformError returns what an invalid tag should be, or "".
func describePlatformError(p platform) string {
	hasArchitecture := func(names ...string) bool {
		return len(p.architectures) == 1 && slices.Contains(names, p.architectures[0])
	}
	switch {
	case p.format == formatELF && hasArchitecture("", "amd64", "arm64", "x64", "x86", "x86_32", "universal2"):
		return "a Linux architecture, such as x86_64, aarch64 or i686"
	case p.family == "manylinux" && (p.version == nil || p.version[0] != 2 || p.version[1] < 5 || p.version[1] < 17 && !hasArchitecture("x86_64", "i686")):
		return "glibc 2.17 or later, or 2.5 or later on x86"
	case p.family == "musllinux" && (p.version == nil || p.version[0] != 1):
		return "a musl version, as in musllinux_1_2_x86_64"
	case p.family == "macosx" && (p.architectures == nil || p.version[0] < 10 || p.version[0] > 10 && p.version[1] != 0 || p.version[0] == 10 && hasArchitecture("arm64")):
		return "a form such as macosx_10_13_x86_64, macosx_11_0_arm64 or macosx_14_0_universal2, with minor version 0 from macOS 11"
	case p.family == "win" && p.tag != "win32" && !hasArchitecture("amd64", "arm64", "arm32", "ia64"):
		return "win32, win_amd64 or win_arm64"
	case slices.Contains([]string{"macos", "osx", "darwin", "mac", "windows", "win64", "none", "noarch", "all"}, p.family):
		return "any, or a tag that starts with linux, manylinux, musllinux, macosx or win"
	}
	return ""
}
