package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/atomicfile"
)

// updateDirectory replaces the files of an existing workspace individually. The directory and its
// untracked files remain, since shells and editors may have it open.
func (s Workspace) updateDirectory(ctx context.Context, previous, next *state, populate func(dir string) error) error {
	const staging = stateDir + "/next"
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(staging); err != nil {
		return err
	}
	if err := atomicfile.WriteDirectory(ctx, filepath.Join(s.Dir, staging), stateDir, populate); err != nil {
		return err
	}

	// Record both file sets, so that the next run recognizes the files left by an interruption.
	interim := state{Unfinished: true, Files: previous.Files, Incoming: next.Files, Rejects: maps.Clone(next.Rejects)}
	maps.Copy(interim.Rejects, previous.Rejects)
	if err := interim.write(ctx, s.Dir); err != nil {
		return err
	}
	var removed []string
	for _, name := range previous.listTrackedFiles() {
		if _, retained := next.Files[name]; retained {
			continue
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		removed = append(removed, name)
	}
	for _, directory := range slices.Backward(slices.Sorted(maps.Keys(memberpath.ParentDirectories(removed)))) {
		_ = root.Remove(directory) // fails harmlessly if the directory is not empty
	}
	for _, name := range next.listTrackedFiles() {
		if f, isMember := next.Files[name]; isMember && f == previous.Files[name] {
			continue
		}
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		if err := root.Rename(staging+"/"+name, name); err != nil {
			return err
		}
	}
	if err := root.RemoveAll(staging); err != nil {
		return err
	}
	return next.write(context.WithoutCancel(ctx), s.Dir)
}

// listTrackedFiles lists the members and .rej files that Edit wrote.
func (s *state) listTrackedFiles() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(s.Files)), maps.Keys(s.Rejects))
}
