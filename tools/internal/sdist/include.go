package sdist

import (
	"fmt"
	"path"

	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/recipe"
)

// includer adds a project's files to an archive.
type includer struct {
	archive *Archive
	project sourcetree.Files
}

// Include adds the files of project that r selects.
func (a *Archive) Include(project sourcetree.Files, r recipe.Sdist) error {
	in := includer{a, project}
	for _, pattern := range r.Include {
		if _, err := in.addMatches(pattern, false); err != nil {
			return fmt.Errorf("include: %w", err)
		}
	}
	for _, pattern := range r.IncludeOptional {
		if _, err := in.addMatches(pattern, true); err != nil {
			return fmt.Errorf("include_optional: %w", err)
		}
	}
	for _, manifest := range r.Manifests {
		if err := in.addManifests(manifest); err != nil {
			return fmt.Errorf("manifests: %w", err)
		}
	}
	return nil
}

func (in includer) addMatches(pattern string, optional bool) ([]string, error) {
	names, err := in.project.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && !optional {
		if descendants, _ := in.project.Glob(path.Join(pattern, "**")); len(descendants) > 0 {
			return nil, fmt.Errorf("%q matches no file of the project; did you mean %q?", pattern, path.Join(pattern, "**"))
		}
		return nil, fmt.Errorf("%q matches no file of the project; correct it, or make it optional", pattern)
	}
	for _, name := range names {
		if err := in.addFile(name, "."); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// addFile validates that name is inside baseDir even if the archive has that member, which it then keeps.
func (in includer) addFile(name, baseDir string) error {
	path, err := in.project.Locate(name, baseDir)
	if err != nil || in.archive.Has(name) {
		return err
	}
	if err := edit.PutFile(in.archive, name, path); err != nil {
		return err
	}
	in.archive.members[name].edited = false
	return nil
}
