package provenance

import "rules_rewheel/tools/internal/provenance/dsse"

// ListSuffixes returns the suffixes that Describes accepts: those of every document, and the signature's.
func ListSuffixes() []string {
	suffixes := []string{dsse.Suffix}
	for _, document := range Documents(true) {
		suffixes = append(suffixes, document.Suffix)
	}
	return suffixes
}
