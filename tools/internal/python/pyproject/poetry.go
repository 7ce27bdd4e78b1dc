package pyproject

import (
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

// listPoetryRequirements converts [tool.poetry.dependencies] to PEP 508: the optional ones once for each of their
// extras, or else the others. It omits an entry with a condition other than markers, or a source other than an index.
func (c BuildConfig) listPoetryRequirements(optional bool) (values []Value) {
	extrasByName := map[string][]string{}
	for extra, names := range c.getTable("tool.poetry.extras") {
		values = append(values, Value{Group: extra})
		for _, name := range collectStrings(names) {
			extrasByName[pep508.NormalizeName(name)] = append(extrasByName[pep508.NormalizeName(name)], extra)
		}
	}
	for name, entry := range c.getTable("tool.poetry.dependencies") {
		table, isTable := entry.(map[string]any)
		if !isTable {
			table = map[string]any{"version": entry}
		}
		constraint, hasVersion := table["version"].(string)
		if name == "python" || !hasVersion || table["python"] != nil || table["platform"] != nil {
			continue
		}
		text := name
		if extras := collectStrings(table["extras"]); len(extras) > 0 {
			text += "[" + strings.Join(extras, ",") + "]"
		}
		text += convertPoetryConstraint(constraint)
		if marker, ok := table["markers"].(string); ok {
			text += "; " + marker
		}
		if !optional && table["optional"] != true {
			values = append(values, Value{Text: text})
		} else if optional {
			for _, extra := range extrasByName[pep508.NormalizeName(name)] {
				values = append(values, Value{text, extra})
			}
		}
	}
	return values
}

// convertPoetryConstraint converts *, a bare version, ^VERSION and ~VERSION to PEP 440 specifiers.
func convertPoetryConstraint(constraint string) string {
	text := strings.TrimLeft(constraint, "^~ ")
	version, err := pep440.Parse(text)
	switch {
	case constraint == "*":
		return ""
	case text == constraint && (err == nil || strings.Trim(text, "0123456789.") == "*"):
		return "==" + text
	case err != nil:
		return constraint
	}
	upper := slices.Clone(version.Release())
	if constraint[0] == '~' {
		upper = upper[:min(2, len(upper))]
	} else if index := slices.IndexFunc(upper, func(part string) bool { return part != "0" }); index >= 0 {
		upper = upper[:index+1]
	}
	last, _ := strconv.Atoi(upper[len(upper)-1])
	upper[len(upper)-1] = strconv.Itoa(last + 1)
	return ">=" + text + ",<" + strings.Join(upper, ".")
}
