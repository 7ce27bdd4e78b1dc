package versionfile_test

import (
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/versionfile"
)

func FuzzFindFailures(f *testing.F) {
	f.Add("version = '1.0+a'\na, b = map(int, version.split('.', 1)[-2:])\n")
	f.Add("version = '1.a'\ndef f(v):\n  for p in v.split('.'):\n    int(p)\nx = [int(p) for p in (1, 'a')]\nf(version)\n")
	f.Add("version = '1.0+a.1'\ndef f():\n  return version\nx = [p for p in f().split('.') if p.isdigit()]\nfilter(str.isdigit, x)\n")
	f.Fuzz(func(t *testing.T, source string) {
		for _, failure := range versionfile.FindFailures([]byte(source)) {
			if _, function, calls := strings.Cut(failure.Reason, "since it calls "); calls && !strings.Contains(source, strings.Fields(function)[0]) {
				t.Errorf("got %v for source without that function", failure)
			}
		}
	})
}
