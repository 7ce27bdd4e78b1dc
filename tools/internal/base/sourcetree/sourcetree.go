// Package sourcetree finds files in a project's source tree, and never outside it. Names are
// slash-separated and relative to the project root.
package sourcetree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rules_rewheel/tools/internal/base/glob"
)

// Files is a source tree.
type Files interface {
	// Glob returns the sorted names of the files that match.
	Glob(pattern string) ([]string, error)
	// Locate returns the path of the file name, which must resolve to a location inside baseDir.
	// The error for a missing file wraps fs.ErrNotExist.
	Locate(name, baseDir string) (string, error)
}

// Contains reports whether the clean path name equals directory or is inside it.
func Contains(directory, name string) bool {
	return fs.ValidPath(name) && (directory == "." || name == directory || strings.HasPrefix(name, directory+"/"))
}

func cleanPattern(pattern string) (string, error) {
	clean := path.Clean(pattern)
	if !fs.ValidPath(clean) {
		return "", fmt.Errorf("%q is outside the project; use a glob relative to the project root", pattern)
	}
	return clean, nil
}

// Directory is a source tree on disk.
type Directory string

// Glob implements Files. A pattern that equals a file's name needs no escaping.
func (d Directory) Glob(pattern string) ([]string, error) {
	pattern, err := cleanPattern(pattern)
	if err != nil {
		return nil, err
	}
	tree := os.DirFS(string(d))
	if info, err := fs.Stat(tree, pattern); err == nil && !info.IsDir() {
		return []string{pattern}, nil
	}
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow()) // a symlink to a directory could form a cycle
	}
	names, err := doublestar.Glob(tree, pattern, options...)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", pattern, err)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		info, err := fs.Stat(tree, name)
		return err == nil && info.IsDir()
	}), nil
}

// Locate implements Files.
func (d Directory) Locate(name, baseDir string) (string, error) {
	if !Contains(baseDir, name) {
		return "", newOutsideError(name, baseDir)
	}
	file, err := d.resolve(name)
	if err != nil {
		return "", err
	}
	for _, directory := range []string{baseDir, "."} {
		resolved, err := d.resolve(directory)
		if err != nil {
			return "", err
		}
		if relative, err := filepath.Rel(resolved, file); err != nil || !filepath.IsLocal(relative) {
			return "", fmt.Errorf("%w, through a symlink; replace the symlink with a copy of the file", newOutsideError(name, directory))
		}
	}
	if info, err := os.Stat(file); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	return file, nil
}

func (d Directory) resolve(name string) (string, error) {
	root, err := filepath.Abs(string(d))
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(root, filepath.FromSlash(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return resolved, err
}

func newOutsideError(name, directory string) error {
	if directory == "." {
		directory = "the project"
	}
	return fmt.Errorf("%s is outside %s", name, directory)
}

// FileMap is a source tree that maps each name to its path. It is used under Bazel, whose sandboxes
// consist of symlinks and whose actions must not read undeclared files.
type FileMap map[string]string

// Glob implements Files.
func (m FileMap) Glob(pattern string) ([]string, error) {
	pattern, err := cleanPattern(pattern)
	if err != nil {
		return nil, err
	}
	return glob.Filter(pattern, slices.Sorted(maps.Keys(m)))
}

// Locate implements Files.
func (m FileMap) Locate(name, baseDir string) (string, error) {
	if !Contains(baseDir, name) {
		return "", newOutsideError(name, baseDir)
	}
	if m[name] == "" {
		return "", fmt.Errorf("%s: %w among the project_files", name, fs.ErrNotExist)
	}
	return m[name], nil
}
