// Package index writes a static package index, and a requirements file that pins its wheels.
package index

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/filelock"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/wheel"
)

const (
	metadataSuffix = ".metadata"
	lockName       = ".rewheel-index.lock"
	stagingName    = ".rewheel-index.staging"
)

// defaultUploadTime is the time of a patched wheel's members. It precedes any --exclude-newer cutoff, and needs no clock.
var defaultUploadTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// Options configure Write.
type Options struct {
	Wheel wheel.Options
	// UploadTime is stated for the wheels that are not yet published. The zero value selects defaultUploadTime.
	UploadTime time.Time
	// OnlyListed disables the search for documents next to a wheel that is given as a file.
	OnlyListed bool
}

// entry is one wheel of the index.
type entry struct {
	filename               string
	name                   wheelname.Name
	sha256, metadataSHA256 digest.SHA256
	size                   int64
	requiresPython         string
	uploadTime             time.Time
}

// project is a distribution's wheels, oldest version first.
type project struct {
	name    string
	entries []entry
}

// Write adds wheels to the index in dir, or creates one if dir is absent or empty. paths are wheels,
// their sidecar files (NAME.whl.*) or directories that contain them.
func Write(ctx context.Context, dir string, paths []string, options Options) error {
	inputs, err := collectInputs(ctx, paths, options.OnlyListed)
	if err != nil {
		return err
	}
	atomicfile.Recover(ctx, dir)
	for !isIndex(dir) {
		err := atomicfile.WriteDirectory(ctx, dir, "simple", func(staging string) error {
			return newUpdate(ctx, "", staging, options).stage(ctx, inputs)
		})
		// If a concurrent run creates the index, this one adds to it.
		if err == nil || !atomicfile.WaitForWriters(ctx, dir) && !isIndex(dir) || ctx.Err() != nil {
			return err
		}
	}
	return addToIndex(ctx, dir, inputs, options)
}

func isIndex(dir string) bool { return atomicfile.Exists(filepath.Join(dir, "simple", jsonPageName)) }

func addToIndex(ctx context.Context, dir string, inputs []*input, options Options) error {
	unlock, err := filelock.Acquire(ctx, filepath.Join(dir, lockName), "is writing to the index")
	if err != nil {
		return err
	}
	defer unlock()
	staging := filepath.Join(dir, stagingName)
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o777)); err != nil { // a killed run may have left one
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }() // the next run tries again
	u := newUpdate(ctx, dir, staging, options)
	if u.published, err = readProjects(dir); err != nil {
		return err
	}
	if err := u.stage(ctx, inputs); err != nil {
		return err
	}
	return u.commit(ctx)
}

// sortEntries orders entries by project and version, and removes duplicates.
func sortEntries(entries []entry) []entry {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(strings.Compare(a.projectName(), b.projectName()), pep440.Compare(a.name.Version, b.name.Version), strings.Compare(a.filename, b.filename))
	})
	return slices.CompactFunc(entries, func(a, b entry) bool { return a.filename == b.filename })
}
