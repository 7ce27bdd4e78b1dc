package install

import (
	"context"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/wheel"
)

// Extract writes every member but RECORD at its archive path, and validates the wheel.
func Extract(ctx context.Context, w *wheel.Wheel, dir string) error {
	out := atomicfile.NewTree(ctx, dir)
	err := w.ForEach(w.Members(), func(member *wheel.Member) error {
		return out.Create(member.Name(), member.Executable(), func(file atomicfile.ChunkedFile) error {
			_, err := member.WriteTo(file)
			return err
		})
	})
	if err != nil {
		return err
	}
	return w.Validate()
}
