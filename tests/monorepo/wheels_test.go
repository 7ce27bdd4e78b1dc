//go:build integration

package monorepo

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

// compileLibrary builds libNAME.so, whose function NAME adds value to the results of the libraries that it needs.
func compileLibrary(t *testing.T, dir, name string, value int, runpath string, needs ...string) string {
	t.Helper()
	source, sum := "", fmt.Sprint(value)
	args := []string{"-shared", "-fPIC", "-nostdlib", "-xc", "-", "-L.", "-o", "lib" + name + ".so", "-Wl,-soname,lib" + name + ".so"}
	for _, need := range needs {
		source, sum, args = source+"int "+need+"(void);\n", sum+" + "+need+"()", append(args, "-l"+need)
	}
	if runpath != "" {
		args = append(args, "-Wl,-rpath,"+runpath)
	}
	harness.Command{Dir: dir, Stdin: fmt.Sprintf("%sint %s(void) { return %s; }\n", source, name, sum)}.Run(t, "gcc", args...)
	return harness.ReadFile(t, filepath.Join(dir, "lib"+name+".so"))
}

// upstreamWheel is a written fixture.
type upstreamWheel struct {
	path     string
	requires []string
}

// writeUpstreamWheels writes the fixtures into dir, and returns them by NAME-VERSION.
func writeUpstreamWheels(t *testing.T, dir string) map[string]upstreamWheel {
	t.Helper()
	core := compileLibrary(t, dir, "core", 1, "")
	base := compileLibrary(t, dir, "base", 10, "$ORIGIN/../../core/lib", "core")
	lib := compileLibrary(t, dir, "lib", 100, "", "base")
	libFiles := func(version string) map[string]string {
		return map[string]string{
			"lib/__init__.py": "", "lib/old.py": "", "lib/state.py": `STATE = "upstream"`, "lib/liblib.so": lib,
			"lib/tool.py": "def main():\n    from lib.state import STATE\n    print(STATE)\n",
			"lib-" + version + ".dist-info/entry_points.txt": "[console_scripts]\nlib-tool = lib.tool:main\n",
			"lib-" + version + ".data/data/share/lib.txt":    "data",
			"lib-" + version + ".data/headers/lib.h":         "header",
		}
	}
	const pure, native = "-py3-none-any.whl", "-py3-none-linux_x86_64.whl"
	wheels := map[string]upstreamWheel{}
	for _, w := range []wheeltest.Wheel{
		{Filename: "app-1.0" + pure, Requires: []string{"lib", "acme-b"}, Files: map[string]string{"app.py": "from lib.state import STATE"}},
		{Filename: "lib-1.0" + native, Requires: []string{"base"}, Files: libFiles("1.0")},
		{Filename: "lib-1.1" + native, Requires: []string{"base", "acme-b"}, Files: libFiles("1.1")},
		{Filename: "base-1.0" + native, Requires: []string{"core"}, Files: map[string]string{"base/__init__.py": "", "base/lib/libbase.so": base}},
		{Filename: "core-1.0" + native, Files: map[string]string{"core/__init__.py": "", "core/lib/libcore.so": core}},
		{Filename: "plugin-1.0" + native, Requires: []string{"lib"}, Files: map[string]string{"plugin/__init__.py": "", "plugin/libplugin.so": compileLibrary(t, dir, "plugin", 1000, "", "lib")}},
		{Filename: "solo-1.0" + native, Files: map[string]string{"acme/solo/__init__.py": "", "acme/solo/libsolo.so": compileLibrary(t, dir, "solo", 0, "", "lib", "core")}},
		{Filename: "acme_a-1.0" + pure, Files: map[string]string{"acme/cloud/a/__init__.py": ""}},
		{Filename: "acme_b-1.0" + pure, Files: map[string]string{"acme/cloud/b/__init__.py": ""}},
		{Filename: "server-1.0" + pure, Requires: []string{"gpu-a", "gpu-b", "acme-b", "acme-b; python_version < '3'", "acme-a"}, Files: map[string]string{"server.py": ""}},
		{Filename: "client-1.0" + pure, Requires: []string{"server", "gpu-b", "plugin; extra == 'native'"}, Files: map[string]string{"client.py": ""}},
		{Filename: "gpu_a-1.0" + pure, Requires: []string{"driver"}, Files: map[string]string{"gpu_a.py": ""}},
		{Filename: "gpu_b-1.0" + pure, Files: map[string]string{"gpu_b.py": ""}},
		{Filename: "driver-1.0" + pure, Files: map[string]string{"driver.py": ""}},
		// The rest contain only what the example uses.
		{Filename: "requests-2.34.2" + pure, Requires: []string{"charset-normalizer", "urllib3"}, Files: map[string]string{"requests/__init__.py": "", "requests/adapters.py": "from urllib3.util.retry import Retry"}},
		{Filename: "charset_normalizer-3.5.2" + native, Files: map[string]string{"charset_normalizer/__init__.py": "", "charset_normalizer/md.so": core}},
		{Filename: "urllib3-2.8.0" + pure, Files: map[string]string{
			"urllib3/__init__.py": "", "urllib3/util/__init__.py": "",
			"urllib3/util/retry.py": "class Retry:\n    #: Default maximum backoff time.\n    DEFAULT_BACKOFF_MAX = 120\n\n    total = 10\n",
		}},
	} {
		path, err := w.Write(dir)
		if err != nil {
			t.Fatal(err)
		}
		wheels[strings.TrimSuffix(strings.TrimSuffix(w.Filename, pure), native)] = upstreamWheel{path, w.Requires}
	}
	return wheels
}
