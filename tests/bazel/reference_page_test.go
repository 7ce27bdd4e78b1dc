//go:build integration

package bazel_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// referencePage renders docs/reference/rules.md, and fails the test for anything public that has no documentation.
type referencePage struct {
	t              *testing.T
	rulesByMacro   map[string]message
	contents, body strings.Builder
}

var attributeTypes = map[string]string{
	"BOOLEAN":          "bool",
	"INT":              "int",
	"LABEL":            "label",
	"LABEL_DICT_UNARY": "dict of string to label",
	"LABEL_LIST":       "list of labels",
	"STRING":           "string",
	"STRING_DICT":      "dict of strings",
	"STRING_LIST":      "list of strings",
	"STRING_LIST_DICT": "dict of string to list",
}

func (p *referencePage) String() string {
	return "# Rule reference\n\n<!-- Generated from the docstrings by: " + referenceUpdate + " -->\n\n" +
		"[Bazel](../concepts/bazel.md) shows these in use. Every tag, rule and macro also takes a `name`.\n\n| File in `@rules_rewheel//rules` | Has |\n|---|---|\n" + p.contents.String() + p.body.String()
}

type entry struct {
	name, doc, heading string
	rows               [][3]string
}

const attributeHeading = "| Attribute | Type | Meaning |"

func (p *referencePage) addFile(name string, docs message) {
	var entries []entry
	for _, extension := range docs.getMessages("module_extension_info") {
		name := extension.getString("extension_name")
		entries = append(entries, entry{name: name, doc: extension.getString("doc_string")})
		for _, tag := range slices.Backward(extension.getMessages("tag_class")) {
			entries = append(entries, entry{name + "." + tag.getString("tag_name"), tag.getString("doc_string"), attributeHeading, listAttributeRows(tag)})
		}
	}
	for _, macro := range docs.getMessages("func_info") {
		entries = append(entries, entry{macro.getString("function_name"), macro.getString("doc_string"), attributeHeading, p.listMacroRows(macro)})
	}
	for _, kind := range [][2]string{{"rule_info", "rule_name"}, {"repository_rule_info", "rule_name"}, {"aspect_info", "aspect_name"}} {
		for _, rule := range docs.getMessages(kind[0]) {
			entries = append(entries, entry{rule.getString(kind[1]), rule.getString("doc_string"), attributeHeading, listAttributeRows(rule)})
		}
	}
	for _, provider := range docs.getMessages("provider_info") {
		e := entry{name: provider.getString("provider_name"), doc: provider.getString("doc_string"), heading: "| Field | Type | Meaning |"}
		for _, field := range provider.getMessages("field_info") {
			kind, doc, _ := strings.Cut(field.getString("doc_string"), ": ")
			e.rows = append(e.rows, [3]string{field.getString("name"), kind, doc})
		}
		entries = append(entries, e)
	}

	var links []string
	fmt.Fprintf(&p.body, "\n## %s.bzl\n\n%s\n", name, docs.getString("module_docstring"))
	for _, e := range entries {
		links = append(links, fmt.Sprintf("[`%s`](#%s)", e.name, strings.ToLower(strings.ReplaceAll(e.name, ".", ""))))
		p.addEntry(e)
	}
	fmt.Fprintf(&p.contents, "| `%s.bzl` | %s |\n", name, strings.Join(links, ", "))
}

func (p *referencePage) addEntry(e entry) {
	if e.doc == "" {
		p.t.Errorf("%s has no documentation", e.name)
	}
	fmt.Fprintf(&p.body, "\n### %s\n\n%s\n", e.name, strings.TrimSpace(e.doc))
	if len(e.rows) > 0 {
		fmt.Fprintf(&p.body, "\n%s\n|---|---|---|\n", e.heading)
	}
	for _, row := range e.rows {
		if row[2] == "" {
			p.t.Errorf("%s of %s has no documentation", row[0], e.name)
		}
		fmt.Fprintf(&p.body, "| `%s` | %s | %s |\n", row[0], row[1], strings.ReplaceAll(strings.Join(strings.Fields(row[2]), " "), "|", `\|`))
	}
}

// listMacroRows lists the attributes of the rule that a macro wraps, and any parameters that the macro adds.
func (p *referencePage) listMacroRows(macro message) [][3]string {
	attributes := listAttributeRows(p.rulesByMacro[macro.getString("function_name")])
	var rows [][3]string
	for _, parameter := range macro.getMessages("parameter") {
		name, kind := parameter.getString("name"), ""
		if name == "name" || len(attributes) > 0 && name == "kwargs" || slices.ContainsFunc(attributes, func(row [3]string) bool { return row[0] == name }) {
			continue
		}
		if name == "kwargs" {
			name = "**kwargs"
		} else if parameter.getString("mandatory") == "true" {
			kind = "required"
		}
		rows = append(rows, [3]string{name, kind, parameter.getString("doc_string")})
	}
	return append(rows, attributes...)
}

func listAttributeRows(owner message) (rows [][3]string) {
	for _, attribute := range owner.getMessages("attribute") {
		name, kind, doc := attribute.getString("name"), attribute.getString("type"), attribute.getString("doc_string")
		if kind == "NAME" || kind == "" || name == "repo_mapping" || strings.HasPrefix(doc, "Internal: ") {
			continue
		}
		kind = cmp.Or(attributeTypes[kind], strings.ToLower(kind))
		// A macro accepts these as Starlark values, and passes them to its rule as JSON.
		if kind == "string" && strings.Contains(doc, ". A list of dicts") {
			kind = "list of dicts"
		} else if kind == "string" && strings.Contains(doc, ". A dict ") {
			kind = "dict"
		}
		if attribute.getString("mandatory") == "true" {
			kind += ", required"
		} else if value := attribute.getString("default_value"); !slices.Contains([]string{"", `""`, "[]", "{}", "None", "False"}, value) {
			kind += ", default `" + value + "`"
		}
		rows = append(rows, [3]string{name, kind, doc})
	}
	return rows
}
