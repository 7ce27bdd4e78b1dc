// Package pyformats exposes the internal parsers to the differential tests against Python.
// Every function returns nil if its input is invalid.
package pyformats

import (
	"errors"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/record"
)

// NormalizeVersion returns the normalized version.
func NormalizeVersion(text string) any {
	version, err := pep440.Parse(text)
	return discardOnError(err, version.String())
}

// CompareVersions orders two versions.
func CompareVersions(a, b string) any {
	first, firstErr := pep440.Parse(a)
	second, secondErr := pep440.Parse(b)
	return discardOnError(errors.Join(firstErr, secondErr), pep440.Compare(first, second))
}

// ContainsVersion reports whether the specifiers allow the version.
func ContainsVersion(specifiers, text string) any {
	set, setErr := pep440.ParseSpecifiers(specifiers)
	version, err := pep440.Parse(text)
	if setErr != nil || err != nil {
		return nil
	}
	return set.Contains(version)
}

// ParseRequirement returns a requirement's components.
func ParseRequirement(text string) any {
	r, err := pep508.Parse(text)
	return discardOnError(err, map[string]any{
		"name": pep508.NormalizeName(r.Name), "extras": r.Extras, "url": r.URL,
		"specifiers": r.Specifiers.String(), "marker": r.Marker.String(),
	})
}

// EvaluateMarker evaluates a marker.
func EvaluateMarker(text, osName, pythonVersion, extra string) any {
	marker, err := pep508.ParseMarker(text)
	return discardOnError(err, marker.MayMatch(map[string]string{"os_name": osName, "python_version": pythonVersion, "extra": extra}))
}

// ParseHeaderValues returns the values of the header named key.
func ParseHeaderValues(text, key string) any {
	file, err := headers.Parse([]byte(text))
	if err != nil {
		return nil
	}
	return append([]string{}, file.Values(key)...)
}

// FormatRecord returns a RECORD that lists the paths without hashes.
func FormatRecord(paths []string) any {
	rows := make([]record.Row, len(paths))
	for i, path := range paths {
		rows[i] = record.Row{Path: path, Size: -1}
	}
	return string(record.Format(rows))
}

func discardOnError(err error, result any) any {
	if err != nil {
		return nil
	}
	return result
}
