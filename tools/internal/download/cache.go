package download

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/filelock"
	"rules_rewheel/tools/internal/base/userfile"
)

// A cache is a directory that stores each file as sha256/HASH/NAME. Any entry may be deleted between runs.
type cache string

func (c cache) path(sum digest.SHA256, name string) string {
	return filepath.Join(string(c), "sha256", sum.String(), name)
}

func (c cache) incomingDir() string { return filepath.Join(string(c), "incoming") }

// contains hashes the entry, so that a corrupt one counts as missing.
func (c cache) contains(ctx context.Context, sum digest.SHA256, name string) bool {
	actual, err := userfile.ComputeSHA256(ctx, c.path(sum, name))
	return err == nil && actual == sum
}

// lock serializes the runs that need one file, so that only the first downloads it. Where locking is
// unsupported, each run downloads its own copy.
func (c cache) lock(ctx context.Context, sum digest.SHA256, name string) (unlock func(), err error) {
	if err := os.MkdirAll(c.incomingDir(), 0o777); err != nil {
		return nil, fmt.Errorf("%w; set XDG_CACHE_HOME to a writable directory", err)
	}
	unlock, err = filelock.Acquire(ctx, filepath.Join(c.incomingDir(), sum.String()+".lock"), fmt.Sprintf("is downloading %q", name))
	if err != nil {
		return func() {}, context.Cause(ctx)
	}
	return unlock, nil
}

// add stores a completed transfer under its hash.
func (c cache) add(ctx context.Context, t *transfer, name string) error {
	sum := digest.Sum(t.hash)
	if c.contains(ctx, sum, name) { // another run may be reading it
		return nil
	}
	path := c.path(sum, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	written, err := t.batch.Commit()
	if err != nil {
		return err
	}
	if err := os.Rename(written[0], path); err != nil {
		return errors.Join(err, os.Remove(written[0]))
	}
	return nil
}
