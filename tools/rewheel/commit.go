package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/workspace"
)

func newCommitCommand() *cobra.Command {
	var (
		flags       workspaceFlags
		destination workspace.Destination
	)
	command := &cobra.Command{
		Use:   "commit WHEEL|URL|PACKAGE",
		Short: "Write the changes in edit's directory as a patch",
		Long: `Write the changes in the edit directory as a patch, after verifying that it applies. By default
this refreshes the last patch that edit applied, keeping its message, its paths and its
omitted parts. A file that still has conflict markers is refused.`,
		Example: `  rewheel commit demo-1.0-py3-none-any.whl --patch fix.patch
  rewheel commit vllm-*.whl --recipe vllm.toml --new second.patch`,
		RunE: func(command *cobra.Command, args []string) error {
			ws, err := flags.loadWorkspace(command.Context(), args[0])
			if err != nil {
				return err
			}
			if flags.target != "" {
				destination.SourceTree = os.Getenv("BUILD_WORKSPACE_DIRECTORY")
			}
			result, err := ws.Commit(command.Context(), destination)
			if err != nil {
				return err
			}
			printCommitResult(result)
			if ws.Job.Recipe.ExpectOutput != nil {
				printHint("The recipe has expect_output; the next build prints the new hash for it.")
			}
			switch {
			case !result.InRecipe && result.Replaces != "":
				printHint("Next, list it in the recipe's patches instead of %s.", result.Replaces)
			case !result.InRecipe && len(result.LaterPatches) > 0:
				printHint("Next, add it to the recipe's patches, before %s.", result.LaterPatches[0])
			case !result.InRecipe:
				printHint("Next, add it to the end of the recipe's patches.")
			case !result.LaterPatchesApply:
				printHint("The patches after it do not apply yet. Next, run:\n  %s", flags.formatCommandLine(command, "edit", "new", "output"))
			case flags.project.isPackage(args[0]):
				printHint("Next, run rewheel build and rewheel lock.")
			case flags.target != "":
				printHint("Next, run:\n  bazel build %s", flags.target)
			default:
				printHint("Next, run:\n  %s --output-dir dist", flags.formatCommandLine(command, "apply", "new", "output", "dir"))
			}
			return nil
		},
	}
	command.Flags().StringVar(&destination.New, "new", "", "write a new patch `FILE` that goes on top of the recipe's")
	command.Flags().StringVar(&destination.Output, "output", "", "write the refreshed patch to `FILE`, and leave the recipe's as it is")
	command.MarkFlagsMutuallyExclusive("new", "output")
	flags.register(command)
	return command
}

func printCommitResult(result workspace.CommitResult) {
	colorize := newColorizer(os.Stdout)
	fmt.Fprintf(stdout, "Wrote %s\n", colorize(bold, result.Path))
	for _, change := range result.Changes {
		switch {
		case change.Old == nil:
			printRow(colorize, green, "added", change.Name)
		case change.New == nil:
			printRow(colorize, red, "removed", change.Name)
		default:
			printRow(colorize, yellow, "changed", change.Name)
		}
	}
	for _, omission := range result.Retained {
		printRow(colorize, cyan, "kept", omission.Path+" ("+omission.Reason+")")
	}
	if result.CommitCount > 1 {
		printHint("Its %d commits are now one diff, under all their messages.", result.CommitCount)
	}
	if len(result.DroppedRejects) > 0 {
		printHint("The rejected hunks for %s were dropped from the patch, with no edit to replace them.", strings.Join(result.DroppedRejects, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(result.ExpectAfter)) {
		printHint("Set expect_after for %s to %s.", name, result.ExpectAfter[name])
	}
}
