package pin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

// Request selects the wheels to pin.
type Request struct {
	Project string
	// If Versions matches several versions in an index, the newest is selected.
	Versions pep440.Specifiers
	Filter   Filter
	// DeferChecks is for a caller that passes FindListed's result to download.FetchListed for each wheel that it uses.
	DeferChecks bool
}

type candidate struct {
	file
	parsed wheelname.Name
}

func (c candidate) version() pep440.Version { return c.parsed.Version }

// selectWheels returns the matching wheels of one public version, with all its local labels, sorted by name.
func (l Listing) selectWheels(request Request) (selected []candidate, notes []string, err error) {
	all := l.findWheels(request.Project)
	if len(all) == 0 {
		return nil, nil, fmt.Errorf("found no wheels of %s; build one from its sdist first", request.Project)
	}
	allowed := filterWheels(all, func(c candidate) bool { return request.Versions.Contains(c.version()) })
	if len(allowed) == 0 {
		return nil, nil, fmt.Errorf("no wheel matches %s%s; available versions: %s", request.Project, request.Versions, formatVersions(all))
	}
	if selected, err = request.Filter.apply(allowed); err != nil {
		return nil, nil, err
	}

	_, isExact := request.Versions.ExactVersion()
	isExact = isExact || strings.HasPrefix(request.Versions.String(), "===")
	// PEP 592: yanked files are selected only for an exact version that has no other files.
	selected = preferWheels(selected, func(c candidate) bool { return !c.yanked })
	if selected[0].yanked && !isExact {
		return nil, nil, fmt.Errorf("every matching wheel was yanked; to pin one anyway, specify ==VERSION with one of %s", formatVersions(selected))
	}
	if !isExact && !l.locked {
		selected = selectNewest(selected)
	}
	first, last := selected[0], selected[len(selected)-1]
	if pep440.Compare(first.version().Public(), last.version().Public()) != 0 {
		return nil, nil, fmt.Errorf("several versions match: %s; specify one, as in %s==%s", formatVersions(selected), request.Project, last.version().Public())
	}
	if pep440.Compare(first.version(), last.version()) != 0 {
		notes = append(notes, fmt.Sprintf("the pin covers the versions %s; to select one, specify %s===%s", formatVersions(selected), request.Project, first.version()))
	}
	// Every glob must also match within the selected version.
	if _, err := request.Filter.apply(selected); err != nil {
		return nil, nil, fmt.Errorf("version %s: %w", first.version(), err)
	}
	if first.yanked {
		notes = append(notes, strings.TrimSuffix(fmt.Sprintf("%s %s was yanked: %s", request.Project, first.version(), first.yankedReason), ": "))
	}
	return selected, notes, nil
}

// findWheels returns the project's wheels, oldest first. Like installers, it ignores all other files.
func (l Listing) findWheels(project string) (wheels []candidate) {
	project = pep508.NormalizeName(project)
	for _, f := range l.files {
		if parsed, err := wheelname.Parse(f.name); err == nil && pep508.NormalizeName(parsed.Distribution) == project {
			wheels = append(wheels, candidate{f, parsed})
		}
	}
	slices.SortStableFunc(wheels, func(a, b candidate) int {
		return cmp.Or(pep440.Compare(a.version(), b.version()), strings.Compare(a.name, b.name))
	})
	return wheels
}

// selectNewest returns the wheels of the newest public version, which is a pre-release only if there is no final release.
func selectNewest(wheels []candidate) []candidate {
	wheels = preferWheels(wheels, func(c candidate) bool { return !isPrerelease(c.version()) })
	last := wheels[len(wheels)-1].version().Public()
	return filterWheels(wheels, func(c candidate) bool { return pep440.Compare(c.version().Public(), last) == 0 })
}

func isPrerelease(v pep440.Version) bool {
	return slices.ContainsFunc(v.Suffixes(), func(suffix string) bool { return !strings.HasPrefix(suffix, "post") })
}

func filterWheels(wheels []candidate, predicate func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(wheels), func(c candidate) bool { return !predicate(c) })
}

// preferWheels returns the wheels that satisfy predicate, or all of them if none does.
func preferWheels(wheels []candidate, predicate func(candidate) bool) []candidate {
	if kept := filterWheels(wheels, predicate); len(kept) > 0 {
		return kept
	}
	return wheels
}

func formatVersions(wheels []candidate) string {
	var versions []string
	for _, c := range wheels {
		versions = append(versions, c.version().String())
	}
	return joinTruncated(slices.Compact(versions))
}

// joinTruncated joins items with commas, eliding all but the last maxItems.
func joinTruncated(items []string) string {
	const maxItems = 12
	if len(items) > maxItems {
		items = append([]string{"..."}, items[len(items)-maxItems:]...)
	}
	return strings.Join(items, ", ")
}

// FindNewest returns the newest release after current that is not yanked, preferably with the same local label, or else
// current. It is a pre-release only if current is one.
func (l Listing) FindNewest(project string, current pep440.Version) pep440.Version {
	newest := current
	for _, c := range l.findWheels(project) {
		version, order := c.version(), pep440.Compare(c.version().Public(), newest.Public())
		if !c.yanked && (isPrerelease(current) || !isPrerelease(version)) && (order > 0 || order == 0 && newest != current && version.Local() == current.Local()) {
			newest = version
		}
	}
	return newest
}
