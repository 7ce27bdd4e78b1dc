package provenance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/recipe"
)

// fix is a fixed vulnerability: its ID, followed by its aliases.
type fix []string

// parseFixes parses entries of the form ID[,ALIAS...], and merges those that share an ID.
func parseFixes(entries []string) ([]fix, error) {
	var ids []string
	parents := map[string]string{} // a union-find forest
	findRoot := func(id string) string {
		for parents[id] != id {
			parents[id] = parents[parents[id]]
			id = parents[id]
		}
		return id
	}
	for _, entry := range entries {
		aliases, err := recipe.ParseFixEntry(entry)
		if err != nil {
			return nil, err
		}
		for _, id := range aliases {
			if parents[id] == "" {
				parents[id], ids = id, append(ids, id)
			}
			parents[findRoot(id)] = findRoot(aliases[0])
		}
	}
	var fixes []fix
	indexByRoot := map[string]int{}
	for _, id := range ids {
		if index, found := indexByRoot[findRoot(id)]; found {
			fixes[index] = append(fixes[index], id)
		} else {
			indexByRoot[findRoot(id)], fixes = len(fixes), append(fixes, fix{id})
		}
	}
	slices.SortFunc(fixes, func(a, b fix) int { return strings.Compare(a[0], b[0]) })
	return fixes, nil
}

// listStrings returns the items of a list in a manifest's recipe.
func listStrings(list any) (texts []string) {
	values, _ := list.([]any)
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}

// listFixEntries returns the entries of the whole lineage, the earliest rewrite's first.
func (p *Provenance) listFixEntries() []string {
	if p == nil {
		return nil
	}
	entries := p.Parent.listFixEntries()
	for _, input := range p.Inputs {
		entries = append(entries, input.Fixes...)
	}
	return append(entries, listStrings(p.Recipe["fixes"])...)
}

// HasFixes reports whether this rewrite or an earlier one declares a fix.
func (p *Provenance) HasFixes() bool { return len(p.listFixEntries()) > 0 }

// Keys that can change what the installed program does, and keys of those groups that cannot.
var (
	requirementKeys = recipe.KeySet{"drop_requires", "repins", "requires"}
	fixingKeys      = recipe.KeySet{"Files", "ELF", "Sdist"}
	nonFixingKeys   = recipe.KeySet{
		"patch_strip", "patch_include", "patch_exclude", "executables", "expect_before", "expect_after",
		"elf", "link_wheels", "allow_unresolved", "strip", "cuda_archs",
	}
)

// CheckFixes rejects a malformed ID, a fix in a rewrite that changed nothing that could fix it, a name and
// version that a vulnerable ancestor has too, and an inherited fix whose changes this rewrite reverts.
func (p *Provenance) CheckFixes() error {
	if _, err := parseFixes(p.listFixEntries()); err != nil {
		return err
	}
	if p.declaresFixes() && !p.hasFixingEdit() {
		return errors.New("`fixes` is set, but the recipe edits no file, library or requirement, so scanners would hide a vulnerability that remains; add the edit, for example with `patches`")
	}
	if ancestor := p.findAmbiguousAncestor(); ancestor != nil {
		return fmt.Errorf("the output would be %s %s, so scanners would also apply its `fixes` to the unfixed upstream release of %s; set `local_version`", p.Name, p.Version, ancestor.UpstreamWheel.Filename)
	}
	changes := indexCodeChanges(p.ChangedMembers)
	for ancestor := p.Parent; ancestor != nil; ancestor = ancestor.Parent {
		if !ancestor.declaresFixes() {
			continue
		}
		earlierChanges := indexCodeChanges(ancestor.ChangedMembers)
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			if earlier, found := earlierChanges[name]; found && reflect.DeepEqual(earlier.OriginalSHA256, changes[name].SHA256) {
				return fmt.Errorf("the recipe reverts member %s, which the rewrite of %s changed under `fixes`, so scanners could hide a vulnerability that returns; apply one recipe to that file instead",
					name, ancestor.UpstreamWheel.Filename)
			}
		}
	}
	return nil
}

// findAmbiguousAncestor returns the rewrite in the lineage, if any, whose unfixed upstream has the name and version that
// p's recipe sets. A recipe that sets neither gets a label, or keeps that of an earlier rewrite.
func (p *Provenance) findAmbiguousAncestor() *Provenance {
	version, err := pep440.Parse(p.Version)
	if err != nil || p.Recipe["local_version"] != nil || p.Recipe["version"] == nil && p.Recipe["rename"] == nil {
		return nil
	}
	for step := p; step.HasFixes(); step = step.Parent {
		upstream := step.upstreamRelease()
		upstreamVersion, _ := pep440.Parse(upstream.version)
		isSameVersion := step.declaresFixes() && pep440.Compare(version, upstreamVersion) == 0
		dropsLabel := upstreamVersion.Local() != "" && pep440.Compare(version, upstreamVersion.Public()) == 0
		if upstream.name == p.Name && (isSameVersion || dropsLabel) {
			return step
		}
	}
	return nil
}

// declaresFixes reports whether this rewrite's own recipe or patches have `fixes`.
func (p *Provenance) declaresFixes() bool {
	return len(listStrings(p.Recipe["fixes"])) > 0 ||
		slices.ContainsFunc(p.Inputs, func(input manifest.Input) bool { return input.Kind == manifest.InputPatch && len(input.Fixes) > 0 })
}

func (p *Provenance) hasFixingEdit() bool {
	editsFiles := slices.ContainsFunc(p.Inputs, func(input manifest.Input) bool { return input.Kind == manifest.InputSourceFile })
	for _, field := range recipe.Fields() {
		if p.Recipe[field.Key] == nil {
			continue
		} else if requirementKeys.Has(field) {
			return true
		}
		editsFiles = editsFiles || fixingKeys.Has(field) && !nonFixingKeys.Has(field)
	}
	return editsFiles && len(indexCodeChanges(p.ChangedMembers)) > 0
}

// indexCodeChanges returns the changes of contents by member name, except in the files that any rewrite may change.
// A name loses the version of its .data or .dist-info directory.
func indexCodeChanges(changes []manifest.Change) map[string]manifest.Change {
	changesByName := map[string]manifest.Change{}
	for _, change := range changes {
		name := cmp.Or(change.Output, change.Original)
		if top, rest, _ := strings.Cut(name, "/"); path.Ext(top) == ".data" || path.Ext(top) == ".dist-info" {
			name = "*" + path.Ext(top) + "/" + rest
		}
		isGenerated := slices.Contains([]string{"PKG-INFO", "*.dist-info/METADATA", "*.dist-info/WHEEL", "*.dist-info/RECORD", "*.dist-info/" + EmbeddedSBOMPath}, name)
		if !isGenerated && !reflect.DeepEqual(change.OriginalSHA256, change.SHA256) {
			changesByName[name] = change
		}
	}
	return changesByName
}
