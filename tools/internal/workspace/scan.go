package workspace

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/parallel"
)

// snapshot describes a directory's files, keyed by slash-separated name.
type snapshot map[string]fileState

type fileState struct {
	SHA256     digest.SHA256 `json:"sha256"`
	Executable bool          `json:"executable,omitempty"`
}

// diffNames returns the sorted names of the files that differ between a and b.
func (a snapshot) diffNames(b snapshot) []string {
	both := snapshot{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	// No file has the zero state.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return a[name] == b[name] })
}

// isIgnoredFile matches the caches, backups and metadata of Python, editors and other tools.
func isIgnoredFile(name string) bool {
	for component := range strings.SplitSeq(name, "/") {
		switch component {
		case "__pycache__", ".git", ".hg", ".idea", ".vscode", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db":
			return true
		}
	}
	return name == ignoreFile || slices.ContainsFunc([]string{"*~", ".*.sw?", "#*#", ".#*", "._*", "*.orig", "*.rej", "*.bak"}, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(name)) // the patterns are valid
		return matched
	})
}

// scanDirectory hashes the files in dir. It skips ignored files unless known, the previous snapshot, has them.
func scanDirectory(dir string, known snapshot) (snapshot, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Some file systems have no execute bits, and some set them on every file.
	stateInfo, err := root.Stat(stateFile)
	if err != nil {
		return nil, err
	}
	hasModes := runtime.GOOS != "windows" && stateInfo.Mode()&0o100 == 0

	var names []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		_, isKnown := known[name]
		switch {
		case err != nil:
			return err
		case name == stateDir:
			return fs.SkipDir
		case entry.IsDir() || !isKnown && isIgnoredFile(name):
			return nil
		case !entry.Type().IsRegular():
			return fmt.Errorf("%s is a link or a special file, which a wheel cannot contain; replace it with a regular file, or delete it", filepath.Join(dir, name))
		}
		names = append(names, name)
		return nil
	})
	states, errs := parallel.Map(runtime.GOMAXPROCS(0), names, func(name string) (fileState, error) { return readFileState(root, name) })
	scanned := snapshot{}
	for index, name := range names {
		if !hasModes {
			states[index].Executable = known[name].Executable
		}
		scanned[name] = states[index]
	}
	return scanned, cmp.Or(append(errs, err)...)
}

func readFileState(root *os.Root, name string) (fileState, error) {
	opened, err := root.Open(name)
	if err != nil {
		return fileState{}, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return fileState{}, err
	}
	h := sha256.New()
	_, err = io.CopyN(h, opened, info.Size())
	return fileState{digest.Sum(h), info.Mode()&0o100 != 0}, err
}
