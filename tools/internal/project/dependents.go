package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep508"
)

// optionalLookupTimeout bounds the metadata requests whose failure does not stop Lock.
const optionalLookupTimeout = 10 * time.Second

// checkDependents fails if a package's requirement accepts upstream's version and excludes the patched one.
func (e *lockEdit) checkDependents(ctx context.Context, changed []target) error {
	changed = slices.DeleteFunc(slices.Clone(changed), func(t target) bool { return t.Version == t.OutputVersion })
	dependents := e.lock.Packages
	if len(e.lock.Constraints) > 0 {
		project := lockfile.Package{Name: "the uv project", Requires: e.lock.Constraints}
		for _, t := range changed {
			project.Dependencies = append(project.Dependencies, lockfile.Dependency{Name: t.Name})
		}
		dependents = append(slices.Clip(dependents), project)
	}
	optionalCtx, cancel := context.WithTimeout(ctx, optionalLookupTimeout)
	defer cancel()
	lookupErrs, err := mapParallel(dependents, func(dependent lockfile.Package) (lookupErr, err error) {
		// Only === can exclude a version that merely gains a label.
		isAtRisk := false
		dependencies := slices.DeleteFunc(slices.Clone(changed), func(t target) bool {
			hasEdge := slices.ContainsFunc(dependent.Dependencies, func(d lockfile.Dependency) bool { return d.Name == t.Name })
			if t.Name == dependent.Name || e.lock.HasGraph && !hasEdge {
				return true
			}
			isAtRisk = isAtRisk || parseVersion(t.OutputVersion).Public().String() != t.Version
			return false
		})
		if len(dependencies) == 0 {
			return nil, nil
		}
		lookupCtx := optionalCtx
		if isAtRisk {
			lookupCtx = ctx
		}
		lines, lookupErr := e.readDependentRequires(lookupCtx, dependent, isAtRisk || e.lock.HasGraph)
		if lookupErr != nil && isAtRisk && !errors.Is(lookupErr, errNoWheel) {
			return nil, fmt.Errorf("cannot read the requirements of %s, which may pin a patched package: %w", dependent.Name, lookupErr)
		}
		var problems []error
		for _, t := range dependencies {
			if line, found := e.findExcludingRequirement(dependent, lines, t); found {
				problems = append(problems, fmt.Errorf("%s requires %s, which excludes the patched version %s, so a resolver would take upstream; "+
					"give %s a build_tag instead of a new version, or change that requirement (for a locked package, with repins)", dependent.Name, line, t.OutputVersion, t.Name))
			}
		}
		return lookupErr, errors.Join(problems...)
	})
	var unchecked []string
	for index, lookupErr := range lookupErrs {
		if lookupErr != nil {
			unchecked = append(unchecked, dependents[index].Name)
		}
	}
	if len(unchecked) > 0 {
		e.Diagnostics = append(e.Diagnostics, fmt.Sprintf("the requirements of %s were not checked for a pin that excludes a patched version: %v",
			textutil.JoinTruncated(unchecked), cmp.Or(lookupErrs...)))
	}
	return err
}

func (e *lockEdit) findExcludingRequirement(dependent lockfile.Package, lines []string, t target) (line string, found bool) {
	var all, active []pep508.Requirement
	for _, line := range lines {
		if requirement, err := pep508.Parse(line); err == nil && pep508.SameName(requirement.Name, t.Name) {
			if all = append(all, requirement); e.isActive(dependent, requirement, nil) {
				active = append(active, requirement)
			}
		}
	}
	// An edge with no active requirement comes from an extra that the lock does not name.
	if len(active) == 0 && e.lock.HasGraph {
		active = all
	}
	for _, requirement := range active {
		if requirement.Specifiers.Contains(parseVersion(t.Version)) && !requirement.Specifiers.Contains(parseVersion(t.OutputVersion)) {
			return requirement.String(), true
		}
	}
	return "", false
}

// readDependentRequires reads the requirements of one of the entry's wheels: the patched wheel, the index's
// metadata file (PEP 658) or, if mayDownload is set, the upstream wheel.
func (e *lockEdit) readDependentRequires(ctx context.Context, entry lockfile.Package, mayDownload bool) ([]string, error) {
	if len(entry.Requires) > 0 {
		return entry.Requires, nil
	}
	record, err := e.findUpstream(ctx, entry, false)
	if err != nil {
		return nil, err
	}
	upstream := record.Wheels[0].Upstream
	for _, built := range e.state.Packages {
		if built.Wheels[0].Upstream.SHA256 == upstream.SHA256 {
			return readHeaders(ctx, e.getOutputPath(built.Wheels[0].Output.Filename), "Requires-Dist")
		}
	}
	if address, err := e.addCredentials(upstream.URL+".metadata", entry.Name); err == nil {
		page, err := download.ReadPage(ctx, address, "*/*")
		if metadata, parseErr := headers.Parse(page.Body); err == nil && parseErr == nil {
			if name, _, err := metadata.NameAndVersion(); err == nil && pep508.SameName(name, entry.Name) {
				return metadata.Values("Requires-Dist"), nil
			}
		}
		if !mayDownload {
			return nil, err
		}
	}
	path, err := e.fetchUpstream(ctx, entry.Name, upstream, nil)
	if err != nil {
		return nil, err
	}
	return readHeaders(ctx, path, "Requires-Dist")
}
