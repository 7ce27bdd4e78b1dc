// Package pep440 parses, normalizes and compares Python versions and version specifiers.
package pep440

import (
	"cmp"
	"fmt"
	"strings"
)

// Version is a normalized version. Two are == when their strings are equal; Compare also equates
// 1.0 with 1.0.0. Numbers are stored as strings, since they are unbounded; "" is an absent part.
type Version struct {
	epoch   string
	release string
	phase   string // a, b or rc
	pre     string
	post    string
	dev     string
	local   string
}

// String returns the normalized form.
func (v Version) String() string {
	text := v.release
	if v.epoch != "" {
		text = v.epoch + "!" + text
	}
	text += v.phase + v.pre
	if v.post != "" {
		text += ".post" + v.post
	}
	if v.dev != "" {
		text += ".dev" + v.dev
	}
	if v.local != "" {
		text += "+" + v.local
	}
	return text
}

// Epoch returns the number before the !, or "".
func (v Version) Epoch() string {
	return v.epoch
}

// Release returns the numbers of the release: 1, 2 and 3 for 1.2.3rc1.
func (v Version) Release() []string {
	return strings.Split(v.release, ".")
}

// Suffixes returns the pre-, post- and development release parts that v has: rc1 and dev2 for 1.0rc1.dev2.
func (v Version) Suffixes() []string {
	var suffixes []string
	for _, part := range [][2]string{{v.phase, v.pre}, {"post", v.post}, {"dev", v.dev}} {
		if part[1] != "" {
			suffixes = append(suffixes, part[0]+part[1])
		}
	}
	return suffixes
}

// Local returns the label after the +, or "".
func (v Version) Local() string {
	return v.local
}

// Public returns v without its local label.
func (v Version) Public() Version {
	v.local = ""
	return v
}

// WithLocal returns v with a local label, appended to the existing label if there is one.
func (v Version) WithLocal(label string) (Version, error) {
	local, ok := normalizeLocal(label)
	if !ok {
		return Version{}, fmt.Errorf("%q is not a local version label: expected ASCII letters and digits joined by single dots, without the +, such as acme.1", label)
	}
	if v.local != "" {
		local = v.local + "." + local
	}
	v.local = local
	return v, nil
}

// Compare returns -1, 0 or 1 as a is older than, the same as or newer than b.
func Compare(a, b Version) int {
	return cmp.Or(
		compareNumbers(a.epoch, b.epoch),
		compareReleases(a.release, b.release),
		strings.Compare(a.phaseRank(), b.phaseRank()),
		compareNumbers(a.pre, b.pre),
		compareNumbers(a.post, b.post),
		compareDev(a.dev, b.dev),
		compareLocals(a.local, b.local),
	)
}

// phaseRank sorts 1.0.dev1 before every pre-release of 1.0, and 1.0 after them.
func (v Version) phaseRank() string {
	switch {
	case v.phase != "":
		return v.phase
	case v.post == "" && v.dev != "":
		return ""
	}
	return "z"
}

// compareNumbers orders decimal strings without leading zeros, with "" first.
func compareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func compareDev(a, b string) int {
	if a == "" || b == "" {
		return compareNumbers(b, a)
	}
	return compareNumbers(a, b)
}

func compareReleases(a, b string) int {
	return compareDotted(a, b, func(x, y string) int {
		return compareNumbers(cmp.Or(x, "0"), cmp.Or(y, "0"))
	})
}

func compareLocals(a, b string) int {
	return compareDotted(a, b, func(x, y string) int {
		switch xNumeric, yNumeric := isNumber(x), isNumber(y); {
		case xNumeric && yNumeric:
			return compareNumbers(x, y)
		case xNumeric:
			return 1
		case yNumeric:
			return -1
		}
		return strings.Compare(x, y)
	})
}

// compareDotted compares segment by segment, padding the shorter operand with "".
func compareDotted(a, b string, compare func(x, y string) int) int {
	for a != "" || b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, ".")
		y, b, _ = strings.Cut(b, ".")
		if order := compare(x, y); order != 0 {
			return order
		}
	}
	return 0
}
