package edit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// dedicatedKeys maps each header that `headers` cannot set to the recipe keys that edit it.
var dedicatedKeys = map[string]string{
	"name":            "`rename`",
	"version":         "`version` or `local_version`",
	"requires-dist":   "`requires`, `repins` or `drop_requires`",
	"provides-extra":  "`extras`",
	"requires-python": "`requires_python`",
}

// ApplyMetadata edits the requirements and other headers of a wheel's METADATA.
func ApplyMetadata(w *wheel.Wheel, r recipe.Metadata) error {
	return w.EditHeaders("METADATA", func(file *headers.File) error { return ApplyMetadataFile(file, r) })
}

// ApplyMetadataFile applies r, from a resolved recipe, to a parsed METADATA or PKG-INFO. On error, file may be partially
// edited.
func ApplyMetadataFile(file *headers.File, r recipe.Metadata) error {
	upstreamKeys := file.Keys()
	if err := editRequirements(file, r.DropRequires, requirementIndex.dropMatches); err != nil {
		return fmt.Errorf("drop_requires: %w", err)
	}
	if err := editRequirements(file, r.Repins, requirementIndex.repinMatches); err != nil {
		return fmt.Errorf("repins: %w", err)
	}
	if err := addRequirements(file, r.Requires); err != nil {
		return fmt.Errorf("requires: %w", err)
	}
	if err := declareExtras(file, r.Extras); err != nil {
		return fmt.Errorf("extras: %w", err)
	}
	if err := checkPins(file, r.Pinned()); err != nil {
		return err
	}
	if err := setRequiresPython(file, r.RequiresPython); err != nil {
		return fmt.Errorf("requires_python: %w", err)
	}
	if err := setHeaders(file, r.Headers); err != nil {
		return fmt.Errorf("headers: %w", err)
	}
	return raiseMetadataVersion(file, upstreamKeys, r.Headers)
}

// raiseMetadataVersion sets the lowest Metadata-Version that allows the fields that the recipe introduced or set.
func raiseMetadataVersion(file *headers.File, upstreamKeys []string, recipeHeaders map[string]string) error {
	isUnedited, isExplicit := map[string]bool{}, false
	for _, key := range upstreamKeys {
		isUnedited[strings.ToLower(key)] = true
	}
	for key := range recipeHeaders {
		key, _ = recipe.HeaderName(strings.ToLower(key))
		isUnedited[key], isExplicit = false, isExplicit || key == "metadata-version"
	}
	declared := strings.Join(file.Values("Metadata-Version"), ", ")
	required := declared
	for _, key := range file.Keys() {
		field, _ := headers.LookupCoreField(key)
		// Old wheels declare 2.0, a withdrawn draft that has the fields of 2.1.
		if isUnedited[strings.ToLower(key)] || field.MinVersion <= required || declared == "2.0" && field.MinVersion == "2.1" {
			continue
		}
		if required = field.MinVersion; isExplicit {
			return fmt.Errorf("headers: %s needs Metadata-Version %s, but the recipe sets %s; omit that header", key, required, declared)
		}
	}
	if required == declared {
		return nil
	}
	return file.Set("Metadata-Version", required)
}

func declareExtras(file *headers.File, extras []string) error {
	isDeclared := map[string]bool{}
	for _, extra := range file.Values("Provides-Extra") {
		isDeclared[pep508.NormalizeName(extra)] = true
	}
	var added []string
	for _, extra := range extras {
		if err := pep508.CheckName(extra); err != nil {
			return err
		}
		if extra = pep508.NormalizeName(extra); !isDeclared[extra] {
			added, isDeclared[extra] = append(added, extra), true
		}
	}
	return file.Append("Provides-Extra", added...)
}

func setRequiresPython(file *headers.File, specifiers string) error {
	if specifiers == "" {
		return nil
	}
	if _, err := pep440.ParseSpecifiers(specifiers); err != nil {
		return err
	}
	return file.Set("Requires-Python", strings.TrimSpace(specifiers))
}

func setHeaders(file *headers.File, values map[string]string) error {
	keys := slices.Sorted(maps.Keys(values))
	seenKeys := map[string]string{}
	for _, key := range keys {
		if other, isDuplicate := seenKeys[strings.ToLower(key)]; isDuplicate {
			return fmt.Errorf("%s and %s are the same header; specify it once", other, key)
		}
		seenKeys[strings.ToLower(key)] = key
		if err := setHeader(file, key, strings.Trim(values[key], " \t")); err != nil {
			return err
		}
	}
	return nil
}

func setHeader(file *headers.File, rawKey, value string) error {
	key, appends := recipe.HeaderName(rawKey)
	if recipeKeys, found := dedicatedKeys[strings.ToLower(key)]; found {
		return fmt.Errorf("%s cannot be set as a header; use %s", key, recipeKeys)
	}
	field, _ := headers.LookupCoreField(key)
	switch {
	case appends && (value == "" || !field.Repeatable):
		return fmt.Errorf("%s cannot append %q: expected a value, and a header that may be repeated, such as Classifier", rawKey, value)
	case appends && slices.Contains(file.Values(key), value):
		return nil
	case appends:
		return file.Append(key, value)
	case strings.EqualFold(key, "Metadata-Version") && !slices.Contains(headers.MetadataVersions, value):
		return fmt.Errorf("%s cannot be %q: expected one of %s", key, value, strings.Join(headers.MetadataVersions, ", "))
	case value != "":
		return file.Set(key, value)
	case len(file.Values(key)) == 0:
		return fmt.Errorf("there is no header %q to remove%s", key, textutil.DidYouMean(key, file.Keys()))
	}
	return file.Set(key)
}
