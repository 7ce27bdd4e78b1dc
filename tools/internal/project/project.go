// Package project patches the packages of a team's lock file: rewheel.toml says how, and rewheel.lock records the results.
package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/parallel"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/base/usercache"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/recipe"
)

// DefaultFilename is the project file that commands look for.
const DefaultFilename = "rewheel.toml"

// config is rewheel.toml.
type config struct {
	Lock       string                   `toml:"lock" help:"the lock file to patch: requirements.txt with hashes, uv.lock or pylock.toml"`
	IndexURL   string                   `toml:"index_url" help:"upstream index, where the lock names none"`
	OutputDir  string                   `toml:"output_dir" help:"directory for patched wheels (default: patched)"`
	PublishURL string                   `toml:"publish_url" help:"index that serves the patched wheels (default: the lock refers to output_dir)"`
	Defaults   recipe.Recipe            `toml:"defaults" help:"recipe keys for every listed package"`
	Packages   map[string]recipe.Recipe `toml:"packages" help:"the recipe of each patched package, by name"`
}

// Project is rewheel.toml with the team's lock and rewheel.lock. Its stored paths are relative to rewheel.toml, with forward slashes.
type Project struct {
	// CheckCache is passed to the project's jobs. It is nil after Open.
	CheckCache *usercache.Store

	path       string
	config     config
	configHash digest.SHA256
	lock       *lockfile.Lock
	lockData   []byte
	includes   []includedLock
	// state is rewheel.lock, and is empty before the first build.
	state  State
	hashes *hashCache
}

// Open reads a project's files. It uses no network.
func Open(path string) (*Project, error) {
	p := &Project{path: path}
	text, err := userfile.ReadText(path, limits.Recipe)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; create it, or name another file with `project`", path)
	} else if err != nil {
		return nil, err
	}
	p.configHash = digest.Of(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err := recipe.DecodeTOML(path, text, &p.config); err != nil {
		return nil, err
	}
	if err := p.normalizeConfig(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if p.lockData, err = userfile.Read(p.LockPath(), limits.Document); err != nil {
		return nil, fmt.Errorf("%s: lock: %w", path, err)
	}
	if p.lock, err = lockfile.Parse(filepath.Base(p.config.Lock), p.lockData); err != nil {
		return nil, fmt.Errorf("%s: %w", p.LockPath(), err)
	}
	if err := p.readIncludes(p.LockPath(), p.lock); err != nil {
		return nil, err
	}
	p.hashes = loadHashCache(path)
	return p, p.readState()
}

func (p *Project) normalizeConfig() error {
	c := &p.config
	if c.Lock == "" {
		return errors.New(`lock is not set; name the team's lock file, as in lock = "requirements.txt"`)
	}
	c.OutputDir = cmp.Or(c.OutputDir, "patched")
	var problems []error
	normalizePath := func(path string) string {
		if filepath.IsAbs(path) || !textutil.IsSingleLine(path) {
			problems = append(problems, fmt.Errorf("the path %q would not work on another machine; expected one line, relative to the project file", path))
		}
		return filepath.ToSlash(filepath.Clean(path))
	}
	c.Lock, c.OutputDir = normalizePath(c.Lock), normalizePath(c.OutputDir)
	if p.LockPath() == p.StatePath() {
		return fmt.Errorf("the lock %s has the name of the file that records the build; rename the project file", c.Lock)
	}
	for _, setting := range [][2]string{{"index_url", c.IndexURL}, {"publish_url", c.PublishURL}} {
		if _, err := parseURL(setting[1]); err != nil && setting[1] != "" {
			problems = append(problems, fmt.Errorf("%s: %w", setting[0], err))
		}
	}
	if address, err := parseURL(c.PublishURL); err == nil {
		c.PublishURL = strings.TrimRight(address.String(), "/")
	}

	normalizeRecipe := func(r recipe.Recipe) recipe.Recipe {
		r.MapPaths(func(path recipe.Path) recipe.Path { return recipe.Path(normalizePath(string(path))) })
		return r
	}
	c.Defaults = normalizeRecipe(c.Defaults)
	packages := map[string]recipe.Recipe{}
	for _, key := range slices.Sorted(maps.Keys(c.Packages)) {
		name := pep508.NormalizeName(key)
		if _, isRepeated := packages[name]; isRepeated {
			problems = append(problems, fmt.Errorf("packages has two tables for %s; merge them", name))
		}
		problems = append(problems, pep508.CheckName(key))
		packages[name] = normalizeRecipe(c.Packages[key])
	}
	c.Packages = packages
	return errors.Join(problems...)
}

// LockPath returns the path of the team's lock.
func (p *Project) LockPath() string { return p.resolvePath(p.config.Lock) }

// StatePath returns the path of rewheel.lock.
func (p *Project) StatePath() string {
	return strings.TrimSuffix(filepath.Clean(p.path), ".toml") + ".lock"
}

func (p *Project) resolvePath(stored string) string {
	return joinPath(filepath.Dir(p.path), stored)
}

func (p *Project) getOutputPath(filename string) string {
	return filepath.Join(p.resolvePath(p.config.OutputDir), filename)
}

// joinPath resolves a slash-separated path against directory.
func joinPath(directory, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(directory, path)
}

// getRelativePath returns the slash-separated path from directory to path.
func getRelativePath(directory, path string) string {
	directory, _ = filepath.Abs(directory) // Rel fails too in that case
	path, _ = filepath.Abs(path)
	if relative, err := filepath.Rel(directory, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// getPublishURL returns publish_url without credentials, or "".
func (p *Project) getPublishURL() string { return download.RedactLocation(p.config.PublishURL) }

// selectNames normalizes the names of listed packages. No names select all.
func (p *Project) selectNames(names []string) ([]string, error) {
	listed := slices.Sorted(maps.Keys(p.config.Packages))
	if len(names) == 0 {
		return listed, nil
	}
	var selected []string
	for _, name := range names {
		if name = pep508.NormalizeName(name); !slices.Contains(listed, name) {
			return nil, fmt.Errorf("%s has no [packages.%s]%s", p.path, name, textutil.DidYouMean(name, listed))
		}
		selected = append(selected, name)
	}
	slices.Sort(selected)
	return slices.Compact(selected), nil
}

// mapParallel calls convert for every item, and returns the results and all errors in order.
func mapParallel[T, R any](items []T, convert func(T) (R, error)) ([]R, error) {
	results, errs := parallel.Map(parallel.NetworkLimit(), items, convert)
	return results, errors.Join(errs...)
}
