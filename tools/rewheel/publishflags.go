package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/rewrite"
)

// publishFlags are the output flags that apply and sdist share.
type publishFlags struct {
	outputDirectory              string
	force, attest, dryRun, quiet bool
}

func (f *publishFlags) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVarP(&f.outputDirectory, "output-dir", "o", "", "`DIR` to write to")
	set.BoolVar(&f.force, "force", false, "replace outputs that exist")
	set.BoolVar(&f.attest, "attest", false, "also write an in-toto statement and a CycloneDX SBOM")
	set.BoolVar(&f.dryRun, "dry-run", false, "make every check and print the summary, but write nothing")
	set.BoolVarP(&f.quiet, "quiet", "q", false, "print no summary")
	command.PreRunE = func(*cobra.Command, []string) error {
		if f.outputDirectory == "" && !f.dryRun {
			return usageErrorf("--output-dir is required, unless this is a --dry-run")
		}
		return nil
	}
}

// publish runs a job, and writes its outputs unless this is a dry run.
func (f *publishFlags) publish(ctx context.Context, job rewrite.Job, validate func(rewrite.Result) error) (rewrite.Result, error) {
	if !f.dryRun {
		return job.Publish(ctx, rewrite.PublishOptions{Directory: f.outputDirectory, Force: f.force, Documents: provenance.Documents(f.attest), Validate: validate})
	}
	result, err := job.Run(ctx, rewrite.Discard{})
	if err == nil && validate != nil {
		err = validate(result)
	}
	return result, err
}

// summaryOutput returns where summaries go: a dry run's is its result.
func (f *publishFlags) summaryOutput() (io.Writer, colorizer) {
	if f.dryRun {
		return stdout, newColorizer(os.Stdout)
	} else if f.quiet {
		return io.Discard, newColorizer(os.Stderr)
	}
	return os.Stderr, newColorizer(os.Stderr)
}
