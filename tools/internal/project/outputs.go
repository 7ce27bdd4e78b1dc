package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

// newFileSet first removes a killed run's temporary files, since this run may have nothing to write.
func (p *Project) newFileSet(ctx context.Context, directory string) *atomicfile.Set {
	atomicfile.Recover(ctx, filepath.Dir(p.path))
	atomicfile.Recover(ctx, directory)
	return atomicfile.NewSet(ctx)
}

// hasFiles reports whether the output directory has files with these names and hashes.
func (p *Project) hasFiles(ctx context.Context, files map[string]digest.SHA256) bool {
	for name, expected := range files {
		if actual, err := p.hashes.hashFile(ctx, p.getOutputPath(name)); err != nil || actual != expected {
			return false
		}
	}
	return true
}

// commitState publishes files and then rewheel.lock. It removes the outputs that are no longer recorded, since a resolver would prefer them to upstream.
func (p *Project) commitState(ctx context.Context, files *atomicfile.Set, state State) error {
	text, err := encodeJSON(state)
	if previous, _ := encodeJSON(p.state); err == nil && !bytes.Equal(text, previous) { // it was decoded from JSON
		err = files.Add(p.StatePath(), text)
	}
	if err != nil {
		return err
	}
	if err := files.Commit(); err != nil {
		return err
	}
	obsolete, retained := listOutputFiles(p.state.listRecords()), listOutputFiles(state.Packages)
	// A superseded wheel stays until the lock stops installing it, unless a new wheel has replaced it.
	for _, record := range state.Superseded {
		for _, built := range record.Wheels {
			if _, isReplaced := retained[built.Output.Filename]; !isReplaced {
				maps.Copy(retained, built.Output.listFiles())
			}
		}
	}
	var problems []error
	for name, sum := range obsolete {
		if _, isRetained := retained[name]; !isRetained && p.hasFiles(ctx, map[string]digest.SHA256{name: sum}) {
			problems = append(problems, os.Remove(p.getOutputPath(name)))
		}
	}
	p.state = state
	return errors.Join(problems...)
}

func listOutputFiles(records []Record) map[string]digest.SHA256 {
	files := map[string]digest.SHA256{}
	for _, record := range slices.Backward(records) { // a current record wins over a superseded one
		for _, built := range record.Wheels {
			maps.Copy(files, built.Output.listFiles())
		}
	}
	return files
}

// removeLeftovers removes the outputs of earlier builds that rewheel.lock no longer records, as after a git pull: installers
// would prefer such a wheel to upstream's. It reports, and keeps, the files that build cannot have written or cannot write again.
func (p *Project) removeLeftovers(ctx context.Context, current map[string]*Wheel) (diagnostics []string, err error) {
	entries, _ := os.ReadDir(p.resolvePath(p.config.OutputDir)) // it is absent if no package is patched
	recorded := listOutputFiles(p.state.listRecords())
	var leftovers []string
	for _, entry := range entries {
		stem, suffix, _ := strings.Cut(entry.Name(), ".whl")
		filename, path := stem+".whl", p.getOutputPath(entry.Name())
		isGenerated := slices.ContainsFunc(provenance.Documents(false), func(d provenance.Document) bool { return d.Suffix == suffix })
		if built := current[filename]; built != nil && suffix != "" {
			if _, isRecorded := built.Output.Documents[suffix]; isGenerated && !isRecorded {
				leftovers = append(leftovers, path)
			} else if !isGenerated && slices.Contains(provenance.ListSuffixes(), suffix) {
				if text, err := userfile.ReadText(path, limits.Document); err == nil && !provenance.Describes(suffix, text, built.Output.SHA256) {
					diagnostics = append(diagnostics, path+" describes an earlier wheel of that name; remove it, or generate it again")
				}
			}
		} else if _, isRecorded := recorded[filename]; isRecorded {
			continue
		} else if sum, isBuilt := p.hashes.findBuilt(filename); isBuilt && (suffix == "" || isGenerated) && p.hasFiles(ctx, map[string]digest.SHA256{filename: sum}) {
			leftovers = append(leftovers, path)
		} else if suffix == provenance.Suffix && p.isLocked(filename) && atomicfile.Exists(p.getOutputPath(filename)) {
			diagnostics = append(diagnostics, fmt.Sprintf("%s does not record %s, which installers can select in place of the locked wheel; remove it", p.StatePath(), p.getOutputPath(filename)))
		}
	}
	for _, path := range leftovers {
		err = errors.Join(err, os.Remove(path))
	}
	return diagnostics, err
}

// isLocked reports whether the team's lock has the package of the wheel called filename.
func (p *Project) isLocked(filename string) bool {
	name, err := wheelname.Parse(filename)
	return err == nil && slices.ContainsFunc(p.lock.Packages, func(entry lockfile.Package) bool { return pep508.SameName(entry.Name, name.Distribution) })
}
