package workspace

import (
	"errors"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/wheel"
)

// maxBinarySize is the size above which a binary member is unpacked only with EditOptions.All.
const maxBinarySize = 1 << 20

// isGitFile matches repository metadata, whose configuration could make git run arbitrary commands.
func isGitFile(name string) bool { return strings.Contains("/"+strings.ToLower(name)+"/", "/.git/") }

// isUneditable matches git metadata and, unless all is set, large binaries (most of a large wheel's
// size) and bytecode (which Python rewrites).
func isUneditable(member *wheel.Member, all bool) (bool, error) {
	switch {
	case isGitFile(member.Name()), !all && strings.Contains("/"+member.Name(), "/__pycache__/"):
		return true, nil
	case all || member.Size() <= maxBinarySize:
		return false, nil
	}
	head, err := member.Head(patch.SniffSize)
	return patch.IsBinary(head), err
}

// omitUneditable keeps members that the recipe modifies; otherwise Commit would lose those changes.
func omitUneditable(w *wheel.Wheel, all bool, result *EditResult) (map[string]bool, error) {
	omitted := map[string]bool{}
	var mu sync.Mutex
	err := w.ForEach(w.Members(), func(member *wheel.Member) error {
		if member.Edited() {
			return nil
		}
		if omit, err := isUneditable(member, all); err != nil || !omit {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		omitted[member.Name()] = true
		if !isGitFile(member.Name()) {
			result.OmittedSize += member.Size()
		}
		return nil
	})
	for name := range omitted {
		err = errors.Join(err, w.Remove(name))
	}
	return omitted, err
}
