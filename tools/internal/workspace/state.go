package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/gofrs/flock"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/patch"
)

const (
	stateDir  = ".rewheel"
	stateFile = stateDir + "/state.json"
	lockFile  = stateDir + "/lock"
)

// state records the directory's contents and inputs as of the last edit or commit.
type state struct {
	Wheel string `json:"wheel"`
	// Base is the fingerprint of the wheel before any patch.
	Base digest.SHA256 `json:"base"`
	// Patches are the applied patches, and LaterPatchCount counts the recipe's remaining ones.
	Patches         []patchID `json:"patches"`
	LaterPatchCount int       `json:"later"`
	Files           snapshot  `json:"files"`
	// Omitted holds the members that were not unpacked; their absence is not a deletion.
	Omitted map[string]bool `json:"omitted"`
	// Rejects maps each .rej file to its member.
	Rejects map[string]string `json:"rejects"`
	// MarkedRejects has the .rej files whose hunks are all between conflict markers, so that deleting the file loses nothing.
	MarkedRejects map[string]bool `json:"marked_rejects,omitempty"`
	// Unfinished is set while Edit replaces Files with Incoming.
	Unfinished bool     `json:"unfinished,omitempty"`
	Incoming   snapshot `json:"incoming,omitempty"`
	// PendingCommit is set while Commit writes a patch.
	PendingCommit *pendingCommit `json:"committing,omitempty"`
}

// pendingCommit holds the state that takes effect once the file at Path has the hash SHA256.
type pendingCommit struct {
	Path      string        `json:"path"`
	SHA256    digest.SHA256 `json:"sha256"`
	NextState state         `json:"then"`
}

type patchID struct {
	Name   string        `json:"name"`
	SHA256 digest.SHA256 `json:"sha256"`
}

// computePatchIDs skips empty patches, which a user may add to the recipe at any time.
func computePatchIDs(patches ...patch.File) (ids []patchID) {
	for _, file := range patches {
		if text, _ := userfile.DecodeText(file.Text); len(bytes.TrimSpace(text)) > 0 {
			ids = append(ids, patchID{filepath.Base(file.Name), digest.Of(file.Text)})
		}
	}
	return ids
}

// lockAndReadState locks dir and returns its state, or nil if dir is not an edit directory.
func lockAndReadState(ctx context.Context, dir string) (s *state, unlock func(), err error) {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o666))
	unlock = func() { _ = lock.Close() } // nothing was written
	// Locking is best effort, since some file systems do not support it.
	locked, lockErr := lock.TryLock()
	if !locked && lockErr == nil {
		return nil, nil, fmt.Errorf("another edit or commit is running in %s; wait for it to finish", dir)
	}
	atomicfile.Recover(ctx, dir)
	if errors.Is(lockErr, fs.ErrNotExist) {
		return nil, unlock, nil
	}
	if s, err = readState(ctx, dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		unlock()
		return nil, nil, err
	}
	return s, unlock, nil
}

func readState(ctx context.Context, dir string) (*state, error) {
	path := filepath.Join(dir, stateFile)
	text, err := userfile.Read(path, limits.Record)
	if err != nil {
		return nil, err
	}
	s := &state{}
	if err := json.Unmarshal(text, s); err != nil {
		return nil, fmt.Errorf("%s is corrupt (%w); move the directory away, and run edit again", path, err)
	}
	if c := s.PendingCommit; c != nil {
		if sum, err := userfile.ComputeSHA256(ctx, c.Path); err == nil && sum == c.SHA256 {
			return &c.NextState, nil
		}
		s.PendingCommit = nil
	}
	return s, nil
}

func (s *state) write(ctx context.Context, dir string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(ctx, filepath.Join(dir, stateFile), text, atomicfile.Options{Force: true})
}
