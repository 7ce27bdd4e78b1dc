package provenance

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/base/digest"
)

type ignoredVulnerability struct {
	ID     string `toml:"id"`
	Reason string `toml:"reason"`
}

func formatHashNote(archive digest.SHA256) string { return "(SHA-256 " + archive.String() + ")" }

// encodeOSVScannerConfig returns an osv-scanner.toml. osv-scanner ignores an ID in every version of
// a package, so a fix is listed only if all the given archives of its project have it.
func encodeOSVScannerConfig(provenances ...*Provenance) ([]byte, error) {
	var text bytes.Buffer
	text.WriteString("# osv-scanner ignores these IDs in every package. Use this file only for scans of:\n")
	entriesByProject, archivesByProject := map[string][]string{}, map[string][]*Provenance{}
	for _, p := range sortByOutput(provenances) {
		fmt.Fprintf(&text, "#   %q %s\n", p.OutputWheel.Filename, formatHashNote(p.OutputWheel.SHA256))
		entriesByProject[p.Name] = append(entriesByProject[p.Name], p.listFixEntries()...)
		archivesByProject[p.Name] = append(archivesByProject[p.Name], p)
	}
	reasons := map[string]string{}
	for _, project := range slices.Sorted(maps.Keys(archivesByProject)) {
		fixes, err := parseFixes(entriesByProject[project])
		if err != nil {
			return nil, err
		}
		var versions []string
		var fixedIDs []map[string]bool
		for _, p := range archivesByProject[project] {
			own, _ := parseFixes(p.listFixEntries()) // cannot fail: the entries were parsed above
			isFixed := map[string]bool{}
			for _, id := range slices.Concat(own...) {
				isFixed[id] = true
			}
			versions, fixedIDs = append(versions, p.Version), append(fixedIDs, isFixed)
		}
		reason := fmt.Sprintf("Fixed in %s %s", project, strings.Join(slices.Compact(versions), ", "))
		for _, ids := range fixes {
			unfixedIndex := slices.IndexFunc(fixedIDs, func(isFixed map[string]bool) bool {
				return !slices.ContainsFunc(ids, func(id string) bool { return isFixed[id] })
			})
			if unfixedIndex >= 0 {
				fmt.Fprintf(&text, "# %s is omitted, because %q does not declare that fix.\n", ids[0], archivesByProject[project][unfixedIndex].OutputWheel.Filename)
				continue
			}
			for _, id := range ids {
				reasons[id] = reason
			}
		}
	}
	var config struct {
		IgnoredVulns []ignoredVulnerability `toml:"IgnoredVulns,omitempty"`
	}
	for _, id := range slices.Sorted(maps.Keys(reasons)) {
		config.IgnoredVulns = append(config.IgnoredVulns, ignoredVulnerability{id, reasons[id]})
	}
	err := toml.NewEncoder(&text).Encode(config)
	return text.Bytes(), err
}
