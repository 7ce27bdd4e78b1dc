//go:build integration

package harness

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// ExpectEqual reports a non-fatal failure unless actual equals expected.
func ExpectEqual[T comparable](t testing.TB, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s:\n  actual %v\nexpected %v", label, actual, expected)
	}
}

// ExpectText reports a non-fatal failure unless text contains all substrings.
func ExpectText(t testing.TB, text string, substrings ...string) {
	t.Helper()
	if missing := slices.DeleteFunc(slices.Clone(substrings), func(expected string) bool { return strings.Contains(text, expected) }); len(missing) > 0 {
		t.Errorf("%q not found in:\n%s", missing, text)
	}
}

// HashFile returns a file's SHA-256, in hex.
func HashFile(t testing.TB, path string) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256([]byte(ReadFile(t, path))))
}
