package pep508_test

import (
	"testing"

	"rules_rewheel/tools/internal/python/pep508"
)

func TestMarkerOverlaps(t *testing.T) {
	for _, c := range []struct {
		first, second string
		expected      bool
	}{
		{`extra == "gpu" or extra == "all"`, `extra == "GPU"`, true},
		{`extra == "gpu" or extra == "all"`, `extra == "test"`, false},
		{`extra == "gpu"`, `extra == ""`, false},
		{`os_name == "posix"`, `extra == ""`, true},
		{`python_version < "3.12"`, `python_version >= "3.12"`, false},
		{`python_version < "3.12"`, `python_version > "3.11"`, false},
		{`python_version < "3.12"`, `python_version > "3.9"`, true},
		{`python_version < "3.12"`, `python_version != "3.11"`, true},
		{`python_version <= "3.11"`, `python_full_version > "3.11.4"`, true},
		{`python_version < "3.11"`, `python_full_version >= "3.11.4"`, false},
		{`"3.11" > python_version`, `python_version in "3.10 3.11"`, true},
		{`sys_platform == "win32"`, `platform_system != "Windows"`, false},
		{`sys_platform != "win32"`, `platform_system == "Linux"`, true},
		{`os_name == "nt"`, `sys_platform == "linux"`, false},
		{`platform_machine != "x86_64"`, `platform_machine != "aarch64"`, true},
		{`"tegra" in platform_release`, `"tegra" not in platform_release`, false},
		{`"arm" in platform_machine`, `platform_machine != "arm"`, true},
	} {
		first, firstErr := pep508.ParseMarker(c.first)
		second, secondErr := pep508.ParseMarker(c.second)
		if firstErr != nil || secondErr != nil {
			t.Fatal(firstErr, secondErr)
		}
		if first.Overlaps(second) != c.expected || second.Overlaps(first) != c.expected || !first.Overlaps(pep508.Marker{}) {
			t.Errorf("%s with %s: expected %t", c.first, c.second, c.expected)
		}
	}
}
