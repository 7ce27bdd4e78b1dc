package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/inspect"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// falseFields collects the provenance fields that other evidence disproves.
type falseFields []string

// expect records the field at path unless it has the value that evidence, such as "the wheel", gives.
func (f *falseFields) expect(path string, recorded, actual any, evidence string) {
	if recordedJSON, actualJSON := formatJSON(recorded), formatJSON(actual); recordedJSON != actualJSON {
		*f = append(*f, fmt.Sprintf("%s is %.200s, but %s has %.200s", path, recordedJSON, evidence, actualJSON))
	}
}

func (f *falseFields) expectVersion(path, recorded string, actual pep440.Version, evidence string) {
	if parsed, err := pep440.Parse(recorded); err != nil || pep440.Compare(parsed, actual) != 0 {
		f.expect(path, recorded, actual.String(), evidence)
	}
}

func (f falseFields) err() error {
	if len(f) == 0 {
		return nil
	}
	return fmt.Errorf("the provenance has false fields:\n  %s", strings.Join(textutil.Truncate(f, maxReportedProblems), "\n  "))
}

func formatJSON(value any) string {
	text, _ := json.Marshal(value) // cannot fail: every value is part of a JSON document
	return string(text)
}

// checkLineage compares the fields of each rewrite with each other and with the rewrite before it.
func (f *falseFields) checkLineage(p *provenance.Provenance) error {
	for prefix := ""; p != nil; p, prefix = p.Parent, prefix+"upstream_provenance." {
		output, outputErr := parseFilename(p.OutputWheel.Filename)
		upstream, upstreamErr := wheelname.Parse(p.UpstreamWheel.Filename)
		isSdist := IsSdist(p.OutputWheel.Filename)
		if isSdist {
			upstreamErr = nil // its file name need not give its name and version
		}
		if err := errors.Join(outputErr, upstreamErr, p.CheckFixes()); err != nil {
			return fmt.Errorf("the provenance is invalid: %w", err)
		}
		f.expect(prefix+"name", p.Name, pep508.NormalizeName(output.Distribution), "output_wheel.filename")
		f.expectVersion(prefix+"version", p.Version, output.Version, "output_wheel.filename")
		if p.Recipe["rename"] == nil && !isSdist {
			f.expect(prefix+"name", p.Name, pep508.NormalizeName(upstream.Distribution), "upstream_wheel.filename")
		}
		// With `version`, upstream's file name may disagree with its METADATA.
		if p.Recipe["version"] == nil && !isSdist {
			f.expectVersion(prefix+"upstream_version", p.UpstreamVersion, upstream.Version, "upstream_wheel.filename")
		}
		if p.Recipe["repair_record"] == nil && len(p.RecordRepairs) > 0 {
			f.expect(prefix+"record_repairs", p.RecordRepairs, nil, "a recipe without repair_record")
		} else if p.Recipe["repair_record"] != nil {
			f.expect(prefix+"record_trusted", p.RecordTrusted, false, "a recipe with repair_record")
		}
		if p.Parent != nil {
			f.expect(prefix+"upstream_wheel.sha256", p.UpstreamWheel.SHA256, p.Parent.OutputWheel.SHA256, "upstream_provenance")
			f.expect(prefix+"upstream_wheel.size", p.UpstreamWheel.Size, p.Parent.OutputWheel.Size, "upstream_provenance")
		}
	}
	return nil
}

// checkUpstream compares the fields that describe the upstream wheel with that wheel.
func (f *falseFields) checkUpstream(m manifest.Manifest, upstream *wheel.Wheel) error {
	metadata, err := upstream.Headers("METADATA")
	if err != nil {
		return err
	}
	if !slices.Contains(metadata.Values("Version"), m.UpstreamVersion) {
		f.expectVersion("upstream_version", m.UpstreamVersion, upstream.Name().Version, "upstream")
	}
	return errors.Join(f.checkRepairs(m, upstream), f.checkELF(m, upstream, true))
}

// checkRepairs compares the members in record_repairs with those that upstream's RECORD gets wrong.
func (f *falseFields) checkRepairs(m manifest.Manifest, upstream *wheel.Wheel) error {
	if m.RecordTrusted {
		return nil // the rewrite did not look for errors
	}
	// Inflating every member is worthwhile only if the provenance can list a repair.
	if m.Recipe["repair_record"] != nil {
		if err := upstream.Validate(); err != nil {
			return err
		}
	}
	listMembers := func(repairs []manifest.Repair) (members []string) {
		for _, repair := range repairs {
			members = append(members, repair.Member)
		}
		return slices.Compact(members)
	}
	f.expect("record_repairs[].member", listMembers(m.RecordRepairs), listMembers(upstream.ListRepairs()), "upstream")
	return nil
}

func normalizeFilename(filename string) string {
	if name, err := wheelname.Parse(filename); err == nil {
		return name.String()
	}
	return filename
}

// checkELF compares the recorded dynamic entries with w's: the old ones if isUpstream, or else the new ones.
func (f *falseFields) checkELF(m manifest.Manifest, w *wheel.Wheel, isUpstream bool) error {
	if m.ELF == nil {
		return nil
	}
	// ELF edits precede the renaming of .data, and follow the file edits.
	changes, isReplaced := map[string]manifest.Change{}, map[string]bool{}
	for _, change := range m.ChangedMembers {
		changes[change.Output], changes[change.Original] = change, change
	}
	for _, input := range m.Inputs {
		isReplaced[input.Name] = true
	}
	members := indexMembersByName(w)
	for index, edit := range m.ELF.Edited {
		change, isListed := changes[edit.Member]
		name, key, recorded, evidence := change.Output, "new", edit.New, "the wheel"
		if isUpstream {
			name, key, recorded, evidence = change.Original, "old", edit.Old, "upstream"
		}
		// A binary patch may also have changed the old entries.
		if !isListed || members[name] == nil || isUpstream && (isReplaced[edit.Member] || m.Recipe["patches"] != nil) {
			continue
		}
		file, err := inspect.ReadELF(members[name])
		if err != nil {
			return err
		} else if file == nil {
			file = &inspect.ELF{}
		}
		f.expect(fmt.Sprintf("elf.edited[%d].%s", index, key), recorded, file.ELFValues, evidence)
	}
	return nil
}

// checkRebuild compares the provenance with that of a rebuild that has the same bytes.
func (f *falseFields) checkRebuild(recorded, rebuilt *provenance.Provenance, origin recipe.Origin) {
	// The origin does not affect the bytes, so a rebuild disproves only the values that its recipe sets.
	selectFields := func(p *provenance.Provenance) any {
		m := selectManifest(p)
		// The other checks cover these, and a rebuild may choose its own trust_record.
		m.UpstreamWheel, m.OutputWheel, m.Version, m.UpstreamVersion, m.RecordTrusted = manifest.Archive{}, manifest.Archive{}, "", "", false
		fields := decodeGeneric(m).(map[string]any)
		all := decodeGeneric(p).(map[string]any)
		for key, value := range map[string]string{"base_commit": origin.BaseCommit, "fix_commit": origin.FixCommit, "upstream_url": origin.UpstreamURL} {
			if value != "" {
				fields[key] = all[key]
			}
		}
		for key := range origin.ProvenanceKeys {
			fields[key] = all[key]
		}
		if p.Parent != nil {
			fields["upstream_provenance"] = decodeGeneric(selectManifest(p.Parent))
		}
		return fields
	}
	f.expectJSON("", selectFields(recorded), selectFields(rebuilt), "the rebuild")
}

// selectManifest returns p's manifest without the URLs that depend on the origin or on rewheel's release.
func selectManifest(p *provenance.Provenance) manifest.Manifest {
	m := provenance.RedactManifest(p.Manifest)
	delete(m.Recipe, "upstream_url")
	return m
}

// optionalFieldPattern matches the fields whose absence is no false claim. The first release recorded fewer.
var optionalFieldPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(inputs\[\d+\]\.(commit|omitted)|upstream_provenance)$`)
})

// expectJSON descends into objects and into lists of equal length, so that a message names the innermost field.
func (f *falseFields) expectJSON(path string, recorded, actual any, evidence string) {
	recordedObject, isObject := recorded.(map[string]any)
	actualObject, _ := actual.(map[string]any)
	recordedList, isList := recorded.([]any)
	actualList, _ := actual.([]any)
	switch {
	case reflect.DeepEqual(recorded, actual), recorded == nil && optionalFieldPattern().MatchString(path):
	case isObject && actualObject != nil:
		keys := maps.Clone(recordedObject)
		maps.Copy(keys, actualObject)
		if path != "" {
			path += "."
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			f.expectJSON(path+key, recordedObject[key], actualObject[key], evidence)
		}
	case isList && len(recordedList) == len(actualList):
		for index := range recordedList {
			f.expectJSON(fmt.Sprintf("%s[%d]", path, index), recordedList[index], actualList[index], evidence)
		}
	default:
		f.expect(path, recorded, actual, evidence)
	}
}

// decodeGeneric converts value to maps, lists and scalars.
func decodeGeneric(value any) (generic any) {
	decoder := json.NewDecoder(strings.NewReader(formatJSON(value)))
	decoder.UseNumber()
	_ = decoder.Decode(&generic) // cannot fail: the text was just encoded
	return generic
}
