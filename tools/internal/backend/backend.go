// Package backend implements the PEP 517 hooks of python/rewheel/backend.py, which only calls an
// inner backend and passes its output here. It also builds editable wheels.
package backend

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pyproject"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/sdist"
)

// Target is the kind of distribution that a frontend requests.
type Target string

// The values of Target.
const (
	Wheel    Target = "wheel"
	Editable Target = "editable"
	Sdist    Target = "sdist"
)

// buildKeys omits the keys for a pinned upstream, and rename, since [project] sets the name.
var buildKeys = recipe.KeySet{
	"remove", "replace", "add", "patches", "patch_strip", "patch_include", "patch_exclude", "executables", "expect_before", "expect_after",
	"version", "local_version", "version_files", "commit_id", "build_tag", "python_tag", "abi_tag", "platform_tag",
	"Metadata", "ELF", "Checks", "Security", "variables", "compression", "repair_record", "embed_sbom", "Sdist",
}

// Build is the state of one hook call for the project in the working directory.
type Build struct {
	target   Target
	file     *pyproject.File
	settings settings
	// recipe has only the keys that apply to target.
	recipe recipe.Resolved
}

// New loads pyproject.toml and selects the profile. configSettings is the frontend's config_settings, as JSON.
func New(target Target, configSettings string) (b Build, err error) {
	b.target = target
	if b.settings, err = parseSettings(configSettings); err != nil {
		return b, err
	}
	if b.file, err = pyproject.Load("."); err != nil {
		return b, err
	}
	r := b.file.Tool.Rewheel.Recipe
	if err := buildKeys.Check(r, "a project's own build"); err != nil {
		return b, fmt.Errorf("%s: [tool.rewheel]: %w", b.file.Name(), err)
	}
	if err := b.settings.checkTypos(r.Variables); err != nil {
		return b, err
	}
	r.Values = b.settings.profile
	switch target {
	case Wheel:
		b.recipe, err = recipe.WheelKeys.Filter(r).Resolve(os.Getenv)
	case Editable:
		b.recipe, err = recipe.EditableKeys.Filter(r).Resolve(os.Getenv)
	case Sdist:
		b.recipe, err = rewrite.ResolveForSdist(r, os.Getenv)
	default:
		err = fmt.Errorf("unknown build target %q", target)
	}
	if err != nil {
		return b, err
	}
	return b, b.checkSdistVersion()
}

func (b Build) isPyOnly() bool { return b.target == Editable && b.settings.pyOnly }

// checkSdistVersion requires a wheel that is built from an sdist to have the sdist's version, which
// cannot be Dynamic. The local label may differ: it satisfies the same requirements.
func (b Build) checkSdistVersion() error {
	if b.recipe.Version == "" || len(b.recipe.Values) == 0 {
		return nil
	}
	_, sdistName, err := readMetadata(sdist.MetadataFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	name, err := edit.DeriveName(sdistName, b.recipe.Identity)
	if err == nil && name.Version.Public() != sdistName.Version.Public() {
		err = fmt.Errorf("the profile gives the version %s, but this is an sdist of %s; build from the source tree, or let the profile change only local_version", name.Version, sdistName.Version)
	}
	return err
}

// recipeForVersion clears LocalVersion if the inner build's version already has that label, from
// version_env or from an sdist.
func (b Build) recipeForVersion(inner pep440.Version) recipe.Resolved {
	r := b.recipe
	if _, found := cutLocalLabel(inner, r.LocalVersion); found && r.Version == "" {
		r.LocalVersion = ""
	}
	return r
}

// cutLocalLabel returns version without the trailing label, and whether version ends with it.
func cutLocalLabel(version pep440.Version, label string) (base string, found bool) {
	normalized, err := version.Public().WithLocal(label)
	if err != nil || !strings.HasSuffix("."+version.Local(), "."+normalized.Local()) {
		return "", false
	}
	return version.String()[:len(version.String())-len("+"+normalized.Local())], true
}

var errDynamicVersion = errors.New("the base version must be static: set version in [project] or in [tool.rewheel]")

// resolveVersion returns the final version, or errDynamicVersion if only the inner backend knows it.
func (b Build) resolveVersion() (pep440.Version, error) {
	base := b.recipe.Version
	if b.file.Project != nil {
		base = cmp.Or(base, b.file.Project.Version)
	}
	if base == "" {
		return pep440.Version{}, errDynamicVersion
	}
	version, err := pep440.Parse(base)
	if err != nil {
		return version, err
	}
	name, err := edit.DeriveName(wheelname.Name{Version: version}, recipe.Identity{LocalVersion: b.recipeForVersion(version).LocalVersion})
	return name.Version, err
}

// Plan tells the Python module how to call the inner backend.
type Plan struct {
	// Backend is empty if no inner backend is needed.
	Backend        string            `json:"backend"`
	BackendPath    []string          `json:"backend_path"`
	Requires       []string          `json:"requires"`
	Environment    map[string]string `json:"environment"`
	ConfigSettings map[string]any    `json:"config_settings"`
}

// Plan returns the inner backend's invocation. It rejects stale metadata in preparedDir early, before a long build.
func (b Build) Plan(preparedDir string) (Plan, error) {
	tool := b.file.Tool.Rewheel
	plan := Plan{BackendPath: []string{}, Requires: []string{}, Environment: map[string]string{}, ConfigSettings: b.settings.inner}
	if err := b.checkPreparedProfile(preparedDir); err != nil || b.isPyOnly() {
		return plan, err
	}
	if plan.Backend = tool.Backend; plan.Backend == "" || strings.HasPrefix(plan.Backend, "rewheel.") {
		return plan, fmt.Errorf(`%s: [tool.rewheel] must name the backend to wrap, as in backend = "setuptools.build_meta"`, b.file.Name())
	}
	plan.BackendPath, plan.Requires = append(plan.BackendPath, tool.BackendPath...), append(plan.Requires, tool.BackendRequires...)
	for name, value := range b.recipe.Values {
		if env := tool.Variables[name].Env; env != "" {
			plan.Environment[env] = value
		}
	}
	if tool.VersionEnv != "" {
		version, err := b.resolveVersion()
		if err != nil {
			return plan, fmt.Errorf("%s: version_env: %w", b.file.Name(), err)
		}
		plan.Environment[tool.VersionEnv] = version.String()
	}
	return plan, nil
}
