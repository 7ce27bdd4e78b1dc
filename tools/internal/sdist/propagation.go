package sdist

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/pyproject"
	"rules_rewheel/tools/internal/python/wheelname"
)

// projectKeys maps a PKG-INFO header to the keys of [project] that give it.
var projectKeys = map[string][]string{
	"Name": {"name"}, "Version": {"version"}, "Summary": {"description"}, "Requires-Python": {"requires-python"},
	"Requires-Dist": {"dependencies", "optional-dependencies"}, "Provides-Extra": {"optional-dependencies"},
}

// buildInputs is what a build can take metadata from, before or after the edits.
type buildInputs struct {
	pyproject.BuildConfig
	archive  *Archive
	metadata *headers.File
	name     wheelname.Name
}

func (a *Archive) readBuildInputs() (buildInputs, error) {
	metadata, name, err := a.ReadMetadata()
	return buildInputs{pyproject.ReadBuildConfig(a.readIfPresent), a, metadata, name}, err
}

// readIfPresent returns nil for a member that is missing, a link, or too large to be a build file.
func (a *Archive) readIfPresent(name string) []byte {
	text, _ := a.readWithLimit(name, limits.Metadata)
	return text
}

// FindUnbuiltChanges describes each change of PKG-INFO that a wheel built from the edited sdist would not have, and
// the reverse.
func (a *Archive) FindUnbuiltChanges() (messages []string, err error) {
	if !slices.ContainsFunc(buildFiles, a.Has) {
		return nil, nil
	}
	before, err := (&Archive{members: a.upstreamMembers}).readBuildInputs()
	if err != nil {
		return nil, err
	}
	after, err := a.readBuildInputs()
	if err != nil {
		return nil, err
	}
	keys := slices.Concat(before.metadata.Keys(), after.metadata.Keys())
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if strings.EqualFold(key, "Metadata-Version") || strings.EqualFold(key, "Dynamic") {
			continue
		}
		if unbuilt := listUnbuiltValues(key, before, after); len(unbuilt) > 0 {
			hint := "make the same change with a patch to setup.py, setup.cfg, pyproject.toml or a file that they read"
			if key == "Version" {
				hint = "list the file that the build takes the version from in `version_files`, or " + hint
			}
			messages = append(messages, fmt.Sprintf("%s would change in PKG-INFO only, and not in the wheel that is built from it: %s; %s", key, slices.Min(unbuilt), hint))
		}
	}
	if setting := after.FindPackageSetting(); setting != "" && before.hasDefaultPackage() && !after.hasDefaultPackage() {
		messages = append(messages, fmt.Sprintf("the build would fail, since %s looks for a package named %s; patch pyproject.toml to set %s", after.Backend(), pep508.EscapeName(after.name.Distribution), setting))
	}
	return append(messages, findStaleHeaders(before, after)...), nil
}

// hasDefaultPackage reports whether there is a package or module that is named after the project.
func (b buildInputs) hasDefaultPackage() bool {
	module := pep508.EscapeName(b.name.Distribution)
	return slices.ContainsFunc(b.archive.Names(), func(member string) bool {
		top, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(member, "src/")), "/")
		return top == module || top == module+".py"
	})
}

// listUnbuiltValues describes each added value of a header that the build lacks, and each removed one that it keeps.
func listUnbuiltValues(header string, before, after buildInputs) (unbuilt []string) {
	oldValues, newValues := before.readHeader(header), after.readHeader(header)
	if maps.Equal(oldValues, newValues) {
		return nil
	}
	oldBuilt, newBuilt := before.listBuiltValues(header), after.listBuiltValues(header)
	for value, text := range newValues {
		if oldValues[value] == "" && newBuilt[value] == "" && (header != "Version" || !after.computesVersion(before, newBuilt)) {
			unbuilt = append(unbuilt, fmt.Sprintf("the build does not give %q", text))
		}
	}
	// A replaced value is gone once the build gives the new one. An unused extra is harmless.
	if len(newValues) == 1 && len(oldValues) == 1 && header != "Requires-Dist" || header == "Provides-Extra" {
		return unbuilt
	}
	for value, text := range oldValues {
		if newValues[value] == "" && (newBuilt[value] != "" || oldBuilt[value] == "") {
			unbuilt = append(unbuilt, fmt.Sprintf("the build still gives %q", text))
		}
	}
	return unbuilt
}

// readHeader maps the normalized values of a PKG-INFO header to their text.
func (b buildInputs) readHeader(header string) map[string]string {
	values := map[string]string{}
	for _, text := range b.metadata.Values(header) {
		values[normalizeValue(header, text)] = text
	}
	return values
}

// listBuiltValues maps the normalized values that the build may give a header to their text.
func (b buildInputs) listBuiltValues(header string) map[string]string {
	built := map[string]string{}
	if projectKeys[header] == nil {
		for _, text := range b.Strings {
			built[text] = text
		}
	}
	for _, projectKey := range projectKeys[header] {
		values := b.readBackValues(header, projectKey)
		if len(values) == 0 {
			values = b.archive.expandFiles(b.ListValues(projectKey))
		}
		for _, value := range values {
			switch extra, _, _ := strings.Cut(value.Group, ":"); {
			case header == "Provides-Extra":
				built[normalizeValue(header, extra)] = extra
			case projectKey != "optional-dependencies" || value.Group != "":
				text := addGroupMarker(value)
				built[normalizeValue(header, text)] = text
			}
		}
	}
	return built
}

// readBackValues returns the values that the build takes from PKG-INFO for projectKey.
func (b buildInputs) readBackValues(header, projectKey string) (values []pyproject.Value) {
	dynamicKeys, _ := b.LookUp("project.dynamic").([]any)
	isReadBack := header == "Version" && b.LookUp("project.version") == nil && b.ReadsVersionFromPKGInfo()
	if !isReadBack && (b.Backend() != "hatchling" || !slices.Contains(dynamicKeys, any(projectKey))) {
		return nil
	}
	for _, text := range b.metadata.Values(header) {
		value := pyproject.Value{Text: text}
		if requirement, _ := pep508.Parse(text); header == "Provides-Extra" {
			value.Group = text
		} else if extras := requirement.Marker.Extras(); header == "Requires-Dist" && len(extras) > 0 {
			value.Group = ":" // the marker already names the extra
		}
		if (value.Group != "") == (projectKey == "optional-dependencies") {
			values = append(values, value)
		}
	}
	return values
}

// computesVersion reports whether the build computes the new version, from a module that the build files name or,
// failing that, from any edited file.
func (b buildInputs) computesVersion(before buildInputs, built map[string]string) bool {
	if built[before.name.Version.String()] != "" {
		return false // a build file has the old version's literal
	}
	candidates := b.findVersionSources(before)
	if len(candidates) == 0 {
		candidates = slices.DeleteFunc(b.archive.Names(), func(name string) bool { return name == MetadataFile || !b.archive.members[name].edited })
	}
	return slices.ContainsFunc(candidates, b.hasVersionLiteral)
}

func (b buildInputs) hasVersionLiteral(member string) bool {
	return slices.ContainsFunc(pyproject.ListStrings(member, b.archive.readIfPresent(member)), func(text string) bool {
		return normalizeValue("Version", text) == b.name.Version.String()
	})
}

// findVersionSources returns the members that the build names as its version's source, if they had the old version's literal.
func (b buildInputs) findVersionSources(before buildInputs) []string {
	var suffixes []string
	for _, key := range []string{"tool.setuptools.dynamic.version.file", "tool.pdm.version.path"} {
		if name, ok := b.LookUp(key).(string); ok {
			suffixes = append(suffixes, "/"+name)
		}
	}
	attribute, _ := b.LookUp("tool.setuptools.dynamic.version.attr").(string)
	for _, value := range b.ListValues("version") {
		if rest, found := strings.CutPrefix(value.Text, "attr:"); found {
			attribute = strings.TrimSpace(rest)
		}
	}
	if module, _ := b.LookUp("tool.flit.module.name").(string); b.Backend() == "flit_core" {
		attribute = cmp.Or(module, pep508.EscapeName(b.name.Distribution)) + ".__version__"
	}
	if module, _, found := strings.CutLast(attribute, "."); found {
		module = "/" + strings.ReplaceAll(module, ".", "/")
		suffixes = append(suffixes, module+".py", module+"/__init__.py")
	}
	return slices.DeleteFunc(b.archive.Names(), func(member string) bool {
		return !slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix("/"+member, suffix) }) || !before.hasVersionLiteral(member)
	})
}
