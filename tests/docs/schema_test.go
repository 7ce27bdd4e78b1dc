//go:build integration

package docs_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
)

const recipeSchema, projectSchema = "recipe.schema.json", "rewheel.schema.json"

var (
	projectPattern   = regexp.MustCompile(`(?m)^(lock =|\[+(packages|defaults))`)
	pyprojectPattern = regexp.MustCompile(`(?m)^\[+(build-system|project|tool)\b`)
)

// validateTOML runs Taplo, which editors use, and returns its diagnostics for an invalid document.
func validateTOML(t *testing.T, schemaName, document string) (diagnostics string) {
	command := exec.CommandContext(t.Context(), "taplo", "check", "--no-auto-config", "--schema", "file://"+filepath.Join(harness.FindRoot(t), "docs/reference", schemaName), "-")
	command.Stdin = strings.NewReader(document)
	output, err := command.CombinedOutput()
	if err == nil {
		return ""
	} else if !strings.HasPrefix(string(output), "error: ") || strings.Contains(string(output), "invalid TOML") {
		t.Fatalf("taplo: %v\n%s", err, output)
	}
	return string(output)
}

func TestSchemasAcceptExamples(t *testing.T) {
	examples := map[string][]string{}
	for _, path := range errortest.MustValue(filepath.Glob(filepath.Join(harness.FindRoot(t), "tools/rewheel/testdata/stored_v1/*.toml"))) {
		examples[recipeSchema] = append(examples[recipeSchema], harness.ReadFile(t, path))
	}
	for _, page := range listMarkdownFiles(t) {
		for _, match := range fencedBlockPattern.FindAllStringSubmatch(harness.ReadFile(t, page), -1) {
			switch language, block := match[1], match[2]; {
			case language != "toml" || pyprojectPattern.MatchString(block):
			case strings.HasPrefix(block, "[packages."): // continues an earlier block
				examples[projectSchema] = append(examples[projectSchema], "lock = 'uv.lock'\n"+block)
			case projectPattern.MatchString(block):
				examples[projectSchema] = append(examples[projectSchema], block)
			default:
				examples[recipeSchema] = append(examples[recipeSchema], block)
			}
		}
	}
	for _, schemaName := range []string{recipeSchema, projectSchema} {
		if len(examples[schemaName]) == 0 {
			t.Errorf("no example found for %s", schemaName)
		}
		for _, example := range examples[schemaName] {
			if diagnostics := validateTOML(t, schemaName, example); diagnostics != "" {
				t.Errorf("%s rejects:\n%s\n%s", schemaName, example, diagnostics)
			}
		}
	}
}

func TestSchemasRejectInvalidDocuments(t *testing.T) {
	for schemaName, documents := range map[string][]string{
		recipeSchema: {
			"local_verison = 'a'", "repins = 'numpy'", "strip = 'some'", "sha256 = 'abc'", "ignore_checks = ['unknown']",
			"patches = [{ path = 'a.patch' }]", "[[when]]\nplatform = '*'\nwhen = []",
		},
		projectSchema: {"output_dir = 'patched'", "lock = 'uv.lock'\n[packages.a]\nrename = 'b'", "lock = 'uv.lock'\n[defaults]\ninclude = ['*']"},
	} {
		for _, document := range documents {
			if validateTOML(t, schemaName, document) == "" {
				t.Errorf("%s accepts:\n%s", schemaName, document)
			}
		}
	}
}
