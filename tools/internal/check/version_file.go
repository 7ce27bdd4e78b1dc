package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/versionfile"
)

// checkVersionFiles finds statements of a version file that fail on the new version, and labels that the file loses.
func checkVersionFiles(s *subject) ([]string, error) {
	var messages []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.recipe.VersionFiles))) {
		if s.wheel != nil {
			name = s.getRenamedPath(name)
		}
		before, after, err := s.readVersions(name)
		if err != nil {
			return nil, err
		}
		isInherited := map[string]bool{}
		for _, failure := range versionfile.FindFailures(before) {
			isInherited[failure.Statement] = true
		}
		for _, failure := range versionfile.FindFailures(after) {
			if !isInherited[failure.Statement] {
				messages = append(messages, fmt.Sprintf("in member %s, %q %s; patch that statement, or take the file out of `version_files`", name, failure.Statement, failure.Reason))
			}
		}
		if label := findLostLabel(before, after); label != "" && s.recipe.Version == "" {
			messages = append(messages, fmt.Sprintf("member %s would lose its local label %s, which code may test to detect the build variant; set `local_version` to %s.%s, or take the file out of `version_files`",
				name, label, label, s.recipe.LocalVersion))
		}
	}
	return messages, nil
}

// commitLabelPattern matches the labels of setuptools-scm, versioneer and PyTorch that identify a commit, and no variant.
var commitLabelPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+\.)?g(it)?[0-9a-f]{7,}(\.(d\d{8}|dirty))?$`) })

// findLostLabel returns a label in before that no version in after contains, or "".
func findLostLabel(before, after []byte) string {
	remaining := "." + strings.Join(versionfile.ListLabels(after), ".") + "."
	for _, label := range slices.Compact(versionfile.ListLabels(before)) {
		if !commitLabelPattern().MatchString(label) && !strings.Contains(remaining, "."+label+".") {
			return label
		}
	}
	return ""
}

// getRenamedPath returns the current name of a member, which differs under the .data directory.
func (s *subject) getRenamedPath(name string) string {
	if top, rest, _ := strings.Cut(name, "/"); !s.wheel.Has(name) {
		return s.wheel.Name().Stem() + path.Ext(top) + "/" + rest
	}
	return name
}
