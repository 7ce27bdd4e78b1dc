package pin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/base/glob"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
)

// Filter selects a subset of a release's wheels. Its zero value keeps them all.
type Filter struct {
	Interpreter Interpreter
	// Each list contains globs, one of which must match one of a wheel's tags of that kind.
	Python, ABI, Platform []string
}

func (f Filter) apply(wheels []candidate) ([]candidate, error) {
	if f.Interpreter != (Interpreter{}) {
		compatible := filterWheels(wheels, f.Interpreter.supportsWheel)
		if len(compatible) == 0 {
			return nil, fmt.Errorf("no matching wheel runs on Python %s; their Python tags are %s", &f.Interpreter, joinTruncated(collectTags(wheels, pythonTags)))
		}
		wheels = compatible
	}
	for _, kind := range []struct {
		name  string
		globs []string
		tags  func(wheelname.Name) []string
	}{
		{"Python", f.Python, pythonTags},
		{"ABI", f.ABI, func(n wheelname.Name) []string { return n.ABI }},
		{"platform", f.Platform, func(n wheelname.Name) []string { return n.Platform }},
	} {
		if len(kind.globs) == 0 {
			continue
		}
		available := collectTags(wheels, kind.tags)
		var matchedTags []string
		for _, pattern := range kind.globs {
			matches, err := glob.Filter(strings.ToLower(pattern), available)
			if err != nil {
				return nil, err
			}
			if len(matches) == 0 {
				return nil, fmt.Errorf("no matching wheel has the %s tag %q; available tags: %s", kind.name, pattern, joinTruncated(available))
			}
			matchedTags = append(matchedTags, matches...)
		}
		wheels = filterWheels(wheels, func(c candidate) bool {
			return slices.ContainsFunc(kind.tags(c.parsed), func(tag string) bool { return slices.Contains(matchedTags, tag) })
		})
	}
	return wheels, nil
}

func pythonTags(n wheelname.Name) []string { return n.Python }

func collectTags(wheels []candidate, getTags func(wheelname.Name) []string) (tags []string) {
	for _, c := range wheels {
		tags = append(tags, getTags(c.parsed)...)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// Interpreter is a version of CPython 3, such as 3.12, or 3.13t for a free-threaded one. It implements pflag.Value.
type Interpreter struct {
	minor    int
	abiFlags string // "t" if free-threaded
}

// Set parses a version. A micro version is accepted and ignored.
func (i *Interpreter) Set(text string) error {
	number := strings.TrimSuffix(text, "t")
	if version, err := pep440.Parse(number); err == nil && len(version.Release()) > 1 && version.Release()[0] == "3" {
		if minor, err := strconv.Atoi(version.Release()[1]); err == nil && minor >= 8 {
			*i = Interpreter{minor, text[len(number):]}
			return nil
		}
	}
	return errors.New("expected CPython 3.8 or later, such as 3.12 or 3.13t")
}

func (i *Interpreter) String() string {
	if *i == (Interpreter{}) {
		return ""
	}
	return fmt.Sprintf("3.%d%s", i.minor, i.abiFlags)
}

// Type returns the placeholder for the value in help text.
func (*Interpreter) Type() string { return "VERSION" }

func (i *Interpreter) supportsWheel(c candidate) bool {
	return i.satisfiesRequiresPython(c.requiresPython) && i.SupportsTags(c.parsed)
}

// SupportsTags reports whether the interpreter accepts a wheel's Python and ABI tags.
func (i *Interpreter) SupportsTags(name wheelname.Name) bool {
	interpreterTag := fmt.Sprintf("cp3%d", i.minor)
	hasABI := func(abi string) bool { return slices.Contains(name.ABI, abi) }
	return slices.ContainsFunc(name.Python, func(tag string) bool {
		return tag == interpreterTag && (hasABI(interpreterTag+i.abiFlags) || hasABI("none")) ||
			i.supportsMinorVersion(tag, "cp3") && hasABI("abi3"+i.abiFlags) ||
			(tag == "py3" || i.supportsMinorVersion(tag, "py3")) && hasABI("none")
	})
}

// supportsMinorVersion reports whether tag is prefix followed by a minor version no greater than the interpreter's.
func (i *Interpreter) supportsMinorVersion(tag, prefix string) bool {
	digits, found := strings.CutPrefix(tag, prefix)
	minor, err := strconv.Atoi(digits)
	return found && err == nil && minor <= i.minor
}

// satisfiesRequiresPython reports whether requiresPython allows micro version 0 or 99. Like pip, it ignores invalid specifiers.
func (i *Interpreter) satisfiesRequiresPython(requiresPython string) bool {
	allowed, err := pep440.ParseSpecifiers(requiresPython)
	return err != nil || slices.ContainsFunc([]int{0, 99}, func(micro int) bool {
		version, err := pep440.Parse(fmt.Sprintf("3.%d.%d", i.minor, micro))
		return err == nil && allowed.Contains(version)
	})
}
