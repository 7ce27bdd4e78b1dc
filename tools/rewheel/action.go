package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/sourcetree"
	"rules_rewheel/tools/internal/bazel"
)

// The rules and the binary are released together, so these commands are no public interface.
// They have no flags for recipe keys, so their messages name attributes.
func newActionCommand() *cobra.Command {
	command := &cobra.Command{Use: "action", Short: "Run a step of a Bazel rule", Hidden: true}
	command.AddCommand(newRewriteAction(), newSdistAction(), newProvenanceAction(),
		newFileAction("scan WHEEL", bazel.ScanWheel), newFileAction("check-project PROJECT", bazel.CheckProject))
	return command
}

// newFileAction returns an action with one input and one output.
func newFileAction(use string, run func(ctx context.Context, inputPath, outputPath string) error) *cobra.Command {
	var outputPath string
	command := &cobra.Command{
		Use:  use,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return run(command.Context(), args[0], outputPath) },
	}
	command.Flags().StringVar(&outputPath, "output", "", "file to write")
	return command
}

// newPipelineAction has what the actions for a wheel and for an sdist share.
func newPipelineAction(use string, flags *jobFlags, paths *bazel.RewritePaths) *cobra.Command {
	command := &cobra.Command{
		Use:  use,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			job, err := flags.loadLocalJob(args[0], nil)
			if err != nil {
				return err
			}
			result, err := bazel.Rewrite(command.Context(), job, *paths)
			printWarnings(command, result.Diagnostics)
			return err
		},
	}
	flags.register(command, nil)
	command.Flags().StringVar(&paths.Manifest, "output-manifest", "", "manifest to write")
	return command
}

func newRewriteAction() *cobra.Command {
	var paths bazel.RewritePaths
	command := newPipelineAction("rewrite WHEEL", &jobFlags{}, &paths)
	command.Flags().StringVar(&paths.Scan, "scan", "", "scan result to read")
	command.Flags().StringVar(&paths.Archive, "output-wheel", "", "wheel to write")
	command.Flags().StringVar(&paths.Metadata, "output-metadata", "", "METADATA to write")
	return command
}

func newSdistAction() *cobra.Command {
	var paths bazel.RewritePaths
	projectFiles := sourcetree.FileMap{}
	command := newPipelineAction("sdist SDIST", &jobFlags{project: projectFiles}, &paths)
	command.Flags().StringVar(&paths.Archive, "output", "", "sdist to write")
	registerNamedPaths(command, "project-file", "a file of the project", projectFiles)
	return command
}

// registerNamedPaths adds a repeatable flag whose NAME:PATH values go into paths.
func registerNamedPaths(command *cobra.Command, flag, usage string, paths map[string]string) {
	command.Flags().Func(flag, usage+", as NAME:PATH", func(value string) error {
		name, path, _ := strings.Cut(value, ":") // no label's name has a colon
		paths[name] = path
		return nil
	})
}

func newProvenanceAction() *cobra.Command {
	var (
		flags             jobFlags
		url, manifestPath string
		outputPaths       = map[string]string{}
	)
	command := &cobra.Command{
		Use:  "provenance",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			job, err := flags.loadLocalJob("", nil)
			if err != nil {
				return err
			}
			job.URL = url
			return bazel.WriteDocuments(job, manifestPath, outputPaths)
		},
	}
	flags.register(command, nil)
	command.Flags().StringVar(&url, "upstream-url", "", "where the input is published")
	command.Flags().StringVar(&manifestPath, "manifest", "", "manifest to read")
	registerNamedPaths(command, "output", "a document to write", outputPaths)
	return command
}
