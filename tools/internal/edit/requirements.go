package edit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/glob"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/wheelname"
)

const requiresDist = "Requires-Dist"

// requirementLine is one Requires-Dist field. It may be invalid.
type requirementLine struct {
	pep508.Requirement
	isDropped bool
}

// requirementIndex holds a file's requirements, parsed once, in order and by normalized name.
type requirementIndex struct {
	lines  []*requirementLine
	byName map[string][]*requirementLine
	names  glob.Index // the keys of byName
	// byFeature has the lines of a name that have one of the results of listFeatures.
	byFeature map[nameAndFeature][]*requirementLine
}

type nameAndFeature struct{ name, feature string }

// listFeatures returns the parts of a requirement that a selector can match. Each of a selector's must be one of the line's.
func listFeatures(r pep508.Requirement) []string {
	features := r.Marker.ListConditions()
	for _, extra := range r.Extras {
		features = append(features, "["+pep508.NormalizeName(extra))
	}
	return slices.DeleteFunc(append(features, r.Specifiers.String(), r.URL), func(feature string) bool {
		return feature == "" || feature == `extra == ""` // that condition also matches its absence
	})
}

func indexRequirements(file *headers.File) requirementIndex {
	index := requirementIndex{byName: map[string][]*requirementLine{}, byFeature: map[nameAndFeature][]*requirementLine{}}
	for _, text := range file.Values(requiresDist) {
		requirement, _ := pep508.Parse(text)
		line, name := &requirementLine{Requirement: requirement}, pep508.NormalizeName(requirement.Name)
		index.lines, index.byName[name] = append(index.lines, line), append(index.byName[name], line)
		for _, feature := range listFeatures(requirement) {
			key := nameAndFeature{name, feature}
			index.byFeature[key] = append(index.byFeature[key], line)
		}
	}
	index.names = glob.NewIndex(slices.Collect(maps.Keys(index.byName)))
	return index
}

// editRequirements calls apply with each of texts, and then rewrites the file once.
func editRequirements(file *headers.File, texts []string, apply func(requirementIndex, string) error) error {
	if len(texts) == 0 {
		return nil
	}
	index := indexRequirements(file)
	for _, text := range texts {
		if err := apply(index, text); err != nil {
			return err
		}
	}
	remaining := index.lines
	return file.Edit(requiresDist, func(string) (string, bool) {
		line := remaining[0]
		remaining = remaining[1:]
		return line.String(), !line.isDropped
	})
}

func (index requirementIndex) dropMatches(text string) error {
	selector, err := parseSelector(text)
	if err != nil {
		return err
	}
	matches, err := index.selectLines(text, selector)
	for _, line := range matches {
		line.isDropped = true
	}
	return err
}

// parseSelector parses a requirement whose name may contain wildcards, as in nvidia-*.
func parseSelector(text string) (pep508.Requirement, error) {
	name := strings.TrimSpace(text)
	if end := strings.IndexAny(name, " \t[(<>=!~@;"); end >= 0 {
		name = name[:end]
	}
	selector, err := pep508.Parse(strings.Replace(text, name, strings.ReplaceAll(name, "*", "x"), 1))
	selector.Name = name
	return selector, err
}

func (index requirementIndex) repinMatches(text string) error {
	pin, err := pep508.Parse(text)
	if err != nil {
		return err
	}
	// A shell turns an unquoted torch>=2 into the bare name, which must not silently remove the constraint.
	if len(pin.Specifiers) == 0 && pin.URL == "" {
		return fmt.Errorf("%q has no version or URL; to allow any version, write %q", text, pin.Name+">=0")
	}
	selector := pin
	selector.Specifiers, selector.URL = nil, ""
	matches, err := index.selectLines(text, selector)
	for _, line := range matches {
		if line.Requirement, err = pep508.Parse(line.WithConstraint(pin)); err != nil {
			return fmt.Errorf("%w; remove upstream's requirement with `drop_requires`, and add a new one with `requires`", err)
		}
	}
	return err
}

func addRequirements(file *headers.File, texts []string) error {
	var lines, extras []string
	for i, text := range texts {
		requirement, err := pep508.Parse(text)
		if err != nil {
			return err
		}
		// Installers ignore an extra that is not declared.
		lines, extras = append(lines, requirement.String()), append(extras, requirement.Marker.Extras()...)
		// In a file that has neither field, the first requirement's extras precede it.
		if i == 0 {
			if err := declareExtras(file, extras); err != nil {
				return err
			}
		}
	}
	if err := file.Append(requiresDist, lines...); err != nil {
		return err
	}
	return declareExtras(file, extras)
}

// selectLines returns the requirements that match selector, and fails if there are none. text is the unparsed selector.
func (index requirementIndex) selectLines(text string, selector pep508.Requirement) ([]*requirementLine, error) {
	pattern := pep508.NormalizeName(selector.Name)
	selectedNames := []string{pattern}
	if strings.Contains(pattern, "*") {
		selectedNames, _ = index.names.Filter(pattern) // a name has no other special character
	}
	var matches []*requirementLine
	for _, name := range selectedNames {
		candidates := index.byName[name]
		for _, feature := range listFeatures(selector) {
			if lines := index.byFeature[nameAndFeature{name, feature}]; len(lines) < len(candidates) {
				candidates = lines
			}
		}
		for _, line := range candidates {
			if !line.isDropped && matchesSelector(line.Requirement, selector) {
				matches = append(matches, line)
			}
		}
	}
	if len(matches) > 0 {
		return matches, nil
	}
	var sameName, names []string
	for _, name := range selectedNames {
		for _, line := range index.byName[name] {
			if !line.isDropped && len(sameName) < 10 {
				sameName = append(sameName, fmt.Sprintf("\n  %.200s", line))
			}
		}
	}
	if len(sameName) > 0 {
		return nil, fmt.Errorf("no requirement matches %s; requirements with that name:%s", text, strings.Join(sameName, ""))
	}
	for _, line := range index.lines {
		if !line.isDropped {
			names = append(names, line.Name)
		}
	}
	return nil, fmt.Errorf("there is no requirement named %q%s", selector.Name, textutil.DidYouMean(selector.Name, names))
}

func matchesSelector(r, selector pep508.Requirement) bool {
	for _, extra := range selector.Extras {
		if !slices.ContainsFunc(r.Extras, func(other string) bool { return pep508.SameName(extra, other) }) {
			return false
		}
	}
	return r.Marker.Includes(selector.Marker) &&
		(selector.URL == "" || selector.URL == r.URL) &&
		(len(selector.Specifiers) == 0 || selector.Specifiers.String() == r.Specifiers.String())
}

// checkPins rejects a requirement on a package that a profile pins, unless it pins the same version.
func checkPins(file *headers.File, pins []pep508.Requirement) error {
	if len(pins) == 0 {
		return nil
	}
	index, checked := indexRequirements(file), map[string]pep440.Version{}
	for _, pin := range pins {
		name := pep508.NormalizeName(pin.Name)
		expected, _ := pin.Specifiers.ExactVersion()
		if earlier, isChecked := checked[name]; isChecked && pep440.Compare(earlier, expected) == 0 {
			continue
		}
		checked[name] = expected
		for _, line := range index.byName[name] {
			if actual, exact := line.Specifiers.ExactVersion(); !exact || pep440.Compare(actual, expected) != 0 {
				return fmt.Errorf("the profile pins %s to %s, but there is also the requirement %.200q; re-pin or drop that one, or set loose = true on the variable", pin.Name, expected, line)
			}
		}
	}
	return nil
}

// UpdateSelfRequirements updates a distribution's requirements on itself, such as `demo[gpu]==1.0; extra == "all"`, so
// that they do not install upstream after its name or version has changed.
func UpdateSelfRequirements(file *headers.File, from, to wheelname.Name) error {
	pin, err := pep508.Parse(to.Distribution + "==" + to.Version.String())
	if err != nil {
		return err
	}
	return file.Edit(requiresDist, func(text string) (string, bool) {
		r, _ := pep508.Parse(text)
		if !pep508.SameName(r.Name, from.Distribution) {
			return text, true
		}
		if r.Specifiers.Contains(from.Version) && !r.Specifiers.Contains(to.Version) {
			text = r.WithConstraint(pin)
		}
		if !pep508.SameName(from.Distribution, to.Distribution) {
			text = to.Distribution + strings.TrimPrefix(text, r.Name)
		}
		return text, true
	})
}
