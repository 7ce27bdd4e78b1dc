//go:build integration

package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func writeScriptWheel(t *testing.T) string {
	const script = "#!python\n# -*- coding: latin-1 -*-\n\"\"\"caf\xe9\"\"\"\nfrom __future__ import annotations\nimport sys\nprint(ascii(__doc__), sys.argv[1:])\n"
	wheel := wheeltest.Wheel{Filename: "demo-1.0-py3-none-any.whl", Files: map[string]string{"demo-1.0.data/scripts/tool": script}}
	return errortest.MustValue(wheel.Write(t.TempDir()))
}

// An interpreter that is no plain absolute path needs a shell launcher, which must not displace the script's first lines.
func TestUnpackedScriptKeepsItsDocstringAndEncoding(t *testing.T) {
	site := filepath.Join(t.TempDir(), "site")
	harness.Run(t, harness.BuildRewheel(t), "unpack", writeScriptWheel(t), "--output-dir", site, "--python", "python")
	for _, shell := range []string{"sh", "bash"} {
		output := harness.Run(t, shell, filepath.Join(site, "bin", "tool"), "a b")
		harness.ExpectEqual(t, shell, strings.TrimSpace(output), `'caf\xe9' ['a b']`)
	}
}

func TestUnpackKeepsTheOwnerOfAnExistingDirectory(t *testing.T) {
	site := t.TempDir()
	// Only root can give a directory away; any user can choose among their groups.
	user, groups := os.Getuid(), append([]int{os.Getgid()}, errortest.MustValue(os.Getgroups())...)
	group := groups[len(groups)-1]
	if user == 0 {
		user, group = 65534, 65534
	}
	errortest.Must(t, os.Chown(site, user, group))
	harness.Run(t, harness.BuildRewheel(t), "unpack", writeScriptWheel(t), "--output-dir", site)
	status := errortest.MustValue(os.Stat(site)).Sys().(*syscall.Stat_t)
	harness.ExpectEqual(t, "user and group", [2]int{int(status.Uid), int(status.Gid)}, [2]int{user, group})
}
