//go:build integration

package layers_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"testing"
)

type listedPackage struct {
	Dir, ImportPath string
	GoFiles         []string
	ImportMap       map[string]string
	Module          struct{ Main bool }
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// Type checking takes a tenth of the time of compiling. tests/release builds both Linux binaries.
func TestTypesOnOtherSystems(t *testing.T) {
	for system, architecture := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		t.Run(system, func(t *testing.T) {
			list := exec.Command("go", "list", "-deps", "-json=Dir,ImportPath,GoFiles,ImportMap,Module", "../../tools/rewheel")
			list.Env, list.Stderr = append(list.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0"), t.Output()
			listing, err := list.Output()
			if err != nil {
				t.Fatal(err)
			}
			checked := map[string]*types.Package{}
			for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); { // dependencies come first
				var listed listedPackage
				if err := decoder.Decode(&listed); err != nil {
					t.Fatal(err)
				}
				checked[listed.ImportPath] = checkTypes(t, listed, checked)
			}
			if checked["rules_rewheel/tools/rewheel"] == nil {
				t.Error("go list did not report the main package")
			}
		})
	}
}

func checkTypes(t *testing.T, listed listedPackage, checked map[string]*types.Package) *types.Package {
	if listed.ImportPath == "unsafe" {
		return types.Unsafe
	}
	fileSet := token.NewFileSet()
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(fileSet, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	config := types.Config{IgnoreFuncBodies: !listed.Module.Main, Importer: importerFunc(func(path string) (*types.Package, error) {
		if vendored, found := listed.ImportMap[path]; found {
			path = vendored
		}
		return checked[path], nil
	})}
	result, err := config.Check(listed.ImportPath, fileSet, files, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
