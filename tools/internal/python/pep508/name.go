// Package pep508 parses Python distribution names, requirements and environment markers.
package pep508

import (
	"fmt"
	"strings"
)

const (
	nameSeparators = "._-"
	nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" + nameSeparators
)

// NormalizeName returns the form in which names of distributions and extras are compared: my-name.
func NormalizeName(name string) string {
	var normalized strings.Builder
	afterSeparator := false
	for _, r := range strings.ToLower(name) {
		separator := strings.ContainsRune(nameSeparators, r)
		if !separator {
			normalized.WriteRune(r)
		} else if !afterSeparator {
			normalized.WriteByte('-')
		}
		afterSeparator = separator
	}
	return normalized.String()
}

// SameName reports whether two names are equal after normalization.
func SameName(a, b string) bool { return NormalizeName(a) == NormalizeName(b) }

// EscapeName returns the form that file names use: my_name.
func EscapeName(name string) string { return strings.ReplaceAll(NormalizeName(name), "-", "_") }

// CheckName returns an error unless name is a valid distribution or extra name.
func CheckName(name string) error {
	if name == "" || strings.TrimLeft(name, nameCharacters) != "" || strings.Trim(name, nameSeparators) != name {
		return fmt.Errorf("%.100q is not a name: expected ASCII letters and digits, with dots, hyphens or underscores only between them", name)
	}
	return nil
}
