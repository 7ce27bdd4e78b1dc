package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/workspace"
)

func newEditCommand() *cobra.Command {
	var (
		flags   workspaceFlags
		options workspace.EditOptions
	)
	command := &cobra.Command{
		Use:   "edit WHEEL|URL|PACKAGE",
		Short: "Unpack a wheel with a recipe's patches, to edit its files",
		Long: `Unpack a wheel with the recipe's file edits applied. Change the files, then run commit with the
same arguments to write the patch. A hunk that no longer matches is merged three ways, with
conflict markers or a .rej file where it must, and edit stops at that patch. A directory with
uncommitted edits is never replaced.`,
		Example: `  rewheel edit demo-1.0-py3-none-any.whl --patch fix.patch
  rewheel edit vllm-*.whl --recipe vllm.toml --up-to first.patch`,
		RunE: func(command *cobra.Command, args []string) error {
			ws, err := flags.loadWorkspace(command.Context(), args[0])
			if err != nil {
				return err
			}
			result, err := ws.Edit(command.Context(), options)
			if err != nil {
				return err
			}
			printEditResult(ws.Dir, result)
			if flags.target != "" && result.HasBuildFiles {
				printHint("The wheel has BUILD files; list the directory in .bazelignore, so that //... excludes them.")
			}
			next := flags.formatCommandLine(command, "commit", "all", "up-to")
			if len(result.AppliedPatches) == 0 {
				if flags.target != "" {
					next += " --"
				}
				next += " --new fix.patch"
			}
			switch {
			case hasResolution(result, patch.Unresolved):
				printHint("Apply the rejected hunks manually and delete each .rej file, then run:\n  %s", next)
			case hasResolution(result, patch.Marked):
				printHint("Resolve the conflicts between the <<<<<<< and >>>>>>> markers, then run:\n  %s", next)
			case hasResolution(result, patch.Merged):
				printHint("Review the merged hunks, then run:\n  %s", next)
			case result.IsUpstreamed:
				printHint("Upstream has all of %s; remove it from the recipe.", result.AppliedPatches[len(result.AppliedPatches)-1])
			case len(result.Rejects) > 0:
				printHint("To remove the hunks that upstream already contains, run:\n  %s", next)
			default:
				printHint("Edit the files, then run:\n  %s", next)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&options.All, "all", false, "also unpack bytecode and binary members over 1 MiB")
	command.Flags().StringVar(&options.UpTo, "up-to", "", "apply no patch after `PATCH`, so that commit refreshes that one")
	flags.register(command)
	return command
}

func hasResolution(result workspace.EditResult, resolution patch.Resolution) bool {
	return slices.ContainsFunc(result.Rejects, func(r patch.Reject) bool { return r.Resolution == resolution })
}

func printEditResult(dir string, result workspace.EditResult) {
	colorize := newColorizer(os.Stdout)
	fmt.Fprintf(stdout, "Unpacked %d files into %s\n", result.FileCount, colorize(bold, dir))
	if result.OmittedSize > 0 {
		printRow(colorize, cyan, "left out", limits.FormatSize(result.OmittedSize)+" of large binaries and bytecode; --all unpacks them too")
	}
	for i, name := range result.AppliedPatches {
		switch info, err := os.Stat(name); {
		case err != nil || info.Size() == 0:
			printRow(colorize, cyan, "to write", name)
		case i == len(result.AppliedPatches)-1 && result.IsUpstreamed:
			printRow(colorize, cyan, "upstream", name)
		case i == len(result.AppliedPatches)-1 && len(result.Rejects) > 0:
			printRow(colorize, yellow, "in part", name)
		default:
			printRow(colorize, green, "applied", name)
		}
	}
	for _, reject := range result.Rejects {
		switch detail := reject.Member + ": " + reject.Reason; reject.Resolution {
		case patch.AlreadyApplied:
			printRow(colorize, cyan, "upstream", detail)
		case patch.Merged:
			printRow(colorize, yellow, "merged", detail)
		case patch.Marked:
			printRow(colorize, red, "conflict", detail)
		case patch.Unresolved:
			printRow(colorize, red, "rejected", detail)
		}
	}
	for _, name := range result.RejectFiles {
		printRow(colorize, red, "see", filepath.Join(dir, name))
	}
	for _, name := range result.LaterPatches {
		printRow(colorize, cyan, "not yet", name)
	}
	for _, stale := range result.StaleExpectations {
		printRow(colorize, yellow, "stale", stale)
	}
}
