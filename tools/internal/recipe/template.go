package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/pep508"
)

const identifier = `[A-Za-z_][A-Za-z0-9_]*`

var (
	identifierPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + identifier + `$`) })
	// The dollar is matched so that ${ORIGIN} can be recognised and skipped.
	placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\$?)\{(` + identifier + `)(?:\.([^{}]+))?\}`)
	})
)

func isIdentifier(name string) bool {
	return identifierPattern().MatchString(name)
}

// placeholder is {name} or {name.part}, at template[start:end].
type placeholder struct {
	name, part string
	start, end int
}

func findPlaceholders(template string) []placeholder {
	var found []placeholder
	for _, match := range placeholderPattern().FindAllStringSubmatchIndex(template, -1) {
		if hasDollar := match[3] > match[2]; hasDollar {
			continue
		}
		p := placeholder{name: template[match[4]:match[5]], start: match[0], end: match[1]}
		if match[6] >= 0 {
			p.part = template[match[6]:match[7]]
		}
		found = append(found, p)
	}
	return found
}

// substituter expands templates from a profile whose Values are validated, and keeps the first error.
type substituter struct {
	Profile
	err error
}

func (f *substituter) isChosen(p placeholder) bool {
	return f.Values[p.name] != ""
}

func (f *substituter) isUnknown(p placeholder) bool {
	_, declared := f.Variables[p.name]
	return !declared
}

func (f *substituter) recordError(key, template string, err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("%s %q: %w", key, template, err)
	}
}

func (f *substituter) lookUpValue(p placeholder) (string, error) {
	if f.isUnknown(p) {
		return "", newUnknownVariableError(p.name, slices.Sorted(maps.Keys(f.Variables)))
	}
	value := cmp.Or(f.Values[p.name], f.Variables[p.name].Default)
	if value == "" {
		return "", fmt.Errorf("variable %s has no default; choose a value with `profile`", p.name)
	}
	if p.part == "" {
		return value, nil
	}
	parts := strings.Split(value, ".")
	index, err := strconv.Atoi(p.part)
	if err != nil || index < 0 || index >= len(parts) {
		return "", fmt.Errorf("%s is %q, which has no part %s; its parts are 0 to %d", p.name, value, p.part, len(parts)-1)
	}
	return parts[index], nil
}

// substitute replaces the placeholders of *text in one pass, so that a value is never read as a template.
func (f *substituter) substitute(key string, text *string) {
	template := *text
	var expanded strings.Builder
	copied := 0
	for _, p := range findPlaceholders(template) {
		value, err := f.lookUpValue(p)
		f.recordError(key, template, err)
		expanded.WriteString(template[copied:p.start] + value)
		copied = p.end
	}
	*text = expanded.String() + template[copied:]
}

func (f *substituter) substituteAll(key string, templates []string) []string {
	expanded := slices.Clone(templates)
	for i := range expanded {
		f.substitute(key, &expanded[i])
	}
	return expanded
}

func (f *substituter) substituteValues(key string, templates map[string]string) map[string]string {
	expanded := maps.Clone(templates)
	for _, name := range slices.Sorted(maps.Keys(expanded)) {
		value := expanded[name]
		f.substitute(key, &value)
		expanded[name] = value
	}
	return expanded
}

func (f *substituter) substituteELF(rule *ELFRule) {
	f.substitute("prepend_search_path", &rule.PrependSearchPath)
	f.substitute("append_search_path", &rule.AppendSearchPath)
	f.substitute("set_interpreter", &rule.SetInterpreter)
	f.substitute("set_runpath", &rule.SetRunpath)
	f.substitute("prepend_runpath", &rule.PrependRunpath)
	f.substitute("append_runpath", &rule.AppendRunpath)
	f.substitute("set_rpath", &rule.SetRpath)
	f.substitute("prepend_rpath", &rule.PrependRpath)
	f.substitute("append_rpath", &rule.AppendRpath)
	f.substitute("set_soname", &rule.SetSoname)
	rule.AddNeeded = f.substituteAll("add_needed", rule.AddNeeded)
	rule.RemoveNeeded = f.substituteAll("remove_needed", rule.RemoveNeeded)
	rule.ReplaceNeeded = f.substituteValues("replace_needed", rule.ReplaceNeeded)
}

func (f *substituter) substituteMetadata(m *Metadata) {
	m.DropRequires = f.substituteAll("drop_requires", m.DropRequires)
	m.pinned = slices.Clip(m.pinned) // other recipes may share it
	m.Repins = f.substituteRequirements("repins", m.Repins, &m.pinned)
	m.Requires = f.substituteRequirements("requires", m.Requires, &m.pinned)
	m.Extras = f.substituteAll("extras", m.Extras)
	f.substitute("requires_python", &m.RequiresPython)
	if len(f.Variables) == 0 {
		return // a header is free text, in which braces need not be a mistake
	}
	m.Headers = f.substituteValues("headers", m.Headers)
}

// substituteRequirements adds to pinned each requirement whose version comes from a variable that is not loose.
func (f *substituter) substituteRequirements(key string, templates []string, pinned *[]pep508.Requirement) []string {
	expanded := f.substituteAll(key, templates)
	for i, template := range templates {
		for _, p := range findPlaceholders(template) {
			before := template[:p.start]
			if f.Variables[p.name].Loose || !strings.ContainsAny(before, "=<>@") || strings.Contains(before, ";") {
				continue
			}
			requirement, err := pep508.Parse(expanded[i])
			value, _ := f.lookUpValue(p)
			if _, exact := requirement.Specifiers.ExactVersion(); err == nil && (!exact || strings.Contains(value, ";")) {
				err = fmt.Errorf("expected an exact pin such as %s=={%s}, found %q; to allow ranges and URLs, set loose = true on that variable", requirement.Name, p.name, expanded[i])
			}
			f.recordError(key, template, err)
			*pinned = append(*pinned, requirement)
			break
		}
	}
	return expanded
}
