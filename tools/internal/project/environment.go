package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/record"
	"rules_rewheel/tools/internal/wheel"
)

// checkEnvironments refuses a virtual environment that has a patched version with other contents. Installers compare only
// versions, so they would keep it: upstream's wheel after a build_tag, or an earlier build with the same label.
func (p *Project) checkEnvironments(ctx context.Context, targets []target) error {
	var problems []error
	for _, environment := range p.listEnvironments() {
		unixPaths, _ := fs.Glob(os.DirFS(environment), "lib/*/site-packages/*.dist-info") // the patterns are valid
		windowsPaths, _ := fs.Glob(os.DirFS(environment), "Lib/site-packages/*.dist-info")
		for _, distInfo := range append(unixPaths, windowsPaths...) {
			name, version, _ := strings.CutLast(strings.TrimSuffix(path.Base(distInfo), ".dist-info"), "-")
			index := slices.IndexFunc(targets, func(t target) bool { return t.OutputVersion == version && pep508.SameName(t.Name, name) })
			if index >= 0 && p.isStaleInstall(ctx, filepath.Join(environment, distInfo), targets[index].Wheels) {
				problems = append(problems, fmt.Errorf("%s has %s %s with other contents than the patched wheel, and installers keep a version that is installed; "+
					"give %[2]s a new local_version, which also reaches other environments, or run %[4]s",
					environment, targets[index].Name, version, shellquote.Join("uv", "pip", "uninstall", "--python", environment, targets[index].Name)))
			}
		}
	}
	return errors.Join(problems...)
}

// listEnvironments returns the directories that pip or uv may install the team's lock into.
func (p *Project) listEnvironments() []string {
	directory := filepath.Dir(p.LockPath())
	environments := []string{joinPath(directory, cmp.Or(os.Getenv("UV_PROJECT_ENVIRONMENT"), ".venv"))}
	if active := os.Getenv("VIRTUAL_ENV"); active != "" && getRelativePath(active, environments[0]) != "." {
		environments = append(environments, active)
	}
	return environments
}

// isStaleInstall reports whether an installed distribution differs from each of wheels. It is false if a RECORD cannot be
// read, since lock --check needs no outputs.
func (p *Project) isStaleInstall(ctx context.Context, distInfo string, wheels []Wheel) bool {
	installed, err := parseInstalledHashes(userfile.Read(filepath.Join(distInfo, "RECORD"), limits.Record))
	return err == nil && !slices.ContainsFunc(wheels, func(built Wheel) bool {
		var expected map[string]string
		err := wheel.With(ctx, p.getOutputPath(built.Output.Filename), wheel.Options{Lenient: true, TrustRecord: true}, func(w *wheel.Wheel) (err error) {
			if w.Record() == nil {
				return fs.ErrNotExist
			}
			expected, err = parseInstalledHashes(w.Record().Bytes())
			return err
		})
		return err != nil || maps.Equal(installed, expected)
	})
}

// parseInstalledHashes returns a RECORD's digests by path in site-packages, without the files that installers write or rewrite.
func parseInstalledHashes(text []byte, readErr error) (map[string]string, error) {
	rows, err := record.Parse(text)
	hashes := map[string]string{}
	for _, row := range rows {
		top, name, _ := strings.Cut(row.Path, "/")
		if row.Digest == nil || top == ".." || path.Ext(name) == ".pyc" || strings.HasSuffix(top, ".dist-info") && name != "METADATA" {
			continue
		}
		scheme, installedPath, err := memberpath.Locate(row.Path)
		isImportable := err == nil && scheme == memberpath.SitePackages
		if scheme == memberpath.Data {
			_, installedPath, isImportable = strings.Cut(installedPath, "/site-packages/")
		}
		if isImportable {
			hashes[installedPath] = string(row.Digest)
		}
	}
	return hashes, cmp.Or(readErr, err)
}
