package bazel

import (
	"context"
	"errors"
	"os"

	"rules_rewheel/tools/internal/install"
	"rules_rewheel/tools/internal/wheel"
)

// LibraryJob installs one wheel for Bazel's Python rules. Bazel discards a failed action's outputs, so writes are not atomic.
type LibraryJob struct {
	Wheel, Dir string
	// Metadata and EntryPoints are optional output paths for METADATA and entry_points.txt.
	Metadata, EntryPoints string
	// Python is the interpreter that compiles bytecode, or "" for no bytecode.
	Python string

	Requirements RequirementCheck
	Venv         VenvLinks
	Dependencies DependencyLibraries
}

// Run checks and installs the wheel.
func (j LibraryJob) Run(ctx context.Context) error {
	return wheel.With(ctx, j.Wheel, wheel.Options{}, func(w *wheel.Wheel) error { return j.install(ctx, w) })
}

func (j LibraryJob) install(ctx context.Context, w *wheel.Wheel) error {
	// Starlark derives the .dist-info directory from the normalized file name.
	if err := w.Rename(w.Name()); err != nil {
		return err
	}
	metadata, err := w.Headers("METADATA")
	if err != nil {
		return err
	}
	plan, err := install.NewPlan(w, install.ShebangFromVenv)
	if err != nil {
		return err
	}
	if err := errors.Join(j.Requirements.check(ctx, metadata), j.Venv.check(plan.Files, w.DistInfo())); err != nil {
		return err
	}
	adjust, err := j.Dependencies.newRunpathAdjuster(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(j.Dir, 0o777); err != nil {
		return err
	}
	if err := plan.Install(ctx, j.Dir, adjust); err != nil {
		return err
	}
	if j.Python != "" {
		if err := compileBytecode(ctx, j.Python, j.Requirements.Environment["python_version"], j.Dir, plan.Files); err != nil {
			return err
		}
	}
	if j.Metadata == "" {
		return nil
	}
	entryPoints, err := install.ReadEntryPoints(w)
	return errors.Join(err, os.WriteFile(j.Metadata, metadata.Bytes(), 0o666), os.WriteFile(j.EntryPoints, entryPoints, 0o666))
}
