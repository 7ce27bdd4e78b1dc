package project

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/lockfile"
)

// publishTimeout bounds the lookup of published wheels, which need not exist yet.
const publishTimeout = 3 * time.Second

// getLocation returns the page or directory that lists a package's patched wheels. It is given to installers
// as a find-links entry, which unlike another index does not hide newer upstream releases from a resolver.
func (e *lockEdit) getLocation(name string) string {
	if publishURL := e.getPublishURL(); publishURL != "" {
		return publishURL + "/" + name + "/"
	}
	return getRelativePath(filepath.Dir(e.destination), e.resolvePath(e.config.OutputDir))
}

func (e *lockEdit) listLocations(targets []target) (locations []string) {
	for _, t := range targets {
		locations = append(locations, e.getLocation(t.Name))
	}
	return slices.Compact(locations)
}

func (e *lockEdit) isInOutputDirectory(file lockfile.File) bool {
	return file.Path != "" && getRelativePath(joinPath(filepath.Dir(e.destination), file.Path), e.getOutputPath(file.Name)) == "."
}

type release struct {
	lockfile.Release
	diagnostics []string
}

// newRelease locates a target's outputs for installers.
func (e *lockEdit) newRelease(ctx context.Context, t target) (r release, err error) {
	if e.lock.Format == lockfile.UV && e.lock.Packages[t.entryIndex].IsDirect {
		return r, fmt.Errorf("%s comes from a URL or path, and uv accepts no other file while pyproject.toml names that one; move the upstream wheel to an index or a find-links directory", t.Name)
	}
	location := e.getLocation(t.Name)
	r.Release = lockfile.Release{Version: parseVersion(t.OutputVersion), Index: location}
	var published []Upstream
	if e.config.PublishURL != "" {
		if e.lock.Format == lockfile.Pylock {
			r.Index = e.getPublishURL()
		}
		lookupCtx, cancel := context.WithTimeout(ctx, publishTimeout)
		defer cancel()
		if listing, err := e.readListing(lookupCtx, e.config.PublishURL, t.Name); err == nil {
			published, _ = pinWheels(ctx, listing, t.Name, t.OutputVersion) // the version need not be published yet
		}
	}
	for _, built := range t.Wheels {
		output := built.Output
		if !e.hasFiles(ctx, map[string]digest.SHA256{output.Filename: output.SHA256}) {
			return r, fmt.Errorf("%s is missing or stale; run rewheel build", e.getOutputPath(output.Filename))
		}
		file := lockfile.File{Name: output.Filename, Size: output.Size, Hashes: map[string]string{"sha256": output.SHA256.String()}}
		switch index := slices.IndexFunc(published, func(u Upstream) bool { return u.Filename == output.Filename }); {
		case e.config.PublishURL == "":
			file.Path = path.Join(location, output.Filename)
		case index < 0:
			// The layout of rewheel index. Some servers read a plus sign as a space.
			file.URL = location + strings.ReplaceAll(url.PathEscape(output.Filename), "+", "%2B")
			r.diagnostics = append(r.diagnostics, fmt.Sprintf("%s was not found at %s; installs fail until it is published", output.Filename, location))
		case published[index].SHA256 != output.SHA256:
			return r, fmt.Errorf("%s already has a different %s; change local_version or build_tag, then build and publish again", location, output.Filename)
		default:
			file.URL = published[index].URL
		}
		r.Files = append(r.Files, file)
	}
	if t.Version == t.OutputVersion {
		r.diagnostics = append(r.diagnostics, fmt.Sprintf("%s keeps the version %s, so installers keep upstream's wheel where it is installed; create those environments again, or pass --reinstall-package %[1]s to uv", t.Name, t.Version))
	}
	return r, nil
}

// editUVSettings sets find-links beside a uv.lock. Without it, uv rejects the lock or resolves to upstream again.
func (e *lockEdit) editUVSettings(targets []target) (change fileChange, err error) {
	directory, locations := filepath.Dir(e.destination), e.listLocations(targets)
	// uv ignores the settings in pyproject.toml if uv.toml exists.
	if change.path = filepath.Join(directory, "uv.toml"); !atomicfile.Exists(change.path) {
		change.path = filepath.Join(directory, "pyproject.toml")
	}
	if !e.isInPlace && filepath.Base(e.destination) != "uv.lock" || !atomicfile.Exists(change.path) {
		if len(locations) > 0 {
			e.Diagnostics = append(e.Diagnostics, fmt.Sprintf("the project that uses %s needs find-links = %q under [tool.uv]", e.destination, locations))
		}
		return change, nil
	}
	if change.before, err = userfile.Read(change.path, limits.Recipe); err != nil {
		return change, err
	}
	owned := map[string]bool{getRelativePath(directory, e.resolvePath(e.config.OutputDir)): true}
	for _, entry := range e.lock.Packages {
		owned[entry.Index] = owned[entry.Index] || e.findInstalledRecord(entry) != nil
	}
	publishURL := e.getPublishURL()
	isOwned := func(location string) bool {
		return owned[location] || publishURL != "" && strings.HasPrefix(location, publishURL+"/")
	}
	if change.after, err = lockfile.EditUVFindLinks(change.before, filepath.Base(change.path) != "uv.toml", locations, isOwned); err != nil {
		return change, fmt.Errorf("%s: %w", change.path, err)
	}
	return change, nil
}
