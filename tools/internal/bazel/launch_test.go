package bazel

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func setUpRunfiles(t *testing.T, plan string) string {
	t.Helper()
	runfiles := t.TempDir()
	t.Chdir(runfiles)
	t.Setenv(launchPlanEnvVar, "plan.json")
	if err := os.WriteFile("plan.json", []byte(plan), 0o644); err != nil {
		t.Fatal(err)
	}
	return runfiles
}

func TestLaunchPlanPrecedesUserArguments(t *testing.T) {
	runfiles := setUpRunfiles(t, `[{"text": "edit"}, {"runfile": "../pin/a.whl"}, {"text": "--dir=", "workspace": "w/a"}]`)
	workspace := t.TempDir()
	t.Setenv("BUILD_WORKSPACE_DIRECTORY", workspace)
	t.Setenv("BUILD_WORKING_DIRECTORY", workspace)

	got, err := ExpandLaunchPlan([]string{"--key", "k.pem"})
	expected := []string{"edit", filepath.Join(runfiles, "../pin/a.whl"), "--dir=" + filepath.Join(workspace, "w/a"), "--key", "k.pem"}
	if err != nil || !slices.Equal(got, expected) {
		t.Errorf("got %q, %v; expected %q", got, err, expected)
	}
	if _, err := os.Stat("plan.json"); err == nil {
		t.Error("the working directory is still the runfiles directory")
	}
}

func TestWorkspacePathNeedsBazelRun(t *testing.T) {
	setUpRunfiles(t, `[{"workspace": "w"}]`)
	t.Setenv("BUILD_WORKSPACE_DIRECTORY", "")
	if _, err := ExpandLaunchPlan(nil); err == nil || !strings.Contains(err.Error(), "bazel run") {
		t.Errorf("got %v, expected an error that mentions bazel run", err)
	}
}

func TestArgumentsUnchangedWithoutLaunchPlan(t *testing.T) {
	t.Setenv(launchPlanEnvVar, "")
	if got, err := ExpandLaunchPlan([]string{"apply"}); err != nil || !slices.Equal(got, []string{"apply"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
