//go:build integration

// Package oddwheels_test runs the table of unusual inputs through the Bazel rules.
package oddwheels_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/oddwheels"
)

const loadRule = `load("@rules_rewheel//rules:defs.bzl", "patched_wheel")` + "\n"

// Starting Bazel is slow, so both tests share a module.
func TestRules(t *testing.T) {
	b := harness.NewModule(t, "", "")
	b.Flags = []string{"--disk_cache=", "--repository_cache="}
	t.Run("case table", func(t *testing.T) { testTable(t, b) })
	t.Run("pin values are escaped", func(t *testing.T) { testPinValuesAreEscaped(t, b) })
}

func testTable(t *testing.T, b *harness.Bazel) {
	cases := append(oddwheels.Cases(), oddwheels.LargeCases()...)
	byCommand, byRules := oddwheels.RunCommand(t, harness.BuildRewheel(t), cases), buildCases(t, b, cases)
	t.Run("command", func(t *testing.T) { oddwheels.CheckOutcomes(t, cases, byCommand) })
	t.Run("rules", func(t *testing.T) { oddwheels.CheckOutcomes(t, cases, byRules) })
	for name, outcome := range byRules {
		if commandWheel := byCommand[name].Wheel; outcome.Wheel != "" && commandWheel != "" {
			harness.ExpectEqual(t, name, harness.HashFile(t, outcome.Wheel), harness.HashFile(t, commandWheel))
		}
	}
}

// buildCases writes one package per case and builds them all in one invocation.
func buildCases(t *testing.T, b *harness.Bazel, cases []oddwheels.Case) map[string]oddwheels.Outcome {
	for _, c := range cases {
		c.WriteInputs(t, filepath.Join(b.Dir, c.Name))
		text := loadRule
		if c.SecondRecipe == nil {
			text += formatTarget(t, "last", c.Input.Filename, c.Recipe)
		} else {
			text += formatTarget(t, "first", c.Input.Filename, c.Recipe) + formatTarget(t, "last", ":first", c.SecondRecipe)
		}
		if c.WindowsEncoding {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		b.WriteFiles(t, map[string]string{c.Name + "/BUILD.bazel": text})
	}
	failures := strings.Split(b.RunExpectingFailure(t, "build", "--keep_going", "//..."), "ERROR: ")

	outcomes := map[string]oddwheels.Outcome{}
	for _, c := range cases {
		var outcome oddwheels.Outcome
		if wheels, _ := filepath.Glob(filepath.Join(b.Dir, "bazel-bin", c.Name, "last", "*.whl")); len(wheels) > 0 {
			outcome.Wheel = wheels[0]
		}
		for _, failure := range failures {
			// Keep only rewheel's output: Bazel's messages also contain the file names.
			if header, message, found := strings.Cut(failure, "\nrewheel: "); found && strings.Contains(header, "/"+c.Name+"/BUILD.bazel:") {
				outcome.Log = message
			}
		}
		outcomes[c.Name] = outcome
	}
	return outcomes
}

func formatTarget(t *testing.T, name, src string, recipe oddwheels.Recipe) string {
	text := fmt.Sprintf("patched_wheel(\n    name = %q,\n    src = %q,\n", name, src)
	for key, value := range recipe {
		literal, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		if value == true {
			literal = []byte("True")
		}
		text += fmt.Sprintf("    %s = %s,\n", key, literal)
	}
	return text + ")\n"
}
