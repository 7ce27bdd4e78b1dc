package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/parallel"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/wheel"
)

// An update writes the files that an index lacks into a staging directory with the same layout.
type update struct {
	dir, staging string // dir is "" for a new index
	options      Options
	tree         *atomicfile.Tree
	published    map[string]entry // by canonical file name

	mutex sync.Mutex
	// staged and obsolete are slash-separated names relative to the index.
	staged, obsolete []string
}

func newUpdate(ctx context.Context, dir, staging string, options Options) *update {
	return &update{dir: dir, staging: staging, options: options, tree: atomicfile.NewTree(ctx, staging)}
}

// findPublished returns the path of a file in the existing index, or "".
func (u *update) findPublished(name string) string {
	if path := filepath.Join(u.dir, name); u.dir != "" && atomicfile.Exists(path) {
		return path
	}
	return ""
}

// mapParallel reports every failure, in order.
func mapParallel[T, R any](ctx context.Context, items []T, convert func(T) (R, error)) ([]R, error) {
	results, errs := parallel.Map(runtime.GOMAXPROCS(0), items, convert)
	return results, cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

func (u *update) stage(ctx context.Context, inputs []*input) error {
	staged, err := mapParallel(ctx, inputs, func(in *input) (e entry, err error) {
		e, isPublished := u.published[in.name.String()]
		if isPublished {
			err = checkUnchanged(ctx, in.path, e)
		} else {
			e, err = u.stageWheel(ctx, in)
		}
		if err != nil {
			return e, err
		}
		return e, u.stageSidecars(ctx, in, e)
	})
	if err != nil {
		return err
	}
	entries := sortEntries(slices.AppendSeq(staged, maps.Values(u.published)))
	pages := renderPages(entries)
	if err := u.addMergedFixes(ctx, entries, pages); err != nil {
		return err
	}
	_, err = mapParallel(ctx, slices.Sorted(maps.Keys(pages)), func(name string) (any, error) { return nil, u.stageText(name, []byte(pages[name])) })
	return err
}

func (e entry) projectName() string { return pep508.NormalizeName(e.name.Distribution) }

// path is the wheel's slash-separated name relative to the index.
func (e entry) path() string { return "simple/" + e.projectName() + "/" + e.filename }

func checkUnchanged(ctx context.Context, path string, published entry) error {
	sum, err := userfile.ComputeSHA256(ctx, path)
	if err != nil || sum == published.sha256 {
		return err
	}
	return &digest.MismatchError{Subject: path, Expected: published.sha256, Actual: sum,
		Hint: "that name is already published with other contents, and lock files may pin them; give the new wheel another `local_version` or `build_tag`"}
}

// stageWheel copies a wheel and validates it concurrently.
func (u *update) stageWheel(ctx context.Context, in *input) (entry, error) {
	w, err := wheel.Open(ctx, in.path, u.options.Wheel)
	if err != nil {
		return entry{}, err
	}
	defer w.Close()
	e := entry{name: in.name, uploadTime: cmp.Or(u.options.UploadTime, defaultUploadTime).UTC()}
	if e.filename, err = url.PathUnescape(filepath.Base(in.path)); err != nil {
		return e, err
	}
	var copyGroup errgroup.Group
	destination := e.path()
	copyGroup.Go(func() error { return u.stageCopy(destination, in.path) })
	copyGroup.Go(func() error {
		archive, err := w.Upstream()
		e.sha256, e.size = archive.SHA256, archive.Size
		return err
	})
	// Always wait for the copy. The second check detects a file that was modified during it.
	if err := cmp.Or(w.Validate(), copyGroup.Wait(), w.ValidateArchive()); err != nil {
		return e, err
	}
	if unlisted := u.findPublished(e.path()); unlisted != "" {
		if sum, err := userfile.ComputeSHA256(ctx, unlisted); err != nil {
			return e, err
		} else if sum != e.sha256 {
			return e, fmt.Errorf("%s differs from %s, which no page lists; remove that file if an interrupted run left it", in.path, unlisted)
		}
	}
	metadata, err := w.Headers("METADATA")
	if err != nil {
		return e, err
	}
	e.metadataSHA256 = digest.Of(metadata.Bytes())
	e.requiresPython = strings.Join(strings.Fields(strings.Join(metadata.Values("Requires-Python"), ", ")), " ")
	return e, u.stageText(e.path()+metadataSuffix, metadata.Bytes())
}

// stageText stages a generated file, unless the index has it with those contents.
func (u *update) stageText(name string, text []byte) error {
	if path := u.findPublished(name); path != "" {
		if current, err := userfile.Read(path, int64(len(text))); err == nil && bytes.Equal(current, text) {
			return nil
		}
	}
	return u.stageFile(name, bytes.NewReader(text))
}

func (u *update) stageCopy(name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return u.stageFile(name, file)
}

func (u *update) stageFile(name string, contents io.Reader) error {
	u.mutex.Lock()
	u.staged = append(u.staged, name)
	u.mutex.Unlock()
	return u.tree.Create(name, false, func(output atomicfile.ChunkedFile) error {
		_, err := io.Copy(output, contents)
		return err
	})
}
