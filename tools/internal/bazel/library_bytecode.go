package bazel

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/install"
)

// compileScript compiles the NUL-separated paths on standard input, which are relative to its first argument.
// The bytecode records neither a timestamp nor that directory, and is not validated, since Bazel's outputs are immutable.
// As in pip, a file that does not compile is skipped: wheels contain templates and sources for other Python versions.
const compileScript = `
import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, os, py_compile
directory, expected = sys.argv[1:]
actual = "%d.%d" % sys.version_info[:2]
if expected not in ("", actual):
    sys.exit("it is Python %s, but the target's toolchain declares %s" % (actual, expected))
os.chdir(directory)
for name in sys.stdin.buffer.read().decode().split("\0"):
    if not os.path.exists(importlib.util.cache_from_source(name)):
        try:
            py_compile.compile(name, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
        except py_compile.PyCompileError:
            pass
`

// modulesPerProcess is constant because marshal's output can depend on what a process compiled earlier.
const modulesPerProcess = 200

// compileBytecode writes __pycache__ for the modules among files, which are installed in directory.
// version is the interpreter's expected MAJOR.MINOR, or "" if it is unknown.
func compileBytecode(ctx context.Context, interpreter, version, directory string, files []install.File) error {
	var modules []string
	for _, file := range files {
		if file.Scheme == memberpath.SitePackages && path.Ext(file.Path) == ".py" {
			modules = append(modules, file.Path)
		}
	}
	// Variables such as PYTHONOPTIMIZE and PYTHONPYCACHEPREFIX would change the output, and the hash seed orders set constants.
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PYTHON") })
	environment = append(environment, "PYTHONHASHSEED=0", "PYTHONUTF8=1")

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(modules, modulesPerProcess) {
		group.Go(func() error {
			command := exec.CommandContext(ctx, interpreter, "-B", "-S", "-W", "ignore", "-c", compileScript, directory, version)
			command.Env, command.Stdin = environment, strings.NewReader(strings.Join(batch, "\x00"))
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("`precompile`: interpreter %s failed: %w; register a toolchain of the target's Python version "+
					"that runs on the execution platform, or unset `precompile`\n%s", interpreter, err, output)
			}
			return nil
		})
	}
	return group.Wait()
}
