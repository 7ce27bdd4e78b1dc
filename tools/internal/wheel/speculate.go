package wheel

import (
	"io"
	"reflect"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/archive/rope"
)

// speculativeHash is a predicted overlay and the exact hash of the member with that overlay applied. Both
// exclude the overlay's tail, which often copies mispredicted bytes.
type speculativeHash struct {
	overlay *rope.Overlay
	sums    *checksums
}

// isValidFor reports whether the hash lacks only overlay.Tail.
func (h speculativeHash) isValidFor(overlay *rope.Overlay) bool {
	return h.sums != nil && reflect.DeepEqual(h.overlay, overlay.WithoutTail())
}

// computeSpeculativeHash avoids a second pass over a large member. Its new header depends on its tail, so the
// new hash could otherwise start only after validation. With a predicted overlay, one pass computes both hashes.
func (m *Member) computeSpeculativeHash(magic string, speculate PlanFunc) (speculativeHash, error) {
	e := m.origin
	if m.Edited() || e.checkpointSpacing() == 0 || e.scanResult.Load() != nil {
		return speculativeHash{}, nil
	}
	if starts, err := m.startsWith(magic); !starts {
		return speculativeHash{}, err
	}
	overlay, err := speculate(m, deflate.NewSpeculativeReader(e.raw(), e.Size))
	if err != nil || overlay == nil {
		return speculativeHash{}, nil // a real error recurs with the exact contents
	}
	// Apply validates and sorts the spans, which Stream and the later comparison require. It reads nothing.
	if _, err := overlay.Apply(nil, e.Size); err != nil {
		return speculativeHash{}, nil
	}
	original := e.newScanner()
	result := speculativeHash{overlay.WithoutTail(), newChecksums(original)}
	return result, result.overlay.Stream(result.sums.newEditWriter(e.wheel.ctx, overlay), func(out io.Writer) error {
		_, err := original.scan(out)
		return err
	})
}
