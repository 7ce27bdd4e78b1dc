package backend

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/sdist"
	"rules_rewheel/tools/internal/wheel"
)

// Finalize rewrites the inner backend's output, innerPath, into outputDir. Like other backends, it
// overwrites an earlier build and writes no sidecar files.
func (b Build) Finalize(ctx context.Context, innerPath, preparedDir, outputDir string) (rewrite.Result, error) {
	if err := b.checkStaticMetadata(); err != nil {
		return rewrite.Result{}, err
	}
	job, err := b.newJob(ctx, innerPath)
	if err != nil {
		return rewrite.Result{}, err
	}
	validate := func(result rewrite.Result) error { return checkPreparedHeaders(preparedDir, result.Metadata) }
	return job.Publish(ctx, rewrite.PublishOptions{Directory: outputDir, Force: true, Validate: validate})
}

func (b Build) newJob(ctx context.Context, innerPath string) (rewrite.Job, error) {
	if b.target == Sdist {
		return b.newSdistJob(innerPath), nil
	} else if b.isPyOnly() {
		return b.newPyOnlyProject().NewJob(), nil
	}
	name, err := wheelname.Parse(filepath.Base(innerPath))
	if err != nil {
		return rewrite.Job{}, err
	}
	job := rewrite.Job{Input: innerPath, Recipe: b.recipeForVersion(name.Version)}
	if len(job.Recipe.VersionFiles) > 0 && job.Recipe.LocalVersion != b.recipe.LocalVersion {
		job.Recipe = b.recipe
		job.Input, err = b.writeBaseVersionWheel(ctx, innerPath)
	}
	return job, err
}

// writeBaseVersionWheel writes a copy of the inner wheel without the local label, and returns its path.
// Version files are edited only when the version changes, and the inner build may have labeled only some.
func (b Build) writeBaseVersionWheel(ctx context.Context, innerPath string) (string, error) {
	job := rewrite.Job{Input: innerPath, Recipe: recipe.KeySet{"repair_record"}.Filter(b.recipe)}
	err := job.ReadWheel(ctx, func(w *wheel.Wheel) error {
		labeledVersion := w.Name().Version
		job.Recipe.Version, _ = cutLocalLabel(labeledVersion, b.recipe.LocalVersion)
		job.Recipe.VersionFiles = slices.DeleteFunc(slices.Clone(b.recipe.VersionFiles), func(name string) bool {
			source, _ := w.Read(name) // the final rewrite reports a missing file
			return !strings.Contains(string(source), labeledVersion.String())
		})
		return nil
	})
	if err != nil {
		return "", err
	}
	result, err := job.Publish(ctx, rewrite.PublishOptions{Directory: filepath.Join(filepath.Dir(innerPath), "base"), Force: true})
	if err != nil {
		return "", err
	}
	return result.Paths[0], nil
}

func (b Build) newPyOnlyProject() EditableProject {
	project := EditableProject{Dir: ".", File: b.file, SourceRoots: b.file.Tool.Rewheel.SourceRoots, Recipe: b.recipe}
	if version, err := b.resolveVersion(); err == nil {
		project.Recipe.Version, project.Recipe.LocalVersion = version.String(), ""
	}
	return project
}

// newSdistJob changes only the version, and defers other edits to the wheel built from the sdist. PKG-INFO
// keeps the inner backend's values, since some backends read them back, and marks them Dynamic.
func (b Build) newSdistJob(innerPath string) rewrite.Job {
	r := recipe.KeySet{"Sdist", "version", "local_version"}.Filter(b.recipe)
	_, versionText, _ := strings.CutLast(strings.TrimSuffix(innerPath, sdist.Suffix), "-")
	if version, err := pep440.Parse(versionText); err == nil {
		r.LocalVersion = b.recipeForVersion(version).LocalVersion
	}
	r.IgnoreChecks = append(slices.Clone(b.recipe.IgnoreChecks), check.BuildMetadata) // the build repeats the edits
	r.Include = slices.Clone(r.Include)
	for _, path := range b.recipe.Paths() {
		r.Include = append(r.Include, filepath.ToSlash(path))
	}
	return rewrite.Job{Input: innerPath, Recipe: r, Sdist: &rewrite.SdistOptions{Project: sourcetree.Directory("."), DynamicFields: b.file.Tool.Rewheel.EditedFields(), SelfEditing: true}}
}
