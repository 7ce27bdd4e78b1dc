package native

import (
	"regexp"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/wheel"
)

// findRemovedLibraries returns the shared libraries that file edits removed. It reads only their ELF headers.
func findRemovedLibraries(w *wheel.Wheel) ([]*memberState, error) {
	var removed []*memberState
	for _, member := range w.Removed() {
		installPath, pathErr := newInstallLayout(w.Name()).installPath(member.Name())
		if pathErr != nil || !loader.IsLibraryName(member.Name()) {
			continue
		}
		target, loadable, err := readLoadableTarget(member)
		if err != nil {
			return nil, err
		}
		if loadable {
			removed = append(removed, &memberState{name: member.Name(), removed: true, before: loader.Object{Path: installPath, Target: target}})
		}
	}
	return removed, nil
}

var auditwheelHashPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-[0-9a-f]{8}\.`) })

// systemMayProvide is false for a DT_NEEDED name that only a bundled copy can satisfy: a path, or a name mangled by
// auditwheel.
func systemMayProvide(neededName string) bool {
	return !strings.Contains(neededName, "/") && !auditwheelHashPattern().MatchString(neededName)
}
