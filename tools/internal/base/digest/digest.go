// Package digest computes, parses and formats SHA-256 digests.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"strings"
)

// SHA256 is a digest. An optional digest is a pointer, because users pin all zeros to obtain the actual value.
type SHA256 [sha256.Size]byte

// Of hashes data.
func Of(data []byte) SHA256 { return sha256.Sum256(data) }

// Sum returns the current value of a hash created by sha256.New.
func Sum(h hash.Hash) SHA256 { return SHA256(h.Sum(nil)) }

// OfReader hashes r up to EOF, and also returns the byte count.
func OfReader(r io.Reader) (SHA256, int64, error) {
	h := sha256.New()
	size, err := io.Copy(h, r)
	return Sum(h), size, err
}

// Parse reads 64 hex digits in either case, with or without a "sha256:" or "sha256=" prefix.
func Parse(text string) (SHA256, error) {
	digits := strings.ToLower(strings.TrimSpace(text))
	digits = strings.TrimPrefix(strings.TrimPrefix(digits, "sha256:"), "sha256=")
	raw, err := hex.DecodeString(digits)
	if err != nil || len(raw) != sha256.Size {
		return SHA256{}, fmt.Errorf("%q is not a SHA-256: expected 64 hex digits", text)
	}
	return SHA256(raw), nil
}

// String returns d in lowercase hex.
func (d SHA256) String() string { return hex.EncodeToString(d[:]) }

// MarshalText writes d in lowercase hex.
func (d SHA256) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText accepts the same formats as Parse.
func (d *SHA256) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}

// MismatchError reports content whose digest differs from the expected one.
type MismatchError struct {
	Subject          string // the file or member that was hashed; optional
	Expected, Actual SHA256
	Hint             string // the remedy; optional
}

func (e *MismatchError) Error() string {
	message := fmt.Sprintf("SHA-256 mismatch: expected %s, got %s", e.Expected, e.Actual)
	if e.Subject != "" {
		message = e.Subject + ": " + message
	}
	if e.Hint != "" {
		message += "; " + e.Hint
	}
	return message
}
