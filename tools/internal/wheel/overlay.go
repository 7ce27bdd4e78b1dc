package wheel

import (
	"context"
	"fmt"
	"io"
	"sync"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// PlanFunc returns a member's overlay, or nil for none. It must not retain contents.
type PlanFunc func(member *Member, contents io.ReaderAt) (*rope.Overlay, error)

var memberBuffers = sync.Pool{New: func() any { return new([]byte) }}

// ApplyOverlays calls plan in parallel for each member that starts with magic, and splices the overlays into
// upstream's compressed bytes. The same pass validates the members. speculate is plan without side
// effects: it may receive incorrect contents, and affects only speed.
func (w *Wheel) ApplyOverlays(members []*Member, magic string, plan, speculate PlanFunc) error {
	if err := w.applyCachedScan(); err != nil {
		return err
	}
	return w.ForEach(members, func(member *Member) error {
		speculation, err := member.computeSpeculativeHash(magic, speculate)
		if err != nil {
			return err
		}
		buffer := memberBuffers.Get().(*[]byte)
		defer memberBuffers.Put(buffer)
		contents, index, err := member.openIfStartsWith(magic, buffer)
		if err != nil || contents == nil {
			return err
		}
		overlay, err := plan(member, contents)
		if err != nil || overlay == nil {
			return err
		}
		return w.applyOverlay(member, overlay, contents, index, speculation)
	})
}

func (m *Member) startsWith(magic string) (bool, error) {
	head, err := m.Head(len(magic))
	return err == nil && string(head) == magic, err
}

// openIfStartsWith returns nil contents if the member does not start with magic.
func (m *Member) openIfStartsWith(magic string, buffer *[]byte) (contents io.ReaderAt, index *deflate.Index, err error) {
	// Skip the prefix read if validation inflates the whole member anyway.
	if m.Edited() || m.origin.scanResult.Load() != nil || m.origin.wheel.options.TrustRecord {
		if starts, err := m.startsWith(magic); !starts {
			return nil, nil, err
		}
	}
	if m.Edited() {
		contents, err = m.Open()
		return contents, nil, err
	}
	if contents, index, err = m.origin.openWithIndex(buffer); err != nil {
		return nil, nil, err
	}
	if starts, err := m.startsWith(magic); !starts {
		return nil, nil, err
	}
	return contents, index, nil
}

func (w *Wheel) applyOverlay(member *Member, overlay *rope.Overlay, contents io.ReaderAt, index *deflate.Index, speculation speculativeHash) error {
	base := member.content
	view, err := overlay.Apply(contents, base.size())
	if err != nil {
		return fmt.Errorf("member %s: %w", member.name, err)
	}
	if err := limits.Check("member "+member.name, view.Size(), limits.Member); err != nil {
		return err
	}
	result := &editedContent{
		length: view.Size(),
		stream: func(out io.Writer) error { return overlay.Stream(contextWriter{w.ctx, out}, base.copyTo) },
		openView: func() (io.ReaderAt, error) {
			reopened, err := base.open()
			if err != nil {
				return nil, err
			}
			return overlay.Apply(reopened, base.size())
		},
	}

	sums, hashRest := newChecksums(w.hashes), result.stream
	if speculation.isValidFor(overlay) {
		sums, hashRest = speculation.sums, func(h io.Writer) error { _, err := h.Write(overlay.Tail); return err }
	} else if base.size() <= maxInMemorySize {
		hashRest = func(h io.Writer) error { return copySection(h, newRopeReader(view)) }
	}
	result.getSHA256 = sync.OnceValues(func() (digest.SHA256, error) {
		err := hashRest(sums.newEditWriter(w.ctx, overlay))
		return sums.sumSHA256(), err
	})
	if base.size() <= maxInMemorySize { // view is valid only during this call
		if _, err := result.getSHA256(); err != nil {
			return fmt.Errorf("member %s: %w", member.name, err)
		}
	}
	if overlay.IsInPlace() {
		// Hashing inflates a large member again. Only RECORD needs the hash, so Write computes it while copying.
		result.crc, err = overlay.CRC32(contents, base.size(), base.checksum())
	} else {
		_, err = result.getSHA256()
		result.crc = sums.crc32
	}
	if err != nil {
		return fmt.Errorf("member %s: %w", member.name, err)
	}

	switch {
	case member.Edited():
		result.deflated = w.newLazyCompressor(view)
	case index != nil && !w.options.Stored:
		spliced, err := w.splice(member.origin, *index, view, overlay)
		if err != nil {
			return fmt.Errorf("member %s: %w", member.name, err)
		}
		result.deflated = func() (*rope.Rope, error) { return spliced, nil }
	}
	member.content = result
	return nil
}

// newEditWriter returns the writer for the result of overlay. It omits the CRC for an in-place overlay, whose CRC32 method is faster.
func (s *checksums) newEditWriter(ctx context.Context, overlay *rope.Overlay) io.Writer {
	if overlay.IsInPlace() {
		return contextWriter{ctx, s.sha256}
	}
	return contextWriter{ctx, s}
}

func (w *Wheel) splice(e *entry, index deflate.Index, view *rope.Rope, overlay *rope.Overlay) (*rope.Rope, error) {
	changes, err := overlay.ListChanges(e.Size)
	if err != nil {
		return nil, err
	}
	changed := make([]deflate.Span, len(changes))
	for i, change := range changes {
		changed[i] = deflate.Span{Offset: change.Offset, Length: change.OldLength, Growth: change.NewLength - change.OldLength}
	}
	builder := w.spool.NewBuilder()
	out := spliceOutput{contextWriter{w.ctx, builder}, builder, e.raw()}
	if err := deflate.Splice(out, out.upstream, e.Size, index, view, view.Size(), changed); err != nil {
		return nil, err
	}
	return builder.Finish()
}

type spliceOutput struct {
	io.Writer
	builder  *rope.Builder
	upstream *io.SectionReader
}

func (o spliceOutput) CopyOriginal(offset, length int64) error {
	return o.builder.Append(o.upstream, offset, length)
}
