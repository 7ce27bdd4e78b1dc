// Package check finds the reasons why an edit would not take effect, or would break what worked upstream.
package check

import (
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/finding"
	"rules_rewheel/tools/internal/base/textutil"
)

// Finding is defined in a lower layer, since package native reports findings too.
type Finding = finding.Finding

// ValidateNames fails if ignored, the value of ignore_checks, has an unknown name.
func ValidateNames(ignored []string) error {
	names := ListNames()
	for _, name := range ignored {
		if !slices.Contains(names, name) {
			return fmt.Errorf("`ignore_checks`: there is no check %q (the checks are %s)%s", name, strings.Join(names, ", "), textutil.DidYouMean(name, names))
		}
	}
	return nil
}
