package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/pyproject"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/wheel"
)

const editableWheelHeaders = "Wheel-Version: 1.0\nGenerator: rewheel\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

// EditableProject is the input of an editable wheel.
type EditableProject struct {
	Dir  string
	File *pyproject.File
	// SourceRoots are relative to Dir. The default is src if it exists, and otherwise Dir.
	SourceRoots []string
	Recipe      recipe.Resolved
}

// NewJob returns the job that generates the wheel and applies the recipe to it.
func (p EditableProject) NewJob() rewrite.Job {
	return rewrite.Job{Recipe: p.Recipe, Generate: p.generateWheel}
}

// generateWheel returns the wheel before the recipe's edits. The caller must close it.
func (p EditableProject) generateWheel(ctx context.Context) (*wheel.Wheel, error) {
	version, err := p.parseBaseVersion()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.File.Name(), err)
	}
	files, err := p.File.BuildDistInfo(sourcetree.Directory(p.Dir), version)
	if err != nil {
		return nil, err
	}
	files["WHEEL"] = []byte(editableWheelHeaders)
	pathFile, err := p.buildPathFile()
	if err != nil {
		return nil, fmt.Errorf("source_roots: %w", err)
	}
	w := wheel.New(ctx, wheelname.Name{Distribution: p.File.Project.Name, Version: version, Python: []string{"py3"}, ABI: []string{"none"}, Platform: []string{"any"}})
	members := map[string][]byte{"__editable__." + pep508.EscapeName(p.File.Project.Name) + ".pth": pathFile}
	for name, contents := range files {
		members[w.DistInfo()+"/"+name] = contents
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if err := w.Put(name, members[name]); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

// parseBaseVersion returns the version before the recipe's edits. It fails if the version or the dependencies are dynamic.
func (p EditableProject) parseBaseVersion() (pep440.Version, error) {
	project := p.File.Project
	switch {
	case project == nil:
		return pep440.Version{}, errors.New("missing [project] table, which provides the metadata")
	case !project.IsStatic("dependencies") && len(project.Dependencies)+len(p.Recipe.Requires) == 0:
		return pep440.Version{}, errors.New("project.dependencies is dynamic, and no build runs to compute it; list them in `requires`")
	case project.Version == "" && p.Recipe.Version == "":
		return pep440.Version{}, errors.New("project.version is not set, and no build runs to compute it; set it, or `version`")
	}
	config := pyproject.ReadBuildConfig(func(name string) []byte {
		text, _ := userfile.ReadText(filepath.Join(p.Dir, name), limits.Metadata) // most projects lack some of the files
		return text
	})
	for _, key := range []string{"dependencies", "optional-dependencies", "requires-python"} {
		if provider := config.FindProvider(key); provider != "" && !project.IsStatic(key) && !slices.Contains(p.Recipe.IgnoreChecks, check.BuildMetadata) {
			return pep440.Version{}, check.Finding{Check: check.BuildMetadata,
				Message: fmt.Sprintf("project.%s comes from %s, and no build runs to compute it; move its values into [project] or [tool.rewheel]", key, provider)}
		}
	}
	return pep440.Parse(cmp.Or(project.Version, p.Recipe.Version))
}

func (p EditableProject) buildPathFile() ([]byte, error) {
	roots := p.SourceRoots
	if len(roots) == 0 {
		roots = []string{"."}
		if info, err := os.Stat(filepath.Join(p.Dir, "src")); err == nil && info.IsDir() {
			roots = []string{"src"}
		}
	}
	var text []byte
	for _, root := range roots {
		if !filepath.IsAbs(root) {
			root = filepath.Join(p.Dir, root)
		}
		path, err := filepath.Abs(root)
		if err != nil {
			return nil, err
		}
		// Python executes a .pth line that starts with "import", so a line break in path could inject code.
		if !textutil.IsSingleLine(path) || strings.TrimSpace(path) != path {
			return nil, fmt.Errorf("%q cannot be a line of a .pth file; move the project to a directory whose path has no control characters, invalid UTF-8 or trailing whitespace", path)
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory", path)
		}
		text = append(text, formatPathLine(path, runtime.GOOS)...)
	}
	return text, nil
}

// formatPathLine returns the .pth line that adds path to sys.path. On Windows, older Pythons decode the file in the
// locale's code page, so a path that is not ASCII is written as an escaped literal.
func formatPathLine(path, operatingSystem string) string {
	if operatingSystem == "windows" && utf8.RuneCountInString(path) != len(path) {
		return fmt.Sprintf("import sys; sys.path.append(%+q)\n", path)
	}
	return path + "\n"
}
