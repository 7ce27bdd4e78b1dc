//go:build integration && linux

package faults_test

import (
	"maps"
	"testing"

	"rules_rewheel/tests/harness"
)

// lock replaces pyproject.toml and then uv.lock. A kill may fall between the two, but leaves each file whole.
func TestLockWithFaultAtEveryStep(t *testing.T) {
	harness.BuildRewheel(t) // before Go loses its build cache
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for faultName, fault := range stepFaults {
		t.Run(faultName, func(t *testing.T) {
			const pyproject = "area/out/pyproject.toml"
			var complete snapshot
			sc := scenario{line: "lock --project area/out/rewheel.toml"}
			sc.prepare = func(f testFixture) {
				files := map[string]string{
					pyproject:               "[project]\nname = 'app'\n",
					"area/out/rewheel.toml": "lock = 'uv.lock'\n[packages.demo]\nlocal_version = 'p1'\n",
					"area/out/uv.lock":      "version = 1\n[[package]]\nname = 'demo'\nversion = '1.0'\nsource = { registry = '../..' }\nwheels = [{ path = '" + wheelName + "' }]\n",
				}
				harness.WriteFiles(t, f.dir, files)
				f.withCommand("build --project area/out/rewheel.toml").start().expectSuccess()
				f.withCommand(sc.line).start().expectSuccess()
				complete = f.takeSnapshot()
				harness.WriteFiles(t, f.dir, files)
			}
			sc.allowPartial = func(actual, before snapshot) bool {
				return actual[pyproject] == complete[pyproject] && maps.Equal(actual.exclude(pyproject), before.exclude(pyproject))
			}
			if seen := sc.runAllSteps(newSmallFixture(t), fault); faultName == "killed" && (!seen["before"] || !seen["partial"]) {
				t.Errorf("expected kills before and between the two files; got %v", seen)
			}
		})
	}
}
