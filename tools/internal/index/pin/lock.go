package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

// FromLock reads a project's files from a uv.lock, a pylock.toml or a requirements file with hashes. The last has no URLs,
// so its files are looked up in indexes. If that is empty, the file's own index options apply, or else FindIndexes.
func FromLock(ctx context.Context, lockPath, project string, indexes []*url.URL) (Listing, error) {
	lock, err := lockfile.Read(lockPath)
	if err != nil {
		return Listing{}, err
	}
	files, unnamed, err := listLockedFiles(lock, project)
	if err == nil && len(unnamed) > 0 && len(indexes) == 0 {
		indexes, err = findIndexes(filepath.Dir(lockPath), project, lock)
	}
	for index := 0; index < len(unnamed) && err == nil; index++ {
		var found []file
		found, err = lookUpHashes(ctx, unnamed[index], indexes)
		files = append(files, found...)
	}
	if err != nil {
		return Listing{}, fmt.Errorf("%s: %w", lockPath, err)
	}
	return Listing{source: lockPath, locked: true, files: files}, nil
}

// listLockedFiles also returns the project's entries that have hashes but no file names.
func listLockedFiles(lock *lockfile.Lock, project string) (files []file, unnamed []lockfile.Package, err error) {
	project = pep508.NormalizeName(project)
	var others []string
	for _, p := range lock.Packages {
		switch {
		case p.Name != project:
			others = append(others, p.Name)
		case lock.Format == lockfile.Requirements && !p.IsDirect:
			if p.Version == nil || len(p.Files) == 0 {
				return nil, nil, fmt.Errorf("expected %s==VERSION with --hash options; generate the lock with --generate-hashes", project)
			}
			unnamed = append(unnamed, p)
		default:
			for _, locked := range p.Files {
				f := resolveLink(&url.URL{}, expandVariables(locked.URL))
				if strings.Contains(locked.URL, "${") && f.url != nil && !strings.Contains(locked.URL, path.Dir(f.url.EscapedPath())) && redact.MayContainToken(f.url.JoinPath("..")) {
					return nil, nil, fmt.Errorf("a ${NAME} variable in the URL of %s may put a token in its path, which the pin would record; move the token to .netrc", project)
				}
				f.name = cmp.Or(locked.Name, f.name)
				f.addListed(locked.Hashes, locked.Size)
				files = append(files, f)
			}
		}
	}
	if len(others) == len(lock.Packages) {
		hint := textutil.DidYouMean(project, others)
		if len(lock.Includes) > 0 {
			hint += "; files that it includes with -r are not read"
		}
		return nil, nil, fmt.Errorf("no package is named %s%s", project, hint)
	}
	return files, unnamed, nil
}

// lookUpHashes returns the wheels of the entry's version that have one of its hashes.
func lookUpHashes(ctx context.Context, entry lockfile.Package, indexes []*url.URL) (files []file, err error) {
	versions, err := pep440.ParseSpecifiers("==" + entry.Version.String())
	if err != nil {
		return nil, err
	}
	locked := map[string][]string{} // digests by algorithm
	for _, f := range entry.Files {
		for algorithm, digits := range f.Hashes {
			locked[algorithm] = append(locked[algorithm], digits)
		}
	}
	algorithms := slices.Sorted(maps.Keys(locked))
	var sources []string
	for _, index := range indexes {
		listing, err := FromIndex(ctx, index, entry.Name)
		if sources = append(sources, listing.source); errors.Is(err, download.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, c := range listing.findWheels(entry.Name) {
			if !versions.Contains(c.version()) {
				continue
			}
			isLocked := func(algorithm string) bool { return slices.Contains(locked[algorithm], c.listed.GetHash(algorithm)) }
			// The index's hashes decide only if it lists each algorithm that the lock uses, or a locked sha256.
			isUnlisted := func(algorithm string) bool { return c.listed.GetHash(algorithm) == "" }
			if c.url != nil && !isLocked("sha256") && slices.ContainsFunc(algorithms, isUnlisted) {
				result, err := download.FetchListed(ctx, c.url, c.listed, nil)
				if err != nil {
					return nil, err
				}
				hashes, err := download.ComputeHashes(ctx, result.Path, append(algorithms, "sha256"))
				if err != nil {
					return nil, err
				}
				c.addListed(hashes, 0)
			}
			if slices.ContainsFunc(algorithms, isLocked) {
				c.yanked = false // the lock has chosen it
				files = append(files, c.file)
			}
		}
		if len(files) >= len(entry.Files) {
			break
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no wheel of %s %s at %s has a locked hash; check `index_url`, and that the lock has more than an sdist",
			entry.Name, entry.Version, strings.Join(sources, ", "))
	}
	return files, nil
}
