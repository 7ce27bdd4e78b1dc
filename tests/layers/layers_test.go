package layers_test

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const internal = "tools/internal/"

// layers is the tree of docs/architecture.md, lowest first. A package belongs to the longest entry
// that its path starts with, and may import its own entry and those of lower rows.
var layers = []string{
	"base",
	"archive python provenance/manifest provenance/dsse",
	"native/elffile",
	"recipe download patch native/loader native/fatbin",
	"python/pyproject checkout wheel index/pin provenance",
	"edit native install",
	"sdist index",
	"check",
	"rewrite inspect",
	"verify workspace backend",
	"project",
	"bazel",
}

// findLayer returns a package's entry and its row, which is -1 if there is none.
func findLayer(packagePath string) (entry string, row int) {
	row = -1
	for index, entries := range layers {
		for candidate := range strings.FieldsSeq(entries) {
			if strings.HasPrefix(packagePath+"/", candidate+"/") && len(candidate) > len(entry) {
				entry, row = candidate, index
			}
		}
	}
	return entry, row
}

func TestImportsPointOneWay(t *testing.T) {
	root := filepath.Join("..", "..", internal)
	err := fs.WalkDir(os.DirFS(root), ".", func(packagePath string, directory fs.DirEntry, err error) error {
		if err != nil || !directory.IsDir() {
			return err
		}
		if sources, _ := filepath.Glob(filepath.Join(root, packagePath, "*.go")); len(sources) == 0 {
			return nil
		}
		pkg, err := build.ImportDir(filepath.Join(root, packagePath), 0)
		if err != nil {
			return err
		}
		entry, row := findLayer(packagePath)
		if row < 0 {
			t.Errorf("%s is in no layer; add it here and to docs/architecture.md", packagePath)
		}
		if slices.ContainsFunc(pkg.Imports, func(path string) bool { return strings.HasPrefix(path, "github.com/spf13/") }) {
			t.Errorf("%s imports a flag library; flags belong in tools/rewheel", packagePath)
		}
		for _, path := range pkg.Imports {
			_, imported, isInternal := strings.Cut(path, internal)
			if importedEntry, importedRow := findLayer(imported); isInternal && importedEntry != entry && importedRow >= row {
				t.Errorf("%s imports %s, which is not in a lower layer", packagePath, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
