package bazel

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

const launchPlanEnvVar = "REWHEEL_LAUNCH"

// launchArgument is Text followed by at most one path.
type launchArgument struct {
	Text      string `json:"text"`
	Runfile   string `json:"runfile"`   // relative to the target's initial working directory
	Workspace string `json:"workspace"` // relative to the workspace root
}

// ExpandLaunchPlan prepends a Bazel run target's arguments to args, and changes to the directory in
// which the user invoked Bazel. Outside such a target, it returns args unchanged.
func ExpandLaunchPlan(args []string) ([]string, error) {
	path := os.Getenv(launchPlanEnvVar)
	if path == "" {
		return args, nil
	}
	data, err := userfile.Read(path, limits.Document)
	if err != nil {
		return nil, fmt.Errorf("%w; on Windows, pass --enable_runfiles to Bazel", err)
	}
	var plan []launchArgument
	if err := json.Unmarshal(data, &plan); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	resolved := make([]string, len(plan))
	for i, arg := range plan {
		if resolved[i], err = arg.resolve(); err != nil {
			return nil, err
		}
	}
	if dir := os.Getenv("BUILD_WORKING_DIRECTORY"); dir != "" {
		if err := os.Chdir(dir); err != nil {
			return nil, err
		}
	}
	return append(resolved, args...), nil
}

func (a launchArgument) resolve() (string, error) {
	switch {
	case a.Runfile != "":
		path, err := filepath.Abs(a.Runfile)
		return a.Text + path, err
	case a.Workspace != "":
		root := os.Getenv("BUILD_WORKSPACE_DIRECTORY")
		if root == "" {
			return "", errors.New("this target needs the workspace, but BUILD_WORKSPACE_DIRECTORY is not set; start it with bazel run")
		}
		return a.Text + filepath.Join(root, a.Workspace), nil
	}
	return a.Text, nil
}
