package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
)

type applyFlags struct {
	job    jobFlags
	output publishFlags
	cache  cacheFlag
	asJSON bool
}

func newApplyCommand() *cobra.Command {
	var flags applyFlags
	command := &cobra.Command{
		Use:   "apply WHEEL|URL|DIR... --output-dir DIR",
		Short: "Write patched wheels and their provenance",
		Long: `Check each wheel, apply a recipe to it, and write NAME.whl and NAME.whl.provenance.json.
Their paths go to standard output. A wheel that fails leaves nothing behind, and does not stop the others.`,
		Example: `  rewheel apply demo-1.0-py3-none-any.whl --patch fix.patch --local-version p1 --output-dir dist
  rewheel apply jaxlib-*.whl --append-search-path /opt/cuda/lib64 --platform-tag linux --output-dir dist
  rewheel apply wheelhouse --recipe site.toml --dry-run`,
		RunE: flags.run,
	}
	setWheelArgs(command, 1, math.MaxInt)
	flags.output.register(command)
	flags.cache.register(command)
	command.Flags().BoolVar(&flags.asJSON, "json", false, "print each wheel's result and each patch's status as JSON")
	flags.job.register(command, recipe.WheelKeys)
	return command
}

func (f *applyFlags) run(command *cobra.Command, args []string) error {
	locations, isBatch, err := expandDirectories(args)
	if err != nil {
		return err
	}
	if isBatch && f.job.parentPath != "" {
		return usageErrorf("--upstream-provenance describes one wheel, but several are given")
	}
	for _, arg := range args {
		input, inputErr := os.Stat(arg)
		if output, err := os.Stat(f.output.outputDirectory); inputErr == nil && err == nil && os.SameFile(input, output) {
			return usageErrorf("%s is both an input and the --output-dir, so the next run would patch this run's outputs; choose another", arg)
		}
	}
	results, errs, err := f.applyAll(atomicfile.WithSharedRecovery(command.Context()), locations)
	if err != nil {
		return err
	}
	if f.asJSON {
		if err := printJSON(newApplyReport(command, locations, results, errs)); err != nil {
			return err
		}
		return joinBatchErrors(errs)
	}
	out, colorize := f.output.summaryOutput()
	if isBatch {
		printBatchSummary(out, colorize, results, errs)
	} else if errs[0] == nil {
		printSummary(out, colorize, results[0])
	}
	for _, result := range results {
		printWarnings(command, result.Diagnostics)
		for _, path := range result.Paths {
			fmt.Fprintln(stdout, path)
		}
	}
	return joinBatchErrors(errs)
}

// applyAll returns a result and an error for each location, or the error in loading the recipe.
func (f *applyFlags) applyAll(ctx context.Context, locations []string) ([]rewrite.Result, []error, error) {
	unresolved, err := f.job.recipe.load(recipe.Recipe{})
	if err != nil {
		return nil, nil, err
	}
	var names []wheelname.Name
	for _, location := range locations {
		if name, err := rewrite.ParseWheelLocation(location); err == nil { // the job reports the error
			names = append(names, name)
		}
	}
	if err := unresolved.CheckSectionsApply(names); err != nil {
		return nil, nil, err
	}
	var manifestByOutput sync.Map
	refuseNameCollision := func(result rewrite.Result) error {
		m := &result.Manifest
		stored, _ := manifestByOutput.LoadOrStore(m.OutputWheel.Filename, m)
		if other := stored.(*manifest.Manifest); other.UpstreamWheel != m.UpstreamWheel {
			return fmt.Errorf("two different wheels, %s and %s, would both become %s; give each its own name with a `when` section, or its own run",
				other.UpstreamWheel.Filename, m.UpstreamWheel.Filename, m.OutputWheel.Filename)
		}
		return nil
	}
	results, errs := runBatch("Checking", locations, func(location string, progress func(done, total int64)) (rewrite.Result, error) {
		job, err := f.job.newJob(unresolved, location, os.Getenv)
		if err != nil {
			return rewrite.Result{}, err
		}
		if len(locations) > 1 {
			job.Progress = progress
		}
		if err := fetchInput(ctx, &job); err != nil {
			return rewrite.Result{}, err
		}
		if err := job.LoadAdjacentParent(); err != nil {
			return rewrite.Result{}, err
		}
		job.Progress, job.CheckCache = progress, f.cache.findStore()
		return f.output.publish(ctx, job, refuseNameCollision)
	})
	return results, errs, nil
}
