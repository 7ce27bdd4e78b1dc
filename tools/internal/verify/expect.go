package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/glob"
	"rules_rewheel/tools/internal/inspect"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

// Expectations are assertions about a wheel, unparsed. Each list may be empty.
type Expectations struct {
	SHA256, Version []string
	// Requires must each be in Requires-Dist; Lacks names projects that must not be.
	Requires, Lacks []string
	// Runpaths and Rpaths are GLOB=PATHS, for every dynamic ELF member that the glob matches.
	Runpaths, Rpaths []string
}

func (e Expectations) count() int {
	return len(slices.Concat(e.SHA256, e.Version, e.Requires, e.Lacks, e.Runpaths, e.Rpaths))
}

func (v verifier) checkExpectations(context.Context) (string, error) {
	var problems []error
	checkEach := func(texts []string, check func(string) error) {
		for _, text := range texts {
			problems = append(problems, check(text))
		}
	}
	checkEach(v.Expect.SHA256, v.checkSHA256)
	checkEach(v.Expect.Version, v.checkVersion)
	checkEach(v.Expect.Requires, v.checkHasRequirement)
	checkEach(v.Expect.Lacks, v.checkLacksRequirement)
	checkEach(v.Expect.Runpaths, func(text string) error {
		return v.checkSearchPath(text, "RUNPATH", func(file *inspect.ELF) string { return file.Runpath })
	})
	checkEach(v.Expect.Rpaths, func(text string) error {
		return v.checkSearchPath(text, "RPATH", func(file *inspect.ELF) string { return file.Rpath })
	})
	return fmt.Sprintf("expectations met: %d", v.Expect.count()), errors.Join(problems...)
}

func (v verifier) checkSHA256(text string) error {
	expected, err := digest.Parse(text)
	if err == nil && expected != v.archive.SHA256 {
		err = &digest.MismatchError{Expected: expected, Actual: v.archive.SHA256}
	}
	return err
}

func (v verifier) checkVersion(text string) error {
	expected, err := pep440.Parse(text)
	if found := v.name.Version; err == nil && pep440.Compare(found, expected) != 0 {
		err = fmt.Errorf("member %s has the version %s, expected %s", v.metadataName, found, expected)
	}
	return err
}

// findRequirements parses text, and returns the wheel's requirements on the same project.
func (v verifier) findRequirements(text string) (parsed pep508.Requirement, found []pep508.Requirement, err error) {
	if parsed, err = pep508.Parse(text); err != nil {
		return parsed, nil, err
	}
	for _, line := range v.metadata.Values("Requires-Dist") {
		requirement, err := pep508.Parse(line)
		if !pep508.SameName(requirement.Name, parsed.Name) {
			continue // ignore err: many old wheels have invalid requirements
		}
		if err != nil {
			return parsed, nil, fmt.Errorf("member %s: %w", v.metadataName, err)
		}
		found = append(found, requirement)
	}
	return parsed, found, nil
}

func (v verifier) checkHasRequirement(text string) error {
	expected, found, err := v.findRequirements(text)
	isExpected := func(r pep508.Requirement) bool {
		specifiers := r.Specifiers
		r.Specifiers = expected.Specifiers
		return r.Equal(expected) && containsSpecifiers(specifiers, expected.Specifiers) && containsSpecifiers(expected.Specifiers, specifiers)
	}
	if err == nil && !slices.ContainsFunc(found, isExpected) {
		err = fmt.Errorf("member %s does not require %q; its requirements on that project are %q", v.metadataName, text, found)
	}
	return err
}

// containsSpecifiers reports whether each specifier of subset is in set.
func containsSpecifiers(set, subset pep440.Specifiers) bool {
	texts := strings.Split(set.String(), ",")
	for text := range strings.SplitSeq(subset.String(), ",") {
		if !slices.ContainsFunc(texts, func(other string) bool { return isSameSpecifier(text, other) }) {
			return false
		}
	}
	return true
}

// isSameSpecifier ignores trailing zeros, except with ~=, === and a wildcard, whose meaning they change.
func isSameSpecifier(a, b string) bool {
	operand := strings.TrimLeft(a, "=!<>")
	operator := strings.TrimSuffix(a, operand)
	otherOperand, hasOperator := strings.CutPrefix(b, operator)
	version, err := pep440.Parse(operand)
	otherVersion, otherErr := pep440.Parse(otherOperand)
	return a == b || hasOperator && operator != "===" && err == nil && otherErr == nil && pep440.Compare(version, otherVersion) == 0
}

func (v verifier) checkLacksRequirement(text string) error {
	forbidden, found, err := v.findRequirements(text)
	found = slices.DeleteFunc(found, func(r pep508.Requirement) bool { return !r.Marker.Overlaps(forbidden.Marker) })
	if err == nil && len(found) > 0 {
		err = fmt.Errorf("member %s requires %q, expected no %s", v.metadataName, found, text)
	}
	return err
}

func (v verifier) checkSearchPath(text, tag string, getSearchPath func(*inspect.ELF) string) error {
	pattern, expected, found := strings.CutLast(text, "=")
	if !found {
		return fmt.Errorf("%q: expected GLOB=PATHS", text)
	} else if v.wheel == nil {
		return fmt.Errorf("%q: a %s can be asserted only for a wheel", text, tag)
	}
	names, err := glob.Select(pattern, v.wheel.Names())
	if err != nil {
		return err
	}
	var problems []error
	for _, name := range names {
		file, err := v.readDynamicELF(name)
		if file != nil && getSearchPath(file) != expected {
			err = fmt.Errorf("member %s has the %s %q, expected %q", name, tag, getSearchPath(file), expected)
		}
		if file != nil || err != nil {
			problems = append(problems, err)
		}
	}
	if len(problems) == 0 {
		return fmt.Errorf("%q matches no dynamic ELF member", pattern)
	}
	return errors.Join(problems...)
}

// readDynamicELF returns nil if the member is not a dynamically linked ELF file.
func (v verifier) readDynamicELF(name string) (*inspect.ELF, error) {
	member, err := v.wheel.Member(name)
	if err != nil {
		return nil, err
	}
	file, err := inspect.ReadELF(member)
	if file == nil || file.NotDynamic != "" {
		return nil, err
	}
	return file, nil
}
