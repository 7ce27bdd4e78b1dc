package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/install"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/wheel"
)

// populateDirectory writes a complete workspace into the empty directory dir, and updates next and result.
func populateDirectory(ctx context.Context, dir string, w *wheel.Wheel, next *state, result *EditResult) error {
	if err := install.Extract(ctx, w, dir); err != nil {
		return err
	}
	next.Files = snapshot{}
	for _, member := range w.Members() {
		name := member.Name()
		if top, _, _ := strings.Cut(name, "/"); strings.EqualFold(top, stateDir) {
			return fmt.Errorf("member %s conflicts with the state directory %s; delete it with `remove`", name, stateDir)
		}
		sum, err := member.SHA256()
		if err != nil {
			return err
		}
		next.Files[name] = fileState{sum, member.Executable()}
		result.HasBuildFiles = result.HasBuildFiles || strings.TrimSuffix(path.Base(name), ".bazel") == "BUILD"
	}
	result.FileCount = len(next.Files)

	auxiliaryFiles := map[string]string{lockFile: ""}
	if !w.Has(ignoreFile) {
		auxiliaryFiles[ignoreFile] = "*\n"
	}
	next.Rejects, next.MarkedRejects = map[string]string{}, map[string]bool{}
	for _, reject := range result.Rejects {
		if reject.Resolution == patch.AlreadyApplied || reject.Resolution == patch.Merged {
			continue
		}
		name := reject.Member + ".rej"
		for w.Has(name) {
			name += ".rej"
		}
		next.MarkedRejects[name] = reject.Resolution == patch.Marked && (next.MarkedRejects[name] || next.Rejects[name] == "")
		next.Rejects[name] = reject.Member
		auxiliaryFiles[name] += reject.Text
	}
	result.RejectFiles = slices.Sorted(maps.Keys(next.Rejects))
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range auxiliaryFiles {
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return next.write(ctx, dir)
}
