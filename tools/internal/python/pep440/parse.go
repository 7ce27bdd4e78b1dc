package pep440

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	digits     = "0123456789"
	whitespace = " \t\n\r\f\v"
)

// Parse parses and normalizes a PEP 440 version.
func Parse(text string) (Version, error) {
	version, ok := parse(strings.Trim(text, whitespace))
	if !ok {
		return Version{}, fmt.Errorf("%.100q is not a version: expected one such as 1.2.3, 2.0rc1 or 1.2.3+acme.1 (PEP 440)", text)
	}
	return version, nil
}

// publicPattern matches the spellings of a lowercase public version that PEP 440 allows.
var publicPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		epochAndRelease = `v?(?:(\d+)!)?(\d+(?:\.\d+)*)`
		pre             = `(?:[._-]?(alpha|a|beta|b|preview|pre|c|rc)[._-]?(\d*))?`
		post            = `(-\d+|[._-]?(?:post|rev|r)[._-]?\d*)?`
		dev             = `([._-]?dev[._-]?\d*)?`
	)
	return regexp.MustCompile("^" + epochAndRelease + pre + post + dev + "$")
})

var normalizedPhases = map[string]string{"alpha": "a", "beta": "b", "preview": "rc", "pre": "rc", "c": "rc"}

func parse(text string) (v Version, ok bool) {
	public, label, hasLabel := strings.Cut(text, "+")
	match := publicPattern().FindStringSubmatch(lowerASCII(public))
	if v.local, ok = normalizeLocal(label); match == nil || hasLabel && !ok {
		return Version{}, false
	}
	epoch, release, phase, pre, post, dev := match[1], strings.Split(match[2], "."), match[3], match[4], match[5], match[6]
	for i, number := range release {
		release[i] = trimZeros(number)
	}
	v.epoch, v.release, v.phase = strings.TrimLeft(epoch, "0"), strings.Join(release, "."), cmp.Or(normalizedPhases[phase], phase)
	v.pre, v.post, v.dev = parseSuffixNumber(phase+pre), parseSuffixNumber(post), parseSuffixNumber(dev)
	return v, true
}

// parseSuffixNumber returns the number of a suffix such as "-beta.2", which is 0 if omitted, or "" for an absent suffix.
func parseSuffixNumber(suffix string) string {
	if suffix == "" {
		return ""
	}
	return trimZeros(suffix[len(strings.TrimRight(suffix, digits)):])
}

func normalizeLocal(label string) (string, bool) {
	dotted := strings.ReplaceAll(strings.ReplaceAll(lowerASCII(label), "-", "."), "_", ".")
	segments := strings.Split(dotted, ".")
	for i, segment := range segments {
		if segment == "" || strings.TrimLeft(segment, digits+"abcdefghijklmnopqrstuvwxyz") != "" {
			return "", false
		}
		if isNumber(segment) {
			segments[i] = trimZeros(segment)
		}
	}
	return strings.Join(segments, "."), true
}

// lowerASCII returns non-ASCII text unchanged, because strings.ToLower maps the Kelvin sign to "k".
func lowerASCII(text string) string {
	if utf8.RuneCountInString(text) != len(text) {
		return text
	}
	return strings.ToLower(text)
}

func isNumber(text string) bool {
	return text != "" && strings.TrimLeft(text, digits) == ""
}

func trimZeros(number string) string {
	return cmp.Or(strings.TrimLeft(number, "0"), "0")
}
