package pin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
)

func TestFindIndexes(t *testing.T) {
	const named = "[[tool.uv.index]]\nname = 'my-corp'\nurl = 'https://a.invalid'\n"
	// A key in upper case is an environment variable, and any other a file.
	for _, test := range []struct {
		settings map[string]string
		expected string
	}{
		{map[string]string{"PIP_CONFIG_FILE": os.DevNull}, "[https://pypi.org/simple]"},
		{map[string]string{"PIP_INDEX_URL": "https://a.invalid"}, "[https://a.invalid]"},
		{map[string]string{"PIP_CONFIG_FILE": os.DevNull, "PIP_EXTRA_INDEX_URL": "https://a.invalid"}, "[https://a.invalid]"},
		{map[string]string{"UV_DEFAULT_INDEX": "https://b.invalid", "UV_INDEX": "a=https://a.invalid", "PIP_INDEX_URL": "https://c.invalid"}, "[https://a.invalid https://b.invalid]"},
		{map[string]string{".config/pip/pip.conf": "\ufeff[global]\r\nindex_url = https://c.invalid\r\nextra-index-url:\r\n  https://a.invalid\r\n# x\r\n  https://b.invalid\r\n"}, "[https://a.invalid https://b.invalid https://c.invalid]"},
		{map[string]string{".pip/pip.conf": "[install]\nindex-url=https://a.invalid\n[global]\nindex-url=https://b.invalid"}, "[https://a.invalid]"},
		{map[string]string{".config/uv/uv.toml": "[pip]\nindex-url = 'https://a.invalid'"}, "[https://a.invalid]"},
		{map[string]string{"uv.toml": "index-url = 'https://a.invalid'", ".config/uv/uv.toml": "index-url = 'https://b.invalid'"}, "[https://a.invalid]"},
		{map[string]string{"pyproject.toml": named + "default = true", "UV_INDEX_MY_CORP_USERNAME": "me", "UV_INDEX_MY_CORP_PASSWORD": "secret"}, "[https://me:secret@a.invalid]"},
		{map[string]string{"pyproject.toml": named + "explicit = true", "PIP_INDEX_URL": "https://b.invalid"}, "[https://b.invalid]"},
		{map[string]string{"pyproject.toml": named + "explicit = true\n[tool.uv.sources]\nMy_Demo = [{index = 'my-corp'}]", "PIP_INDEX_URL": "https://b.invalid"}, "[https://a.invalid]"},
		{map[string]string{"PIP_NO_INDEX": "1"}, "error: sets no-index"},
		{map[string]string{"UV_INDEX_URL": "/srv/simple"}, "error: a UV_* environment variable names an unsupported index"},
		{map[string]string{"uv.toml": "index-url ="}, "error: cannot read uv's index settings"},
	} {
		t.Run(test.expected, func(t *testing.T) {
			home := t.TempDir()
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PIP_") || strings.HasPrefix(name, "UV_") {
					t.Setenv(name, "")
				}
			}
			for _, name := range []string{"HOME", "XDG_CONFIG_DIRS", "VIRTUAL_ENV"} {
				t.Setenv(name, home)
			}
			t.Setenv("XDG_CONFIG_HOME", "")
			for name, value := range test.settings {
				if name == strings.ToUpper(name) {
					t.Setenv(name, value)
					continue
				}
				errortest.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o777))
				errortest.Must(t, os.WriteFile(filepath.Join(home, name), []byte(value), 0o666))
			}
			indexes, err := FindIndexes(filepath.Join(home, "member"), "my-demo")
			got := fmt.Sprint(indexes)
			if err != nil {
				got = "error: " + err.Error()
			}
			expectResult(t, fmt.Sprint(test.settings), got, test.expected)
		})
	}
}
