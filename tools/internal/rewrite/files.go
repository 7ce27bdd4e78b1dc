package rewrite

import (
	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/checkout"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/provenance/manifest"
	"slices"
)

// EditFiles is the first edit stage: source files, removals, replacements, additions and patches.
func (j Job) EditFiles(tree edit.Tree, info patch.TreeInfo, m *manifest.Manifest) error {
	pin := j.Recipe.Source
	if pin != nil {
		m.Source = &manifest.Source{Remote: redact.URL(pin.Remote), Commit: pin.Commit, BaseCommit: pin.BaseCommit}
	}
	sourceFiles, err := checkout.ReadFiles(pin, j.Checkout)
	if err != nil {
		return err
	}
	info.RequirementEdits = slices.Concat(j.Recipe.Requires, j.Recipe.Repins, j.Recipe.DropRequires)
	m.Inputs, err = edit.ApplyFiles(tree, info, j.Recipe.Files, sourceFiles)
	return err
}
