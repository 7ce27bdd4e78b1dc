package index

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/python/wheelname"
)

const wheelSuffix = ".whl"

// input is a wheel and its sidecar files, keyed by suffix, such as ".provenance.json".
type input struct {
	path     string
	name     wheelname.Name
	sidecars map[string]string
}

// collectInputs returns the wheels in paths, deduplicated and sorted by name.
func collectInputs(ctx context.Context, paths []string, onlyListed bool) ([]*input, error) {
	files, err := expandPaths(paths, onlyListed)
	if err != nil {
		return nil, err
	}
	byPath, byName := map[string]*input{}, map[string]*input{}
	// A wheel sorts before its sidecar files.
	for _, path := range files {
		wheelPath, suffix := splitSidecarPath(path)
		if suffix == "" {
			name, err := wheelname.Parse(filepath.Base(path))
			if err != nil {
				return nil, err
			}
			byPath[path] = &input{path, name, map[string]string{}}
			if first := byName[name.String()]; first == nil {
				byName[name.String()] = byPath[path]
			} else if isEqual, err := haveEqualContents(ctx, first.path, path); err != nil {
				return nil, err
			} else if !isEqual {
				return nil, fmt.Errorf("%s and %s have the same name but different contents; distinguish them with `local_version`", first.path, path)
			}
		} else if byPath[wheelPath] == nil {
			return nil, fmt.Errorf("%s is a sidecar file of the wheel %s, which is not among the inputs", path, wheelPath)
		} else if suffix != metadataSuffix {
			byName[byPath[wheelPath].name.String()].sidecars[suffix] = path
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *input) int { return strings.Compare(a.name.String(), b.name.String()) }), nil
}

func splitSidecarPath(path string) (wheelPath, suffix string) {
	if index := strings.LastIndex(filepath.Base(path), wheelSuffix+"."); index >= 0 && !strings.HasSuffix(path, wheelSuffix) {
		suffix = filepath.Base(path)[index+len(wheelSuffix):]
	}
	return strings.TrimSuffix(path, suffix), suffix
}

// expandPaths replaces each directory in paths with its wheels and sidecar files, adds each wheel's documents
// unless onlyListed is set, and sorts the result.
func expandPaths(paths []string, onlyListed bool) ([]string, error) {
	files := map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return nil, err
		} else if info.Mode().IsRegular() {
			files[filepath.Clean(path)] = true
			if strings.HasSuffix(path, wheelSuffix) && !onlyListed {
				for _, suffix := range provenance.ListSuffixes() {
					if _, err := os.Stat(path + suffix); err == nil {
						files[filepath.Clean(path+suffix)] = true
					}
				}
			}
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		found := false
		for _, entry := range entries {
			file := filepath.Join(path, entry.Name())
			if wheelPath, suffix := splitSidecarPath(file); entry.Type().IsDir() || atomicfile.IsDanglingSwapLink(file) {
				continue
			} else if strings.HasSuffix(file, wheelSuffix) || suffix != "" && files[wheelPath] {
				files[file], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("the directory %s contains no %s file", path, wheelSuffix)
		}
	}
	return slices.Sorted(maps.Keys(files)), nil
}
