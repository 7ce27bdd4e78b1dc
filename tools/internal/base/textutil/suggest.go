// Package textutil formats and validates the text of messages and metadata lines.
package textutil

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns `; did you mean "x"?` for the candidate closest to input, or "" if none is similar.
func DidYouMean(input string, candidates []string) string {
	input = strings.ToLower(input)
	best, bestDistance := "", max(2, len(input)/2)+1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		distance := bestDistance
		switch lengthGap := max(len(lower)-len(input), len(input)-len(lower)); {
		case strings.HasSuffix(lower, "/"+input) || strings.HasSuffix(input, "/"+lower):
			distance = 1 // the same path, relative to another directory
		case lengthGap < bestDistance:
			distance = levenshtein.ComputeDistance(input, lower)
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
