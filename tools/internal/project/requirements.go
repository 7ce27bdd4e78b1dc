package project

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rules_rewheel/tools/internal/index/pin"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

// checkRequirements fails unless the edited lock satisfies the requirements that recipes added or changed.
// It returns the dependency edges that the lock lacks for them.
func (e *lockEdit) checkRequirements(edited *lockfile.Lock, changed []target) (map[int][]lockfile.Dependency, error) {
	edges := map[int][]lockfile.Dependency{}
	entries := slices.Clone(edited.Packages)
	for _, included := range e.includes {
		entries = append(entries, included.Packages...)
	}
	var problems []error
	for _, t := range changed {
		entry := e.lock.Packages[t.entryIndex]
		problems = append(problems, e.checkRequiresPython(t))
		var lines []string
		for _, built := range t.Wheels {
			lines = append(lines, built.Output.NewRequires...)
		}
		slices.Sort(lines)
		for _, line := range slices.Compact(lines) {
			requirement, err := pep508.Parse(line)
			name := pep508.NormalizeName(requirement.Name)
			if err != nil || name == t.Name || !e.isActive(entry, requirement, nil) {
				continue
			}
			var versions []string
			isSatisfied := false
			for _, other := range entries {
				if other.Name == name {
					versions = append(versions, fmt.Sprint(other.Version))
					isSatisfied = isSatisfied || other.Version == nil || requirement.Specifiers.Contains(*other.Version)
				}
			}
			const remedy = "add that requirement to the project's own and resolve the lock again, or change the recipe; then run rewheel build and rewheel lock"
			switch {
			case len(versions) == 0 && (edited.Format == lockfile.UV || e.isActive(entry, requirement, getHostEnvironment())):
				problems = append(problems, fmt.Errorf("patched %s requires %s, which is not in %s; %s", t.Name, line, e.LockPath(), remedy))
			case len(versions) > 0 && !isSatisfied:
				problems = append(problems, fmt.Errorf("patched %s requires %s, but %s has %s %s; %s", t.Name, line, e.LockPath(), name, strings.Join(versions, ", "), remedy))
			case edited.Format != lockfile.UV || hasEdge(entry, requirement, len(versions)):
			case len(versions) == 1 && len(requirement.Extras)+len(requirement.Marker.Extras()) == 0:
				edges[t.entryIndex] = append(edges[t.entryIndex], lockfile.Dependency{Name: name, Marker: requirement.Marker.String()})
			default:
				command := shellquote.Join("uv", "lock", "--find-links", e.resolvePath(e.config.OutputDir), "--upgrade-package", t.Name+"=="+t.OutputVersion)
				problems = append(problems, fmt.Errorf("patched %s requires %s, which has extras or several locked versions, so only a resolver can add it to %s; run %s, then rewheel lock",
					t.Name, line, e.LockPath(), command))
			}
		}
	}
	return edges, errors.Join(problems...)
}

// hasEdge reports whether uv installs requirement, which is locked at versionCount versions, as a dependency of entry.
func hasEdge(entry lockfile.Package, requirement pep508.Requirement, versionCount int) bool {
	return slices.ContainsFunc(entry.Dependencies, func(edge lockfile.Dependency) bool {
		lacksExtra := slices.ContainsFunc(requirement.Extras, func(extra string) bool { return !slices.Contains(edge.Extras, pep508.NormalizeName(extra)) })
		// uv rewrites markers, so only their presence is compared.
		isNarrower := edge.Marker != "" && requirement.Marker.String() == "" && versionCount == 1
		return pep508.SameName(edge.Name, requirement.Name) && !lacksExtra && !isNarrower &&
			(edge.Group == "" || slices.Contains(requirement.Marker.Extras(), edge.Group))
	})
}

// checkRequiresPython fails if a recipe's Requires-Python excludes the oldest Python for which the lock installs the package.
// Like uv, it ignores newer versions, since a lock rarely has an upper bound.
func (e *lockEdit) checkRequiresPython(t target) error {
	for _, built := range t.Wheels {
		required, err := pep440.ParseSpecifiers(built.Output.NewRequiresPython)
		if err != nil || built.Output.NewRequiresPython == "" {
			continue
		}
		oldest, found := e.findOldestPython(e.lock.Packages[t.entryIndex])
		name, _ := wheelname.Parse(built.Output.Filename) // planWheel has derived it
		var interpreter pin.Interpreter
		if found && !required.Contains(oldest) && (interpreter.Set(oldest.String()) != nil || interpreter.SupportsTags(name)) {
			return fmt.Errorf("patched %s requires Python %s, but %s installs it for Python %s; raise the project's requires-python and resolve the lock again, or change requires_python",
				t.Name, built.Output.NewRequiresPython, e.LockPath(), oldest)
		}
	}
	return nil
}

// findOldestPython returns the oldest Python 3 that satisfies the lock's requires-python and a marker that selects entry.
func (e *lockEdit) findOldestPython(entry lockfile.Package) (oldest pep440.Version, found bool) {
	supported, err := pep440.ParseSpecifiers(e.lock.RequiresPython)
	if err != nil || e.lock.RequiresPython == "" {
		return oldest, false
	}
	var markers []string
	for _, edge := range e.listIncomingEdges(entry) {
		markers = append(markers, edge.Marker)
	}
	if e.lock.Format != lockfile.UV || len(markers) == 0 {
		markers = []string{entry.Marker}
	}
	const componentLimit = 40 // exceeds every minor and micro version
	for minor := range componentLimit {
		for micro := range componentLimit {
			version := parseVersion(fmt.Sprintf("3.%d.%d", minor, micro))
			if supported.Contains(version) && slices.ContainsFunc(markers, func(marker string) bool {
				requirement, err := pep508.Parse(entry.Name + ";" + marker)
				return err != nil || requirement.Marker.MayMatch(map[string]string{"python_version": fmt.Sprint("3.", minor), "python_full_version": version.String()})
			}) {
				return version, true
			}
		}
	}
	return oldest, false
}

// listIncomingEdges returns the edges of the team's lock that lead to entry.
func (e *lockEdit) listIncomingEdges(entry lockfile.Package) (edges []lockfile.Dependency) {
	for _, dependent := range e.lock.Packages {
		for _, edge := range dependent.Dependencies {
			if edge.Name == entry.Name && (edge.Version == "" || edge.Version == fmt.Sprint(entry.Version)) {
				edges = append(edges, edge)
			}
		}
	}
	return edges
}

// getHostEnvironment stands for the platform of a lock that was resolved for only one.
func getHostEnvironment() map[string]string {
	return map[string]map[string]string{
		"linux":   {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
		"darwin":  {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
		"windows": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
	}[runtime.GOOS]
}

// isActive reports whether one of entry's requirements may apply, with the extras that the lock requests of entry.
func (e *lockEdit) isActive(entry lockfile.Package, requirement pep508.Requirement, platform map[string]string) bool {
	extras := append([]string{""}, entry.Extras...)
	for _, edge := range e.listIncomingEdges(entry) {
		extras = append(extras, edge.Extras...)
	}
	return slices.ContainsFunc(extras, func(extra string) bool {
		environment := map[string]string{"extra": pep508.NormalizeName(extra)}
		maps.Copy(environment, platform)
		return requirement.Marker.MayMatch(environment)
	})
}
