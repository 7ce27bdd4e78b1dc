package bazel

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/install"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/wheel"
)

// DependencyLibraries locates other wheels' shared libraries. An installer puts them into one site-packages,
// where $ORIGIN entries find them, but Bazel installs each wheel in its own directory. In the installed
// copy only, each such entry is therefore followed by a relocated entry for the library's actual directory.
//
// Each item is ROOT=VALUE, where ROOT is a site-packages directory relative to this wheel's.
type DependencyLibraries struct {
	// Directories are ROOT=DIRECTORY items, where DIRECTORY is under ROOT and contains libraries.
	Directories []string
	// Wheels are ROOT=WHEEL items, where WHEEL is installed at ROOT.
	Wheels []string
}

func (d DependencyLibraries) newRunpathAdjuster(ctx context.Context) (install.AdjustFunc, error) {
	roots := map[string][]string{} // keyed by library directory
	addRoot := func(root, directory string) {
		if !slices.Contains(roots[directory], root) {
			roots[directory] = append(roots[directory], root)
		}
	}
	for _, item := range d.Directories {
		root, directory, _ := strings.Cut(item, "=")
		addRoot(root, path.Clean(directory))
	}
	for _, item := range d.Wheels {
		root, file, _ := strings.Cut(item, "=")
		w, err := wheel.Open(ctx, file, wheel.Options{})
		if err != nil {
			return nil, err
		}
		for _, member := range w.Names() {
			if kind, name, err := memberpath.Locate(member); err == nil && kind == memberpath.SitePackages && loader.IsLibraryName(name) {
				addRoot(root, path.Dir(name))
			}
		}
		w.Close()
	}
	if len(roots) == 0 {
		return nil, nil
	}
	return func(file install.File, member *wheel.Member, contents *os.File) (bool, error) {
		if file.Scheme != memberpath.SitePackages {
			return false, nil
		}
		changed, err := addRelocatedRunpaths(contents, member.Size(), path.Dir(file.Path), roots)
		if err != nil {
			return false, fmt.Errorf("member %s: cannot add search paths for other wheels' libraries: %w", member.Name(), err)
		}
		return changed, nil
	}, nil
}

func addRelocatedRunpaths(contents *os.File, size int64, directory string, roots map[string][]string) (bool, error) {
	library, err := elffile.Open(contents, size)
	if err != nil {
		return false, nil //nolint:nilerr // a file that cannot be loaded needs no search path
	}
	var entries []string
	for _, entry := range library.SearchPath() {
		entries = append(entries, entry)
		target, _ := elffile.ExpandOrigin(entry, directory)
		for _, root := range roots[target] {
			relocated, ok := elffile.RelativeToOrigin(directory, path.Join(root, target))
			if !ok {
				return false, fmt.Errorf("the dynamic loader would misparse the search path entry %q", relocated)
			}
			entries = append(entries, relocated)
		}
	}
	if len(entries) == len(library.SearchPath()) {
		return false, nil
	}
	values := library.Values
	if values.Runpath != nil {
		values.Runpath = entries
	} else {
		values.Rpath = entries
	}
	overlay, err := library.Edit(values, nil)
	if err != nil {
		return false, err
	}
	trailer := library.OpenTrailer()
	for _, span := range append(overlay.Spans, rope.Span{Offset: size + overlay.Padding, Data: overlay.Tail}) {
		if _, err := contents.WriteAt(span.Data, span.Offset); err != nil {
			return false, err
		}
	}
	if trailer != nil && len(overlay.Tail) > 0 {
		// A program may locate the trailer by its offset or from the end of the file, so it must be at both.
		_, err = io.Copy(io.NewOffsetWriter(contents, size+overlay.Padding+int64(len(overlay.Tail))), trailer)
	}
	return true, err
}
