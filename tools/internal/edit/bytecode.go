package edit

import (
	"path"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/wheel"
)

// removeStaleBytecode removes upstream's bytecode of each changed, added or removed source file. Python would run an
// unchecked-hash .pyc in place of the new source, and a sibling .pyc in place of a removed one.
func removeStaleBytecode(w *wheel.Wheel) error {
	type installPath struct {
		scheme memberpath.Scheme
		path   string
	}
	locateMember := func(name string) installPath {
		scheme, relative, _ := memberpath.Locate(name)
		return installPath{scheme, relative}
	}
	isStale := map[installPath]bool{}
	for _, member := range w.Removed() {
		isStale[locateMember(member.Name())] = true
	}
	for _, member := range w.Members() {
		if strings.HasSuffix(member.Name(), ".py") {
			isChanged, err := member.DiffersFromUpstream()
			if err != nil {
				return err
			}
			if isChanged {
				isStale[locateMember(member.Name())] = true
			}
		}
	}
	for _, member := range w.Members() {
		if source, isBytecode := getSourcePath(member.Name()); isBytecode && !member.Edited() && isStale[locateMember(source)] {
			if err := w.Remove(member.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

// getSourcePath maps a/__pycache__/b.cpython-312.opt-1.pyc, a/b.pyc and a/b.pyo to a/b.py.
func getSourcePath(name string) (source string, isBytecode bool) {
	if extension := path.Ext(name); extension != ".pyc" && extension != ".pyo" {
		return "", false
	}
	directory, base := path.Split(name)
	if path.Base(directory) != "__pycache__" {
		return name[:len(name)-1], true
	}
	module, _, _ := strings.Cut(base, ".")
	return path.Join(directory, "..", module+".py"), true
}
