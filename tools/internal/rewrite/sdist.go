package rewrite

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/sdist"
)

// SdistOptions are the settings that only an sdist has.
type SdistOptions struct {
	Project sourcetree.Files
	// DynamicFields are the PKG-INFO fields that will not bind a wheel.
	DynamicFields []string
	// SelfEditing is set if the sdist's own build makes the recipe's edits, so its build files stay unchanged.
	SelfEditing bool
}

var inSdist = patch.TreeInfo{TreeKind: "sdist", DiffTools: "`git diff` or `diff -ruN` in the unpacked sdist"}

// ResolveForSdist fills in the variables' defaults, and refuses a profile.
func ResolveForSdist(r recipe.Recipe, getenv func(string) string) (recipe.Resolved, error) {
	resolved, err := r.Resolve(getenv)
	if err != nil || len(resolved.Values) == 0 {
		return resolved, err
	}
	var choices []string
	for _, name := range slices.Sorted(maps.Keys(resolved.Values)) {
		choice := name + "=" + resolved.Values[name]
		if r.Values[name] == "" {
			choice += " (from $" + r.Variables[name].Env + ")"
		}
		choices = append(choices, choice)
	}
	return resolved, fmt.Errorf("a profile applies to wheels, not to an sdist, but one is chosen: %s; build only the wheel, or choose none", strings.Join(choices, ", "))
}

// sdistRewrite is the distribution for an sdist.
type sdistRewrite struct {
	Job
	archive *sdist.Archive
}

func (j Job) openSdist(ctx context.Context, _ Destination, run func(distribution) error) error {
	if err := recipe.SdistKeys.Check(j.Recipe, "an sdist"); err != nil {
		return err
	}
	archive, err := sdist.Open(ctx, j.Input, j.Recipe.SHA256)
	if err == nil {
		defer archive.Close()
		err = run(sdistRewrite{j, archive})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(j.Input), err)
	}
	return nil
}

// edit follows the order in docs/concepts/sdists.md.
func (d sdistRewrite) edit(_ context.Context, result *Result) (filename string, err error) {
	archive, r, m := d.archive, d.Recipe, &result.Manifest
	_, upstream, err := archive.ReadMetadata() // a patch may change it
	if err != nil {
		return "", err
	}
	if err := archive.Include(d.Sdist.Project, r.Sdist); err != nil {
		return "", err
	}
	if err := d.EditFiles(archive, inSdist, m); err != nil {
		return "", err
	}
	from, to, err := archive.EditMetadata(r, d.Sdist.DynamicFields)
	if err != nil {
		return "", err
	}
	m.Name, m.Version, m.UpstreamVersion = pep508.NormalizeName(to.Distribution), to.Version.String(), upstream.Version.String()
	m.UpstreamWheel = archive.Upstream()
	m.UpstreamWheel.Name = pep508.NormalizeName(upstream.Distribution)
	if !d.Sdist.SelfEditing {
		if err := archive.EditBuildFiles(r, from, to); err != nil {
			return "", err
		}
	}
	m.OutputWheel.Filename = to.Stem() + sdist.Suffix
	return m.OutputWheel.Filename, edit.VerifyHashes(archive, "expect_after", r.ExpectAfter)
}

func (d sdistRewrite) write(ctx context.Context, output io.Writer, result *Result) (err error) {
	m := &result.Manifest
	if m.OutputWheel, err = d.archive.Write(ctx, output, m.OutputWheel.Filename); err != nil {
		return err
	}
	if m.ChangedMembers, err = d.archive.Changes(); err != nil {
		return err
	}
	if result.Metadata, err = d.archive.Read(sdist.MetadataFile); err != nil {
		return err
	}
	return check.ValidateSdist(ctx, d.archive, m.UpstreamWheel.Name, d.Recipe)
}
