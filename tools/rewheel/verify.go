package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/dsse"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/verify"
)

type verifyFlags struct {
	request    verify.Request
	job        jobFlags
	project    projectFlag
	provenance string
}

func newVerifyCommand() *cobra.Command {
	var flags verifyFlags
	command := &cobra.Command{
		Use:   "verify WHEEL|SDIST|DIR|PACKAGE...",
		Short: "Prove what is in a wheel",
		Long: `Check a wheel's structure, identity and RECORD. Flags add checks: against its provenance and
upstream, of its signature, and, given a recipe or its flags, that a rebuild has the same bytes.
With several wheels or a directory, every wheel is checked and every failure is reported.
An sdist has no RECORD; the other checks apply to it too.`,
		Example: `  rewheel verify demo-1.0-py3-none-any.whl
  rewheel verify dist/demo-1.0+p1-py3-none-any.whl --upstream demo-1.0-py3-none-any.whl --key public.pem
  rewheel verify dist/demo-1.0+p1-py3-none-any.whl --upstream demo-1.0-py3-none-any.whl --recipe demo.toml
  rewheel verify dist --upstream upstream --key public.pem`,
		RunE: func(command *cobra.Command, args []string) error { return flags.verifyWheels(command.Context(), args) },
	}
	setWheelArgs(command, 1, math.MaxInt)
	flagSet, r := command.Flags(), &flags.request
	flagSet.Var(singleValue{&flags.provenance}, "provenance", "provenance `FILE` to check (default with --upstream: the one beside the wheel)")
	flagSet.Var(singleValue{&r.Upstream}, "upstream", "`WHEEL` or URL that the wheel must differ from in just the listed members, or a directory that has it")
	flagSet.Var(singleValue{&r.Key}, "key", "PEM `FILE` with the public key that must have signed it")
	flagSet.Var(singleValue{&r.Signature}, "signature", "DSSE envelope `FILE` (default: the one beside the wheel)")
	flagSet.StringArrayVar(&r.Expect.SHA256, "has-sha256", nil, "assert that the wheel's SHA-256 is `HEX`")
	flagSet.StringArrayVar(&r.Expect.Version, "has-version", nil, "assert the wheel's `VERSION`")
	flagSet.StringArrayVar(&r.Expect.Requires, "has-require", nil, "assert that it requires `SPEC`, however it is spelled")
	flagSet.StringArrayVar(&r.Expect.Lacks, "lacks-require", nil, "assert that there is no requirement on `NAME`; with a marker, none that can apply with it")
	flagSet.StringArrayVar(&r.Expect.Runpaths, "has-runpath", nil, "assert that the ELF members in `GLOB=PATHS` have that RUNPATH")
	flagSet.StringArrayVar(&r.Expect.Rpaths, "has-rpath", nil, "assert that the ELF members in `GLOB=PATHS` have that RPATH")
	flags.project.register(command)
	flags.job.registerProjectDirectory(command)
	flags.job.register(command, slices.Concat(recipe.WheelKeys, recipe.SdistKeys))
	return command
}

// verifyWheels prints each check of a single wheel, or one line for each wheel of a batch.
func (f *verifyFlags) verifyWheels(ctx context.Context, args []string) error {
	args, packageJobs, err := f.project.expandPackages(ctx, args, f.job)
	if err != nil {
		return err
	}
	wheels, isBatch, err := expandDirectories(args)
	switch {
	case err != nil:
		return err
	case f.request.Upstream == "" && f.job.recipe.isGiven():
		return usageErrorf("a recipe or its flags request a rebuild, which needs --upstream; to assert a property, use a flag such as --has-sha256 or --has-version")
	case f.request.Signature != "" && f.request.Key == "":
		return usageErrorf("--signature needs --key")
	case len(wheels) > 1 && (f.provenance != "" || f.request.Signature != ""):
		return usageErrorf("--provenance and --signature describe one wheel, but %d are given; omit them to read the files beside each wheel", len(wheels))
	}
	results, errs := runBatch("Checking", wheels, func(wheel string, progress func(done, total int64)) ([]string, error) {
		request, err := f.buildRequest(ctx, wheel, progress)
		if job, isPackage := packageJobs[wheel]; isPackage && err == nil {
			err = addRebuild(&request, job)
		}
		if err != nil {
			return nil, err
		}
		return verify.Run(ctx, request)
	})
	printPassed := func(message string) {
		fmt.Fprintln(stdout, newColorizer(os.Stdout)(green, "ok"), escapeForTerminal(message))
	}
	if !isBatch {
		for _, message := range results[0] {
			printPassed(message)
		}
		return errs[0]
	}
	for index, wheel := range wheels {
		if err := errs[index]; err == nil {
			printPassed(wheel)
		} else if !strings.HasPrefix(err.Error(), filepath.Base(wheel)+":") {
			errs[index] = fmt.Errorf("%s: %w", wheel, err)
		}
	}
	if err := joinBatchErrors(errs); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "verified wheels: %d\n", len(wheels))
	return nil
}

// requestsRebuild is false if the only recipe flags are those that pin the upstream wheel.
func (f *verifyFlags) requestsRebuild() bool {
	var r recipe.Recipe
	for _, setting := range f.job.recipe.settings {
		setting.Apply(&r)
	}
	return f.job.recipe.tomlPath != "" || len(f.job.recipe.jsonPaths) > 0 || recipe.KeySet{"sha256", "upstream_hashes"}.Check(r, "") != nil
}

// buildRequest applies the flags' defaults, and loads the files that they name.
func (f *verifyFlags) buildRequest(ctx context.Context, wheel string, progress func(done, total int64)) (r verify.Request, err error) {
	r = f.request
	r.Wheel, r.Signature, r.Progress = wheel, cmp.Or(r.Signature, wheel+dsse.Suffix), progress
	info, err := os.Stat(r.Upstream)
	isDirectory, rebuild := err == nil && info.IsDir(), f.requestsRebuild()
	provenancePath := f.provenance
	if defaultPath := wheel + provenance.Suffix; provenancePath == "" && r.Upstream != "" {
		// With a rebuild, the provenance file is optional, unless it must name the upstream file.
		if _, err := os.Stat(defaultPath); err == nil || !rebuild || isDirectory {
			provenancePath = defaultPath
		}
	}
	if provenancePath != "" {
		if r.Provenance, err = provenance.Load(provenancePath); err != nil {
			return r, err
		}
	}
	if r.Upstream == "" {
		return r, nil
	} else if isDirectory {
		r.Upstream = filepath.Join(r.Upstream, filepath.Base(r.Provenance.UpstreamWheel.Filename))
	}

	jobFlags := &f.job
	if verify.IsSdist(wheel) {
		jobFlags = f.job.forSdist()
	}
	job, err := jobFlags.loadLocalJob(r.Upstream, os.Getenv)
	if err != nil {
		return r, err
	}
	if r.Provenance != nil {
		if len(job.Recipe.UpstreamHashes) == 0 {
			job.Recipe.SHA256 = cmp.Or(job.Recipe.SHA256, &r.Provenance.UpstreamWheel.SHA256)
		}
		job.Parent = cmp.Or(job.Parent, r.Provenance.Parent)
	}
	job.Progress = progress
	if err := fetchInput(ctx, &job); err != nil {
		return r, err
	}
	if r.Upstream, job.Progress = job.Input, nil; rebuild {
		r.Rebuild = &job
	}
	r.UpstreamSHA256, err = rewrite.FindPin(job.Recipe.Input, filepath.Base(job.Input))
	return r, err
}
