// Package limits defines the maximum sizes of inputs. A test checks that docs/reference/guarantees.md has
// a row for each constant, with its comment and its value.
package limits

import (
	"bytes"
	"fmt"
)

// Sizes are in bytes, and are written as shifts.
const (
	Archive          = 64 << 30    // A wheel or sdist file
	Member           = 32 << 30    // One member, expanded
	Expanded         = 128 << 30   // All members, expanded
	Members          = 1_000_000   // Members of an archive
	Name             = 4 << 10     // A member's name
	CentralDirectory = 256 << 20   // The central directory, or an sdist's headers
	Record           = 256 << 20   // RECORD
	RecordOverhead   = 4 << 20     // RECORD, beyond two rows for each member
	RecordRows       = 2 * Members // Rows of RECORD
	Metadata         = 16 << 20    // METADATA, WHEEL, entry points, a version file, a JSON manifest
	InMemory         = 128 << 20   // A member that is patched, taken from a source pin or shown in a diff
	Patch            = 64 << 20    // A patch file
	Lines            = 2_000_000   // Lines of a patch, or of a member that is patched or shown in a diff
	Recipe           = 4 << 20     // A recipe, pyproject.toml, key or .netrc
	Document         = 64 << 20    // A lock file, index page, provenance file or signature
	Marker           = 64 << 10    // An environment marker
	MarkerNesting    = 64          // Nested parentheses in a marker
	Specifiers       = 1000        // Version specifiers in a requirement
	RequirementPairs = 200_000     // Pairs of requirements that are compared for a conflict
	LinkHops         = 40          // Symlinks on the way to a file of an sdist
	LinkTarget       = 1 << 10     // A symlink's target in an sdist
	GPUEntries       = 1_000_000   // Fat binary containers and entries in an ELF member, and pointers to them
)

// Check fails if size exceeds limit. subject names what was measured, such as "member pkg/a.so".
func Check(subject string, size, limit int64) error {
	if size <= limit {
		return nil
	}
	return fmt.Errorf("%s is %d bytes, over the limit of %s", subject, size, FormatSize(limit))
}

// CheckLines fails if text has more than Lines lines. Each line costs memory regardless of its length.
func CheckLines(subject string, text []byte) error {
	if lines := bytes.Count(text, []byte("\n")); lines > Lines {
		return fmt.Errorf("%s has %d lines, over the limit of %d", subject, lines, Lines)
	}
	return nil
}

// FormatSize formats a byte count with a binary unit, such as "4 MiB".
func FormatSize(count int64) string {
	value, unit := float64(count), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if value < 1024 {
			break
		}
		value, unit = value/1024, larger
	}
	return fmt.Sprintf("%.4g %s", value, unit)
}
