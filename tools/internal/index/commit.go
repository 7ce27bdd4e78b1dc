package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// concurrentSyncs lets the file system merge many fsyncs into one journal commit.
const concurrentSyncs = 64

// getCommitPhase orders files so that each refers only to those of earlier phases. A project's JSON page
// precedes its HTML page, because readProjects takes the published wheels from it.
func getCommitPhase(name string) int {
	switch depth, base := strings.Count(name, "/"), path.Base(name); {
	case depth < 2:
		return 4
	case base == htmlPageName:
		return 3
	case base == jsonPageName:
		return 2
	case strings.HasSuffix(base, wheelSuffix):
		return 1
	}
	return 0
}

// commit renames the staged files into the index, which is valid after each rename. Once started, it ignores ctx.
func (u *update) commit(ctx context.Context) error {
	// A power failure must not damage what is already published.
	var syncs errgroup.Group
	syncs.SetLimit(concurrentSyncs)
	for _, name := range u.staged {
		syncs.Go(func() error { return syncPath(filepath.Join(u.staging, name), os.O_RDWR) })
	}
	if err := cmp.Or(syncs.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	for _, name := range u.obsolete {
		if err := os.Remove(filepath.Join(u.dir, name)); err != nil {
			return err
		}
	}
	phases := map[int][]string{}
	for _, name := range slices.Sorted(slices.Values(u.staged)) {
		phases[getCommitPhase(name)] = append(phases[getCommitPhase(name)], name)
	}
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		directories := map[string]bool{filepath.Join(u.dir, "simple"): true}
		for _, name := range phases[phase] {
			destination := filepath.Join(u.dir, name)
			directories[filepath.Dir(destination)] = true
			if err := moveFile(filepath.Join(u.staging, name), destination); err != nil {
				return fmt.Errorf("%w; the index is valid, but run the command again to add the remaining files", err)
			}
		}
		for directory := range directories {
			syncs.Go(func() error { return syncPath(directory, os.O_RDONLY) })
		}
		_ = syncs.Wait() // some systems cannot sync a directory
	}
	return nil
}

// moveFile creates the destination's directory, ignoring the umask as atomicfile.Tree does.
func moveFile(source, destination string) error {
	err := os.Mkdir(filepath.Dir(destination), 0o755)
	if err == nil {
		err = os.Chmod(filepath.Dir(destination), 0o755)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Rename(source, destination)
}

func syncPath(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
