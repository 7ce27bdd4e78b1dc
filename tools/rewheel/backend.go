package main

import (
	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/backend"
	"rules_rewheel/tools/internal/rewrite"
)

// The Python module and the binary are released together, so this command is not a public interface.
func newBackendCommand() *cobra.Command {
	var settings, innerPath, preparedDir, outputDir string
	command := &cobra.Command{
		Use:    "backend plan|prepare|finish wheel|editable|sdist",
		Short:  "Run a step of the PEP 517 backend, and print its result as JSON",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			build, err := backend.New(backend.Target(args[1]), settings)
			if err != nil {
				return err
			}
			var result any
			switch args[0] {
			case "plan":
				result, err = build.Plan(preparedDir)
			case "prepare":
				result, err = build.PrepareMetadata(command.Context(), innerPath, outputDir)
			case "finish":
				var built rewrite.Result
				built, err = build.Finalize(command.Context(), innerPath, preparedDir, outputDir)
				printWarnings(command, built.Diagnostics)
				result = built.Manifest.OutputWheel.Filename
			default:
				err = usageErrorf("unknown step %q", args[0])
			}
			if err != nil {
				return err
			}
			return printJSON(result)
		},
	}
	flagSet := command.Flags()
	flagSet.StringVar(&settings, "config-settings", "null", "the frontend's config settings, as JSON")
	flagSet.StringVar(&innerPath, "inner", "", "path of the inner backend's output")
	flagSet.StringVar(&preparedDir, "prepared", "", "directory of previously prepared metadata")
	flagSet.StringVar(&outputDir, "output-dir", "", "directory to write to")
	return command
}
