package native

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// linker resolves DT_NEEDED entries against the wheels that will be installed alongside this one. Like the loader, it
// matches by file name, so it inflates only the ELF headers of matching members.
type linker struct {
	layout installLayout
	wheels []*wheel.Wheel
	// ownNames holds the base names of this wheel's files; candidates indexes the linked wheels' files by base name.
	ownNames   map[string]bool
	candidates map[string][]candidate
	// used holds the libraries that members were linked to, by install path.
	used map[string]*loader.Object
}

type candidate struct {
	wheel  *wheel.Wheel
	member *wheel.Member
}

// openWheels indexes the members of w and of the linked wheels at paths.
func (l *linker) openWheels(ctx context.Context, w *wheel.Wheel, paths []recipe.Path) error {
	for _, member := range w.Members() {
		l.ownNames[path.Base(member.Name())] = true
	}
	for _, file := range paths {
		linked, err := wheel.Open(ctx, string(file), wheel.Options{Lenient: true})
		if err != nil {
			return err
		}
		l.wheels = append(l.wheels, linked)
		// Sort by depth, so that lib takes precedence over lib/stubs.
		members := slices.Clone(linked.Members())
		slices.SortStableFunc(members, func(a, b *wheel.Member) int { return strings.Count(a.Name(), "/") - strings.Count(b.Name(), "/") })
		for _, member := range members {
			name := path.Base(member.Name())
			l.candidates[name] = append(l.candidates[name], candidate{linked, member})
		}
	}
	return nil
}

func (l *linker) closeWheels() {
	for _, linked := range l.wheels {
		linked.Close()
	}
}

// link appends the missing directories of an object's dependencies to its search path, and returns the install paths of
// those dependencies.
func (l *linker) link(object *loader.Object) (linked []string, err error) {
	searchDirectories := object.SearchDirectories()
	var added []string
	for _, name := range object.Values.Needed {
		providers, err := l.findProviders(name, object.Target)
		if err != nil {
			return nil, err
		}
		if len(providers) == 0 {
			continue
		}
		providerIndex := slices.IndexFunc(providers, func(installPath string) bool {
			_, found := searchDirectories[path.Dir(installPath)]
			return found
		})
		if providerIndex < 0 {
			providerIndex = 0
			directory := path.Dir(providers[0])
			entry, err := buildSearchEntry(object, providers[0])
			if err != nil {
				return nil, fmt.Errorf("%w; set the path with `append_search_path`", err)
			}
			added, searchDirectories[directory] = append(added, entry), len(searchDirectories)
		}
		linked = append(linked, providers[providerIndex])
	}
	if len(added) > 0 {
		setSearchPath(&object.Values, extendPath(nil, object.Values.SearchPath(), added), object.Values.UsesRpath())
	}
	return linked, nil
}

// buildSearchEntry returns the $ORIGIN entry with which dependent finds the library at installPath.
func buildSearchEntry(dependent *loader.Object, installPath string) (string, error) {
	entry, representable := elffile.RelativeToOrigin(path.Dir(dependent.Path), path.Dir(installPath))
	if !representable || strings.Contains(entry, string(anyPython)) {
		return "", fmt.Errorf("cannot build a search path entry for %s: %q contains ':' or '$', or depends on the Python version", path.Base(installPath), entry)
	}
	return entry, nil
}

// findProviders returns the install paths of the linked libraries that match name and target, in order of precedence. It
// returns none if this wheel has a file of that name.
func (l *linker) findProviders(name string, target elffile.Target) ([]string, error) {
	if l.ownNames[name] {
		return nil, nil
	}
	var installPaths []string
	for _, candidate := range l.candidates[name] {
		candidateTarget, loadable, err := readLoadableTarget(candidate.member)
		if err != nil {
			return nil, err
		}
		if loadable && candidateTarget == target {
			installPath, err := l.layout.installPath(candidate.member.Name())
			if err != nil {
				return nil, fmt.Errorf("%s: %w", candidate.wheel.Path(), err)
			}
			installPaths = append(installPaths, installPath)
		}
	}
	return installPaths, nil
}

// hashInputs returns the provenance inputs for the linked wheels. It fails if no library of theirs was used.
func (l *linker) hashInputs() ([]manifest.Input, error) {
	if len(l.used) == 0 {
		return nil, errors.New("link_wheels: these wheels have no library that a selected member needs, by name and architecture; rewheel inspect lists the dependencies")
	}
	inputs := make([]manifest.Input, len(l.wheels))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, linked := range l.wheels {
		group.Go(func() error {
			archive, err := linked.Upstream()
			inputs[i] = manifest.Input{Kind: manifest.InputLinkedWheel, Name: archive.Filename, SHA256: archive.SHA256}
			return err
		})
	}
	return inputs, group.Wait()
}

// readLoadableTarget returns a member's ELF target, and whether it is an executable or shared library.
func readLoadableTarget(member *wheel.Member) (target elffile.Target, loadable bool, err error) {
	head, err := member.Head(elffile.IdentitySize)
	identity, isELF := elffile.Identify(head)
	return identity.Target, isELF && identity.Loadable(), err
}
