package pyproject

import (
	"strings"
	"testing"
)

// FuzzReadBuildConfig checks that no build file causes a panic, and that each value of setup.py is one line of it.
func FuzzReadBuildConfig(f *testing.F) {
	f.Add("def f():\n  return ['a']\nx = {'b': f()}\nx['c'] += ['d']\nsetup(install_requires=x['b'], extras_require=x)")
	f.Add("[options]\ninstall_requires =\n  a\n[options.extras_require]\nb = c; d")
	f.Add("[tool.poetry]\ndependencies = {python = '^3.8', a = {version = '~0.1', optional = true}}\nextras.b = ['a']")
	f.Fuzz(func(t *testing.T, text string) {
		config := ReadBuildConfig(func(string) []byte { return []byte(text) })
		for projectKey, keyword := range setupKeywords {
			config.ListValues(projectKey)
			for _, value := range config.setupScript.listValues(keyword, true) {
				if !strings.Contains(text, value.Text) || strings.Contains(value.Text, "\n") {
					t.Errorf("%s has the value %q, which is not part of one line", keyword, value.Text)
				}
			}
		}
	})
}
