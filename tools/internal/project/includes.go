package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
)

// includedLock is a requirements file that the team's lock includes with -r, directly or not. It is never edited.
type includedLock struct {
	path string
	*lockfile.Lock
}

// readIncludes reads the local files that lock includes, and adds their index options to the team's lock, as installers do.
func (p *Project) readIncludes(lockPath string, lock *lockfile.Lock) error {
	for _, location := range lock.Includes {
		path := joinPath(filepath.Dir(lockPath), location)
		isRead := path == p.LockPath() || slices.ContainsFunc(p.includes, func(other includedLock) bool { return other.path == path })
		if isRead || download.IsURL(location) || strings.Contains(location, "${") {
			continue
		}
		included, err := lockfile.Read(path)
		if err != nil {
			return fmt.Errorf("%s: -r: %w", lockPath, err)
		}
		p.includes = append(p.includes, includedLock{path, included})
		p.lock.IndexURL = cmp.Or(p.lock.IndexURL, included.IndexURL)
		p.lock.NoIndex = p.lock.NoIndex || included.NoIndex
		p.lock.ExtraIndexURLs = append(p.lock.ExtraIndexURLs, included.ExtraIndexURLs...)
		if err := p.readIncludes(path, included); err != nil {
			return err
		}
	}
	return nil
}
