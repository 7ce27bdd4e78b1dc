package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/base/finding"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/native"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/sdist"
	"rules_rewheel/tools/internal/wheel"
)

const maxFindings = finding.MaxPerCheck

// checks is the registry, sorted by name. docs/troubleshooting.md has a section for each.
var checks = []struct {
	name string
	// wheelOnly is set for a check of tags or binaries, which an sdist gets only when it is built.
	wheelOnly bool
	run       func(*subject) (messages []string, err error)
}{
	{"architecture", true, checkArchitecture},
	{BuildMetadata, false, checkBuildMetadata},
	{"compiled-source", true, checkCompiledSources},
	{"extension-suffix", true, checkExtensionSuffixes},
	{"glibc-version", true, checkGlibcVersion},
	{"libc", true, checkLibc},
	{"metadata", false, checkMetadata},
	{"name-lookup", false, checkNameLookups},
	{"requirement-conflict", false, checkRequirementConflicts},
	{"shadowed-module", true, checkShadowedModules},
	{"tag-combination", true, checkTagCombinations},
	{"version-file", false, checkVersionFiles},
}

// ListNames returns the name of every check, sorted. It includes those that the ELF edits run themselves.
func ListNames() []string {
	names := native.ListCheckNames()
	for _, check := range checks {
		names = append(names, check.name)
	}
	slices.Sort(names)
	return names
}

// ValidateWheel returns the findings that r introduced and does not ignore, joined. w is the edited wheel, and upstream
// its former name, which is the zero Name for a generated wheel.
func ValidateWheel(ctx context.Context, w *wheel.Wheel, upstream wheelname.Name, r recipe.Resolved) error {
	s := newWheelSubject(w)
	s.upstream = upstream
	return s.validate(ctx, r)
}

// ValidateSdist is ValidateWheel for an edited sdist.
func ValidateSdist(ctx context.Context, archive *sdist.Archive, upstreamDistribution string, r recipe.Resolved) error {
	s := &subject{files: archive, metadataPath: sdist.MetadataFile, readUpstream: archive.ReadUpstream}
	s.upstream.Distribution = upstreamDistribution
	return s.validate(ctx, r)
}

// ListFindings returns what the checks find in any wheel, as if it had no upstream and every member were new.
func ListFindings(ctx context.Context, w *wheel.Wheel) ([]Finding, error) {
	return NewAuditor(w).ListFindings(ctx)
}

func (s *subject) validate(ctx context.Context, r recipe.Resolved) error {
	s.recipe = r
	findings, err := s.runChecks(ctx)
	errs := []error{err}
	for _, f := range findings {
		errs = append(errs, f)
	}
	return errors.Join(errs...)
}

func (s *subject) runChecks(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	for _, check := range checks {
		if check.wheelOnly && s.wheel == nil || slices.Contains(s.recipe.IgnoreChecks, check.name) {
			continue
		}
		messages, err := check.run(s)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, fmt.Errorf("check %s: %w", check.name, err)
		}
		for _, message := range textutil.Truncate(messages, maxFindings) {
			findings = append(findings, Finding{Check: check.name, Message: message})
		}
	}
	return findings, nil
}
