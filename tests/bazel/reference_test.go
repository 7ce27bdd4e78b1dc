//go:build integration

package bazel_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

var updateReference = flag.Bool("update-reference", false, "rewrite docs/reference/rules.md")

const referenceUpdate = "go test -tags integration ./tests/bazel -run Reference -update-reference"

var publicFiles = []string{"extensions", "defs", "python"}

func TestReferenceMatchesDocstrings(t *testing.T) {
	docs := extractDocs(t)
	page := referencePage{t: t, rulesByMacro: map[string]message{}}
	for _, rule := range docs["macros"].getMessages("rule_info") {
		page.rulesByMacro[strings.TrimSuffix(rule.getString("rule_name"), "_rule")] = rule
	}
	for _, name := range publicFiles {
		page.addFile(name, docs[name])
	}

	path := filepath.Join(harness.FindRoot(t), "docs", "reference", "rules.md")
	if *updateReference {
		harness.WriteFiles(t, filepath.Dir(path), map[string]string{filepath.Base(path): page.String()})
	}
	if harness.ReadFile(t, path) != page.String() {
		t.Errorf("docs/reference/rules.md is out of date; run %s", referenceUpdate)
	}
}

// extractDocs returns Bazel's extracted documentation of each public file and, as "macros", of every rule named MACRO_rule.
func extractDocs(t *testing.T) map[string]message {
	// The only version on which tools/bazelw has a rules_python without a network.
	b := harness.OpenModule(t, harness.CreatePrebuiltRules(t), "7.7.1")
	deps := []string{
		"@bazel_skylib//lib:paths", "@bazel_skylib//lib:structs", "@bazel_skylib//rules:common_settings", "@bazel_tools//tools/build_defs/repo:bzl_srcs",
		"@platforms//host:constraints_lib", "@rules_python//python:py_info.bzl", "@rules_python//python/private:reexports.bzl",
	}
	var loads, exports, targets string
	macroRulePattern := regexp.MustCompile(`(?m)^([a-z]\w*_rule) = rule\(`)
	err := fs.WalkDir(os.DirFS(b.Dir), "rules", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, pkg := harness.ReadFile(t, filepath.Join(b.Dir, name)), path.Dir(name)
		if entry.Name() == "BUILD.bazel" {
			b.WriteFiles(t, map[string]string{name: text + `filegroup(name = "starlark", srcs = glob(["**/*.bzl"], allow_empty = True))`})
			deps = append(deps, "//"+pkg+":starlark")
		}
		for _, match := range macroRulePattern.FindAllStringSubmatch(text, -1) {
			loads += fmt.Sprintf("load(\"//%s:%s\", _%s = %[3]q)\n", pkg, entry.Name(), match[1])
			exports += fmt.Sprintf("%s = _%[1]s\n", match[1])
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	names := append([]string{"macros"}, publicFiles...)
	for _, name := range names {
		targets += fmt.Sprintf("starlark_doc_extract(name = %q, src = \"//rules:%[1]s.bzl\", deps = %q.split(\" \"))\n", name, strings.Join(deps, " "))
	}
	b.WriteFiles(t, map[string]string{"rules/macros.bzl": loads + exports, "reference/BUILD.bazel": targets})

	docs, args := map[string]message{}, []string{"--nocheck_visibility"}
	for _, name := range names {
		args = append(args, "//reference:"+name+".textproto")
	}
	for _, output := range b.Build(t, args...) {
		docs[strings.TrimSuffix(filepath.Base(output), ".textproto")] = parseTextProto(t, harness.ReadFile(t, output))
	}
	return docs
}

// message is a protocol buffer in text form. Each value is a string or a message.
type message map[string][]any

func (m message) getString(field string) string {
	if len(m[field]) == 0 {
		return ""
	}
	return m[field][0].(string)
}

func (m message) getMessages(field string) (messages []message) {
	for _, value := range m[field] {
		messages = append(messages, value.(message))
	}
	return messages
}

// parseTextProto reads what Bazel prints, which has one field on each line.
func parseTextProto(t *testing.T, text string) message {
	stack := []message{{}}
	for line := range strings.Lines(text) {
		line, current := strings.TrimSpace(line), stack[len(stack)-1]
		field, value, isScalar := strings.Cut(line, ": ")
		switch {
		case line == "}":
			stack = stack[:len(stack)-1]
		case !isScalar:
			field, nested := strings.TrimSuffix(line, " {"), message{}
			current[field], stack = append(current[field], nested), append(stack, nested)
		case strings.HasPrefix(value, `"`):
			unquoted, err := strconv.Unquote(strings.NewReplacer(`\\`, `\\`, `\'`, `'`).Replace(value))
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			current[field] = append(current[field], unquoted)
		default:
			current[field] = append(current[field], value)
		}
	}
	return stack[0]
}
