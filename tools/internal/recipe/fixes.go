package recipe

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/pep440"
)

// maxFixLabelLength leaves 127 of a file name's 255 bytes for the rest of a wheel's name, after the longest document suffix.
const maxFixLabelLength = 110

var (
	genericIDPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*(-[A-Za-z0-9][A-Za-z0-9:._]*)+$`)
	})
	knownIDPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(CVE-\d{4}-\d{4,}|PYSEC-\d{4}-\d+|GHSA(-[a-z0-9]{4}){3})$`)
	})
)

// ParseFixEntry returns the IDs in an entry of `fixes`, ID[,ALIAS...]. Each has its database's letter case, since
// scanners compare IDs exactly.
func ParseFixEntry(entry string) (ids []string, err error) {
	for text := range strings.SplitSeq(entry, ",") {
		id, pattern := strings.TrimSpace(text), genericIDPattern
		database, rest, _ := strings.Cut(id, "-")
		switch database = strings.ToUpper(database); database {
		case "CVE", "GHSA", "PYSEC":
			id, pattern = database+"-"+strings.ToLower(rest), knownIDPattern
		}
		if !pattern().MatchString(id) {
			return nil, fmt.Errorf("`fixes`: %q is not a vulnerability ID; expected one such as CVE-2025-50181 or GHSA-pq67-6m6q-mj2v, with any aliases after commas", text)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (r Recipe) listFixEntries() []string {
	entries := slices.Clone(r.Fixes)
	for _, patch := range r.Patches {
		entries = append(entries, patch.Fixes...)
	}
	return entries
}

// deriveFixLabel validates the IDs of the recipe and its patches. It returns the default local_version, which keeps
// scanners from applying the fixes to upstream, or "" if there are no fixes or the recipe sets a name or version.
// rules/private/fix_label.bzl repeats it.
func (r Recipe) deriveFixLabel() (string, error) {
	entries := r.listFixEntries()
	if len(entries) == 0 {
		return "", nil
	}
	ids, err := ParseFixEntry(strings.Join(entries, ","))
	if err != nil || r.Rename+r.Version+r.LocalVersion != "" {
		return "", err
	}
	versions := make([]pep440.Version, len(ids))
	for index, id := range ids {
		versions[index], _ = pep440.Parse("0+" + formatLabelSegments(id)) // cannot fail: the ID is valid
	}
	// In descending order, an additional ID always raises the version, so installers prefer the wheel with more fixes.
	slices.SortFunc(versions, func(a, b pep440.Version) int { return pep440.Compare(b, a) })
	var labels []string
	for _, version := range slices.Compact(versions) {
		labels = append(labels, version.Local())
	}
	label := strings.Join(labels, ".")
	if len(label) > maxFixLabelLength {
		return "", fmt.Errorf("the local version label derived from `fixes` would have %d characters, over the limit of %d; set `local_version`", len(label), maxFixLabelLength)
	}
	return label, nil
}

// formatLabelSegments joins an ID's alphanumeric parts with dots. A label loses case, punctuation and leading zeros, so
// the ID of an unknown database also gets a checksum: Java's String.hashCode, the only hash function in Starlark.
func formatLabelSegments(id string) string {
	segments := strings.Join(strings.FieldsFunc(id, func(character rune) bool { return strings.ContainsRune("-:._", character) }), ".")
	if knownIDPattern().MatchString(id) {
		return segments
	}
	var checksum uint32
	for _, character := range id {
		checksum = 31*checksum + uint32(character)
	}
	return fmt.Sprintf("%s.%x", segments, checksum)
}
