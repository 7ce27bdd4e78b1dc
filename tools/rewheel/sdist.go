package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/recipe"
)

func newSdistCommand() *cobra.Command {
	var (
		flags  jobFlags
		output publishFlags
	)
	command := &cobra.Command{
		Use:   "sdist SDIST|URL --output-dir DIR",
		Short: "Write a patched, reproducible source distribution",
		Long: `Add a project's files to an sdist, apply a recipe to it, and write NAME-VERSION.tar.gz and its provenance.
The sdist's path goes to standard output. Member names leave out the sdist's top directory.`,
		Example: `  rewheel sdist demo-1.0.tar.gz --patch fix.patch --local-version p1 --output-dir dist
  rewheel sdist build/demo-1.0.tar.gz --include 'models/*/MODEL.toml' --output-dir dist \
      --manifest 'glob = "models/*/manifests/*.json", root = "..", fields = ["testcases[].prompt_file"]'`,
		RunE: func(command *cobra.Command, args []string) error {
			job, err := flags.forSdist().loadJob(command.Context(), args[0])
			if err == nil {
				err = job.LoadAdjacentParent()
			}
			if err != nil {
				return err
			}
			result, err := output.publish(command.Context(), job, nil)
			if err != nil {
				return err
			}
			out, colorize := output.summaryOutput()
			printSummary(out, colorize, result)
			printWarnings(command, result.Diagnostics)
			if len(result.Paths) > 0 {
				fmt.Fprintln(stdout, result.Paths[0])
			}
			return nil
		},
	}
	setWheelArgs(command, 1, 1)
	command.ValidArgsFunction = cobra.FixedCompletions([]string{"gz"}, cobra.ShellCompDirectiveFilterFileExt)
	output.register(command)
	flags.registerProjectDirectory(command)
	flags.register(command, recipe.SdistKeys)
	return command
}
