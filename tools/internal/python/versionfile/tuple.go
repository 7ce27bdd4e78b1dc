package versionfile

import (
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/pytoken"
)

// rewriteVersionTuple rewrites a's value if it is the old version as a tuple, and reports whether it is.
func (r *rewriter) rewriteVersionTuple(a assignment) bool {
	elements := a.elements()
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = element.Text
		if _, content, _, isString := element.SplitLiteral(); isString {
			texts[i] = content
		}
	}
	// setuptools-scm writes a plain tuple literal, always together with a version string.
	if a.role == roleVersionTuple && r.hasVersionString && len(elements) > 0 && a.value[0].Text == "(" {
		if !r.isOldTuple(texts) {
			return false
		}
		r.replaceVersion(elements[0].Start, elements[len(elements)-1].End(), r.formatSCMTuple(a, elements))
		return true
	}
	// Code unpacks and indexes a hand-written tuple, so replace its numbers and preserve its length.
	count := countLeadingNumbers(texts)
	release := r.to.Release()
	if count == 0 || !sameRelease(texts[:count], r.from.Release()) {
		return false
	}
	r.truncated = r.truncated || r.to.String() != strings.Join(release, ".") || len(trimTrailingZeros(release)) > count
	for i, element := range elements[:count] {
		number := "0"
		if i < len(release) {
			number = release[i]
		}
		opening, _, quote, _ := element.SplitLiteral()
		r.replaceVersion(element.Start, element.End(), opening+number+quote)
	}
	return true
}

// isOldTuple recognizes both setuptools-scm formats: (1, 2, 3, 'rc1') and the legacy (1, 2, '3rc1').
func (r *rewriter) isOldTuple(texts []string) bool {
	if len(texts) > 0 && texts[0] == r.from.Epoch()+"!" {
		texts = texts[1:]
	}
	count := countLeadingNumbers(texts)
	// A numeric local label looks like an additional release number.
	if count > 0 && count == len(texts) && texts[count-1] == r.from.Local() && count > len(r.from.Release()) {
		count--
	}
	return count > 0 && sameRelease(texts[:count], r.from.Release()) || r.isOldVersion(strings.Join(texts, "."))
}

// formatSCMTuple returns the elements that setuptools-scm writes for the new version.
func (r *rewriter) formatSCMTuple(a assignment, old []pytoken.Token) string {
	var elements []string
	if epoch := r.to.Epoch(); epoch != "" {
		elements = append(elements, r.quote+epoch+"!"+r.quote)
	}
	elements = append(elements, r.to.Release()...)
	for _, text := range append(r.to.Suffixes(), r.to.Local()) {
		if text != "" {
			elements = append(elements, r.quote+text+r.quote)
		}
	}
	trailingComma := slices.ContainsFunc(a.value, func(t pytoken.Token) bool {
		return t.Text == "," && t.Start > old[len(old)-1].Start
	})
	if len(elements) == 1 && !trailingComma {
		return elements[0] + ","
	}
	return strings.Join(elements, ", ")
}

func countLeadingNumbers(texts []string) int {
	for i, text := range texts {
		if text == "" || strings.Trim(text, "0123456789") != "" {
			return i
		}
	}
	return len(texts)
}

func sameRelease(a, b []string) bool {
	return slices.Equal(trimTrailingZeros(a), trimTrailingZeros(b))
}

func trimTrailingZeros(numbers []string) []string {
	for len(numbers) > 0 && numbers[len(numbers)-1] == "0" {
		numbers = numbers[:len(numbers)-1]
	}
	return numbers
}
