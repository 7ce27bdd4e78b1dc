package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/recipe"
)

// checkoutState is the unverified result of inspecting a checkout. rules/private/source_repository.bzl writes it as JSON.
type checkoutState struct {
	// Files holds the pinned files and the manifest, keyed by path in the checkout.
	Files map[string]fileState `json:"files"`
	Git   *gitState            `json:"git"`
	// PinnedArchive reports whether the files come from an archive whose hash was verified.
	PinnedArchive bool `json:"pinned_archive"`
}

type fileState struct {
	Kind string `json:"kind"`
	// ContentsPath is the path of a regular file's contents. In JSON it is relative to the state file.
	ContentsPath string `json:"contents"`
}

// Values of fileState.Kind.
const (
	kindFile    = "file"
	kindMissing = "missing"
	kindSymlink = "symlink"
	kindOther   = "other"
)

// resolveRegularFile returns the path from which to read the checkout's file at path.
func (f checkoutState) resolveRegularFile(path string) (string, error) {
	switch file := f.Files[path]; file.Kind {
	case kindFile:
		return file.ContentsPath, nil
	case kindSymlink:
		return "", fmt.Errorf("%s is a symlink or lies behind one; pin the file that it points to", path)
	case kindOther:
		return "", fmt.Errorf("%s is not a regular file", path)
	default:
		return "", fmt.Errorf("%s is missing; check the path, which is relative to the checkout root", path)
	}
}

func readCheckoutState(path string) (checkoutState, error) {
	var state checkoutState
	data, err := userfile.Read(path, limits.Document)
	if err != nil {
		return state, err
	}
	if err := json.Unmarshal(data, &state); err != nil {
		return state, fmt.Errorf("%s: %w", path, err)
	}
	for name, file := range state.Files {
		file.ContentsPath = filepath.Join(filepath.Dir(path), file.ContentsPath)
		state.Files[name] = file
	}
	return state, nil
}

func inspectCheckout(location Location, pin *recipe.Source) (checkoutState, error) {
	if location.StateFile != "" {
		return readCheckoutState(location.StateFile)
	}
	dir, state := location.Checkout, checkoutState{Files: map[string]fileState{}}
	if info, err := os.Stat(dir); err != nil {
		return state, err
	} else if !info.IsDir() {
		return state, errors.New("not a directory; if it is an archive, extract it first")
	}
	paths := listPinnedPaths(pin)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		if state.Git, err = readGitState(dir, paths); err != nil {
			return state, err
		}
	} else if pin.Manifest != "" {
		paths = append(paths, pin.Manifest)
	}
	for _, path := range paths {
		kind, err := detectFileKind(dir, path)
		if err != nil {
			return state, err
		}
		state.Files[path] = fileState{Kind: kind, ContentsPath: filepath.Join(dir, path)}
	}
	return state, nil
}

// detectFileKind calls Lstat on each component of path under dir, so that no symlink is followed.
func detectFileKind(dir, path string) (string, error) {
	mode := fs.ModeDir
	for component := range strings.SplitSeq(path, "/") {
		dir = filepath.Join(dir, component)
		info, err := os.Lstat(dir)
		switch {
		case !mode.IsDir() || errors.Is(err, fs.ErrNotExist):
			return kindMissing, nil
		case err != nil:
			return "", err
		case info.Mode()&fs.ModeSymlink != 0:
			return kindSymlink, nil
		}
		mode = info.Mode()
	}
	if !mode.IsRegular() {
		return kindOther, nil
	}
	return kindFile, nil
}
