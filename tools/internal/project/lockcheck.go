package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/lockfile"
)

// checkOutputNames refuses a patched wheel that has upstream's file name: pip then downloads upstream's, and uv keeps an installed one.
func checkOutputNames(targets []target) error {
	var problems []error
	for _, t := range targets {
		if index := slices.IndexFunc(t.Wheels, func(w Wheel) bool { return w.Output.Filename == w.Upstream.Filename }); index >= 0 {
			problems = append(problems, fmt.Errorf("the patched %s has upstream's file name, so installers cannot distinguish them; set local_version or build_tag for %s, then run rewheel build",
				t.Wheels[index].Output.Filename, t.Name))
		}
	}
	return errors.Join(problems...)
}

// findMismatch describes how an entry could install anything but record's wheels. It returns "" if it cannot.
// Unless requireHashes is set, a local file needs no hash, since uv removes those whenever it resolves.
func (e *lockEdit) findMismatch(entry lockfile.Package, record Record, requireHashes bool) string {
	if entry.Version == nil || entry.Version.String() != record.OutputVersion {
		return fmt.Sprintf("its version is %s, expected %s", entry.Version, record.OutputVersion)
	} else if len(entry.Files) == 0 {
		return "it has no hashes"
	}
	location, isPublished := e.getLocation(record.Name), e.config.PublishURL != ""
	for _, file := range entry.Files {
		sum := file.SHA256()
		if !slices.ContainsFunc(record.Wheels, func(w Wheel) bool {
			return sum != nil && *sum == w.Output.SHA256 || sum == nil && !requireHashes && file.Path != "" && file.Name == w.Output.Filename
		}) {
			return "it lists a file that is unpatched, or from an earlier build"
		}
		isAtLocation := e.isInOutputDirectory(file)
		if isPublished {
			isAtLocation = strings.HasPrefix(entry.Index+"/", e.getPublishURL()+"/") || strings.HasPrefix(file.URL, location)
		}
		if e.lock.Format != lockfile.Requirements && !isAtLocation {
			return "its files are not at " + location
		}
	}
	return ""
}

func (e *lockEdit) check(ctx context.Context, targets []target) (err error) {
	lock := e.lock
	if !e.isInPlace {
		if lock, err = lockfile.Read(e.destination); err != nil {
			return err
		}
	}
	var problems []string
	if !slices.EqualFunc(e.lock.Packages, lock.Packages, func(source, copied lockfile.Package) bool {
		_, isListed := e.config.Packages[source.Name]
		return source.Name == copied.Name && (isListed || e.findInstalledRecord(source) != nil || fmt.Sprint(source.Version) == fmt.Sprint(copied.Version))
	}) {
		return fmt.Errorf("%s is stale: its packages or versions differ from those of %s; run rewheel lock with the same `output`", e.destination, e.LockPath())
	}
	for _, t := range targets {
		if mismatch := e.findMismatch(lock.Packages[t.entryIndex], t.Record, false); mismatch != "" {
			problems = append(problems, t.Name+": "+mismatch)
		}
		for _, built := range t.Wheels {
			path := e.getOutputPath(built.Output.Filename)
			if actual, err := e.hashes.hashFile(ctx, path); err == nil && actual != built.Output.SHA256 && e.config.PublishURL == "" {
				return fmt.Errorf("%s is stale: it is not the wheel that %s records; run rewheel build", path, e.StatePath())
			}
		}
	}
	for _, entry := range lock.Packages {
		if _, isListed := e.config.Packages[entry.Name]; isListed {
			continue
		} else if e.findInstalledRecord(entry) != nil {
			problems = append(problems, fmt.Sprintf("%s: it is patched, but is no longer in %s", entry.Name, e.path))
		} else if index := slices.IndexFunc(entry.Files, e.isInOutputDirectory); index >= 0 {
			return fmt.Errorf("%s installs %s, which no recipe in %s builds; remove that file and resolve the lock again", e.destination, entry.Files[index].Path, e.path)
		}
	}
	if len(problems) == 0 && lock.Format == lockfile.UV {
		if settings, err := e.editUVSettings(targets); err != nil {
			return err
		} else if !bytes.Equal(settings.before, settings.after) {
			problems = append(problems, settings.path+": find-links does not match the patched packages")
		}
	} else if len(problems) == 0 && lock.Format == lockfile.Requirements {
		for _, location := range e.listLocations(targets) {
			if !slices.Contains(lock.FindLinks, location) {
				problems = append(problems, "--find-links "+location+" is missing")
			}
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("%s does not install the wheels that %s records; run rewheel lock\n  %s", e.destination, e.StatePath(), strings.Join(problems, "\n  "))
	}
	return nil
}
