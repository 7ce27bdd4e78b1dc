package main

import (
	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/bazel"
)

// Only the Bazel rules call this command, so it is not a public interface.
func newLibraryCommand() *cobra.Command {
	var job bazel.LibraryJob
	command := &cobra.Command{
		Use:    "library WHEEL",
		Short:  "Install a wheel for Bazel's Python rules",
		Hidden: true,
		RunE: func(command *cobra.Command, args []string) error {
			job.Wheel = args[0]
			return job.Run(command.Context())
		},
	}
	setWheelArgs(command, 1, 1)
	flagSet := command.Flags()
	flagSet.StringVar(&job.Dir, "output-dir", "", "directory to install into")
	flagSet.StringVar(&job.Metadata, "output-metadata", "", "METADATA to write")
	flagSet.StringVar(&job.EntryPoints, "output-entry-points", "", "entry_points.txt to write")
	flagSet.StringVar(&job.Python, "python", "", "interpreter that compiles bytecode")
	flagSet.StringVar(&job.Requirements.Upstream, "upstream", "", "wheel or METADATA whose requirements need no check")
	flagSet.StringToStringVar(&job.Requirements.Provided, "provided", nil, "NAME=VERSION of a dependency")
	flagSet.StringArrayVar(&job.Requirements.Ignored, "ignore-require", nil, "distribution that needs no check")
	flagSet.StringToStringVar(&job.Requirements.Environment, "marker", nil, "VARIABLE=VALUE of the target")
	flagSet.StringVar(&job.Venv.Target, "venv-target", "", "target that declares links, in venv mode")
	flagSet.StringArrayVar(&job.Venv.Declared, "declared-link", nil, "path that a user links into the environment")
	flagSet.StringArrayVar(&job.Venv.Inherited, "inherited-link", nil, "path that upstream links into the environment")
	flagSet.StringArrayVar(&job.Dependencies.Directories, "neighbor-directory", nil, "ROOT=DIRECTORY with other wheels' libraries")
	flagSet.StringArrayVar(&job.Dependencies.Wheels, "neighbor-wheel", nil, "ROOT=WHEEL that is installed there")
	requireFlags(command, "output-dir")
	command.MarkFlagsRequiredTogether("output-metadata", "output-entry-points")
	return command
}
