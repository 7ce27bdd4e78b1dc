package rewrite

import (
	"fmt"
	"maps"
	"slices"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
)

// FindPin returns the SHA-256 that a recipe requires of the wheel with that file name, or nil.
func FindPin(r recipe.Input, filename string) (*digest.SHA256, error) {
	if len(r.UpstreamHashes) == 0 {
		return r.SHA256, nil
	}
	name, err := wheelname.Parse(filename)
	if err != nil {
		return nil, err
	}
	filenames := slices.Sorted(maps.Keys(r.UpstreamHashes))
	for _, key := range filenames {
		if other, err := wheelname.Parse(key); err != nil {
			return nil, fmt.Errorf("upstream_hashes: %w", err)
		} else if other.String() != name.String() {
			continue
		}
		pin := r.UpstreamHashes[key]
		if r.SHA256 != nil && *r.SHA256 != pin {
			return nil, fmt.Errorf("sha256 is %s, but upstream_hashes gives %s for %s", r.SHA256, pin, key)
		}
		return &pin, nil
	}
	return nil, fmt.Errorf("%s is not among the recipe's upstream_hashes%s", filename, textutil.DidYouMean(filename, filenames))
}
