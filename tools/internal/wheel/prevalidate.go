package wheel

import (
	"cmp"
	"slices"

	"rules_rewheel/tools/internal/archive/deflate"
)

// prevalidateMembers validates some members of a large wheel first, so that their errors are reported before
// gigabytes are inflated: the smallest ones, and those that appear to exceed their declared size by far.
func (w *Wheel) prevalidateMembers() error {
	const minWheelSize, budget, costPerMember = 512 << 20, 32 << 20, 2 << 10
	if w.upstream.totalBytes.Load() < minWheelSize || w.options.Lenient || w.hasCacheCandidate() {
		return nil
	}
	var selected []*entry
	var cost int64
	for _, e := range slices.SortedFunc(slices.Values(w.upstream.entries), func(a, b *entry) int { return cmp.Compare(a.Size, b.Size) }) {
		if cost += e.Size + costPerMember; cost <= budget || e.needsValidation() && e.mayExceedDeclaredSize() {
			selected = append(selected, e)
		}
	}
	return w.validateEntries(selected)
}

func (e *entry) mayExceedDeclaredSize() bool {
	// A stream below minSampledSize inflates to at most 16 MiB. margin allows for a prefix that compresses better than the rest.
	const minSampledSize, margin = 16 << 10, 8
	if e.CompressedSize > e.Size+e.Size/8+64 { // more than the worst-case DEFLATE overhead
		return true
	}
	if !e.isDeflated() || e.CompressedSize < minSampledSize {
		return false
	}
	estimate, err := deflate.EstimateSize(e.raw(), e.Size)
	return err != nil || estimate > margin*e.Size
}
