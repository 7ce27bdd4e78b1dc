//go:build integration

package monorepo

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"rules_rewheel/tests/harness"
)

// testLockFormats compares the graphs that hubs read from locks that uv writes.
func (m module) testLockFormats(t *testing.T) {
	// client reaches plugin only through its extra.
	uv := harness.Command{Dir: t.TempDir(), Env: []string{"UV_NO_CACHE=1", "UV_OFFLINE=1"}}
	harness.WriteFiles(t, uv.Dir, map[string]string{"pyproject.toml": `[project]
name = "project"
version = "1"
requires-python = ">=3.9"
dependencies = ["app", "client[native]", "lib==1.0"]
`})
	source := []string{"--no-index", "--find-links", m.wheelDirectory}
	uv.Run(t, "uv", append([]string{"lock"}, source...)...)
	compile := slices.Concat([]string{"pip", "compile", "pyproject.toml", "--no-header"}, source)
	split := uv.Run(t, "uv", append(compile, "--generate-hashes", "--no-strip-extras")...)
	// PowerShell redirects output as UTF-16 with CRLF.
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(split, "\n", "\r\n"))) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	uvLock := harness.ReadFile(t, filepath.Join(uv.Dir, "uv.lock"))
	reformatter := strings.NewReplacer("{ name = ", "{name=", `"`, "'", "[[package]]", "  [[package]] # A comment.")
	m.WriteFiles(t, map[string]string{
		"locks/uv.lock":          uvLock,
		"locks/reformatted.lock": reformatter.Replace(uvLock),
		"locks/commented.txt":    strings.ReplaceAll(split, "\n    # via", "\n#comment\n\n\t# via"),
		"locks/split.txt":        split,
		"locks/line.txt":         uv.Run(t, "uv", append(compile, "--annotation-style=line")...),
		"locks/utf16.txt":        string(encoded),
	})
	hubs := []string{"commented", "line_style", "reformatted", "split_style", "utf16", "uv_lock"}
	for name, replacements := range map[string]string{
		"app": "acme_a core lib", "client": "acme_a core lib plugin server", "server": "acme_a server", "gpu_a": "",
	} {
		var libraries, expected []string
		for _, hub := range hubs {
			libraries = append(libraries, fmt.Sprintf("@%s//%s:pkg", hub, name))
			for replacement := range strings.FieldsSeq(replacements) {
				expected = append(expected, fmt.Sprintf("@%s//:patched.%s", hub, replacement))
			}
		}
		actual := strings.Fields(m.Run(t, "query", "labels(installed, labels(replacements, "+strings.Join(libraries, " + ")+"))"))
		slices.Sort(actual)
		harness.ExpectEqual(t, "replacements that "+name+" reaches", strings.Join(actual, " "), strings.Join(expected, " "))
	}
	for text, expected := range map[string]string{
		"[[packages]]\nname = \"app\"\n":      "is neither a uv.lock nor a requirements file",
		"version = 1\n[[package]]\nname = \n": "has an invalid package name",
	} {
		m.WriteFiles(t, map[string]string{"locks/uv.lock": text})
		harness.ExpectText(t, m.RunExpectingFailure(t, "query", "@uv_lock//app"), expected)
	}
}
