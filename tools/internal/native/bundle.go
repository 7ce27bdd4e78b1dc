package native

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// bundledLibrary is a file that `bundle` copied into the wheel.
type bundledLibrary struct {
	input  manifest.Input
	member string
	target elffile.Target
	// soname is the original SONAME, or the file's name if it has none.
	soname string
}

// bundler links members to the bundled libraries. It is read-only during the pass.
type bundler struct {
	layout    installLayout
	libraries []*bundledLibrary
	// byNeededName indexes the libraries by their original SONAMEs and file names.
	byNeededName map[string]*bundledLibrary
	byMember     map[string]*bundledLibrary
	// ownMembers maps base names to the wheel's other files.
	ownMembers map[string][]string
}

// addBundledLibraries copies the files into NAME.libs, where the pass edits them like any member. Without files, it returns nil.
func addBundledLibraries(ctx context.Context, w *wheel.Wheel, files []recipe.Path) (*bundler, error) {
	if len(files) == 0 {
		return nil, nil
	}
	b := &bundler{
		layout:       newInstallLayout(w.Name()),
		byNeededName: map[string]*bundledLibrary{}, byMember: map[string]*bundledLibrary{}, ownMembers: map[string][]string{},
	}
	for _, name := range w.Names() {
		b.ownMembers[path.Base(name)] = append(b.ownMembers[path.Base(name)], name)
	}
	for _, file := range files {
		if err := b.addLibrary(ctx, w, string(file)); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *bundler) addLibrary(ctx context.Context, w *wheel.Wheel, filePath string) error {
	file, err := userfile.Open(filePath, limits.Member)
	if err != nil {
		return err
	}
	defer file.Close()
	sum, size, err := digest.OfReader(userfile.NewContextReader(ctx, file))
	if err != nil {
		return err
	}
	identity, values, err := elffile.ReadValues(file, size)
	if err != nil {
		return fmt.Errorf("%s is not a shared library: %w", filePath, err)
	}
	// The name of a symlink's target is not used, since it depends on how the file is staged.
	filename := filepath.Base(filePath)
	library := &bundledLibrary{
		input:  manifest.Input{Kind: manifest.InputBundledLibrary, Name: filename, SHA256: sum},
		target: identity.Target, soname: path.Base(cmp.Or(values.Soname, filename)),
	}
	if description := describeHostLibrary(library.soname); description != "" {
		return fmt.Errorf("%s is %s; remove it from `bundle`", filePath, description)
	} else if values.Interpreter != "" && values.Soname == "" {
		return fmt.Errorf("%s is a program, not a shared library; copy it with `add`", filePath)
	} else if own := b.ownMembers[library.soname]; len(own) > 0 {
		return fmt.Errorf("the wheel already has %s as member %s; to bundle %s instead, put that member in `remove`", library.soname, own[0], filePath)
	}
	for _, name := range []string{library.soname, filename} {
		if other := b.byNeededName[name]; other != nil && other.input.SHA256 != sum {
			return fmt.Errorf("%s and an earlier file, %s, both provide %s; keep one, or choose by platform with `when`", filePath, other.input.Name, name)
		}
	}
	if same := b.byNeededName[library.soname]; same != nil { // a library and its symlinks
		b.byNeededName[filename] = same
		return nil
	}
	stem, _, _ := strings.Cut(library.soname, ".")
	library.member = fmt.Sprintf("%s.libs/%s-%x%s", w.Name().Distribution, stem, sum[:4], library.soname[len(stem):])
	if w.Has(library.member) {
		return fmt.Errorf("the wheel already has %s as member %s; remove it from `bundle`", filePath, library.member)
	}
	b.libraries = append(b.libraries, library)
	b.byNeededName[library.soname], b.byNeededName[filename], b.byMember[library.member] = library, library, library
	return w.PutReader(library.member, io.NewSectionReader(file, 0, size))
}

// resetValues gives a bundled library its new SONAME, and removes its search path, which described its old location.
func (b *bundler) resetValues(m *memberState) {
	if b.byMember[m.name] != nil {
		m.change.Soname, m.change.Runpath, m.change.Rpath = path.Base(m.name), nil, nil
	}
}

// link renames a member's dependencies on bundled libraries, and appends their directory to its search path. A bundled
// library also gets the directories of the wheel's own libraries that it needs.
func (b *bundler) link(m *memberState) error {
	replacements, searched := map[string]string{}, (&loader.Object{Path: m.before.Path, Values: m.change.Values}).SearchDirectories()
	var entries []string
	for _, name := range m.change.Needed {
		var provider string
		if library := b.byNeededName[path.Base(name)]; library != nil && library.target == m.before.Target {
			provider, replacements[name] = library.member, path.Base(library.member)
		} else if own := b.ownMembers[name]; b.byMember[m.name] != nil && len(own) == 1 {
			provider = own[0]
		} else {
			continue
		}
		installPath, err := b.layout.installPath(provider)
		if err != nil {
			return err
		}
		if _, isSearched := searched[path.Dir(installPath)]; !isSearched {
			entry, err := buildSearchEntry(&m.before, installPath)
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
	}
	if len(replacements) > 0 {
		m.change.editNeeded(replacements, nil, nil)
	}
	if v := &m.change.Values; len(entries) > 0 {
		// A first search path is an RPATH, so that the member still inherits those of its dependents.
		setSearchPath(v, extendPath(nil, v.SearchPath(), entries), v.Runpath == nil)
	}
	return nil
}

// checkUsed fails for a bundled library that none of the wheel's own members loads, directly or not.
func (b *bundler) checkUsed(members []*memberState) error {
	var objects, roots []*loader.Object
	objectOf, neededBy := map[string]*loader.Object{}, map[*bundledLibrary]*memberState{}
	for _, m := range members {
		if objects, objectOf[m.name] = append(objects, &m.after), &m.after; b.byMember[m.name] == nil {
			roots = append(roots, &m.after)
		}
		for _, name := range m.after.Values.Needed {
			neededBy[b.byNeededName[path.Base(name)]] = m
		}
	}
	rootOf := loader.NewResolver(objects).FindDependencies(roots, nil)
	unused := slices.DeleteFunc(slices.Clone(b.libraries), func(library *bundledLibrary) bool { return rootOf[objectOf[library.member]] != nil })
	if len(unused) == 0 {
		return nil
	}
	for _, library := range unused {
		// A wrong architecture also leaves that library's dependencies unused, so it takes precedence.
		if dependent := neededBy[library]; dependent != nil {
			return fmt.Errorf("%s is built for %s, but member %s, which needs it, is built for %s; bundle the library for the wheel's architecture",
				library.input.Name, describeTarget(library.target), dependent.name, describeTarget(dependent.after.Target))
		}
	}
	return fmt.Errorf("no member of the wheel needs %s%s; remove it from `bundle`, or name it in `add_needed`, or copy a library that only dlopen loads with `add`",
		unused[0].soname, textutil.DidYouMean(unused[0].soname, ListSystemLibraries(objects)))
}

func describeTarget(t elffile.Target) string {
	return fmt.Sprintf("%s (%s, %s)", t.Machine, t.Class, t.Data)
}

// describeLibraries returns the provenance's records, sorted by member.
func (b *bundler) describeLibraries() (bundled []manifest.ELFBundled, inputs []manifest.Input) {
	for _, member := range slices.Sorted(maps.Keys(b.byMember)) {
		input := b.byMember[member].input
		bundled, inputs = append(bundled, manifest.ELFBundled{Name: input.Name, Member: member}), append(inputs, input)
	}
	return bundled, inputs
}
