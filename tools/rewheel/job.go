package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/checkout"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
)

// jobFlags are the flags of every command that runs the pipeline.
type jobFlags struct {
	recipe     recipeFlags
	checkout   checkout.Location
	parentPath string
	// project is set for an sdist.
	project          sourcetree.Files
	projectDirectory string
}

func (f *jobFlags) register(command *cobra.Command, keys recipe.KeySet) {
	set := command.Flags()
	f.recipe.register(set, keys)
	set.StringVar(&f.checkout.Checkout, "source-checkout", "", "the `DIR` that the recipe's source pin describes")
	set.StringVar(&f.checkout.StateFile, "checkout-state", "", "the `FILE` in which Bazel recorded a source checkout")
	cobra.CheckErr(set.MarkHidden("checkout-state"))
	set.StringVar(&f.parentPath, "upstream-provenance", "", "provenance `FILE` of an input that was patched before, to keep its lineage (default in apply and sdist: the one beside the input)")
}

func (f *jobFlags) registerProjectDirectory(command *cobra.Command) {
	command.Flags().StringVar(&f.projectDirectory, "project-dir", "", "root `DIR` of an sdist's project (default: the recipe's directory, or this one)")
}

// forSdist returns the flags of a job whose input is an sdist.
func (f jobFlags) forSdist() *jobFlags {
	f.project = sourcetree.Directory(cmp.Or(f.projectDirectory, filepath.Dir(f.recipe.tomlPath)))
	return &f
}

// loadJob reads the recipe, and downloads the input if it is a URL.
func (f *jobFlags) loadJob(ctx context.Context, input string) (rewrite.Job, error) {
	job, err := f.loadLocalJob(input, os.Getenv)
	if err == nil {
		err = fetchInput(ctx, &job)
	}
	return job, err
}

// loadLocalJob takes a nil getenv where the environment must be ignored.
func (f *jobFlags) loadLocalJob(input string, getenv func(string) string) (rewrite.Job, error) {
	unresolved, err := f.recipe.load(recipe.Recipe{})
	if err != nil {
		return rewrite.Job{}, err
	}
	return f.newJob(unresolved, input, getenv)
}

func (f *jobFlags) newJob(unresolved recipe.Recipe, input string, getenv func(string) string) (job rewrite.Job, err error) {
	job = rewrite.Job{Input: input, Checkout: f.checkout}
	if len(f.recipe.jsonPaths) > 0 {
		getenv = nil // Bazel's run and test targets must resolve the recipe as its build does
	}
	if f.project != nil {
		job.Sdist = &rewrite.SdistOptions{Project: f.project, DynamicFields: unresolved.DynamicFields()}
		job.Recipe, err = rewrite.ResolveForSdist(unresolved, getenv)
	} else {
		job.Recipe, err = rewrite.ResolveForWheel(unresolved, input, getenv)
	}
	if err == nil && f.parentPath != "" {
		job.Parent, err = provenance.Load(f.parentPath)
	}
	return job, err
}
