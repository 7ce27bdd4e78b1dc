package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/backend"
	"rules_rewheel/tools/internal/python/pyproject"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
)

func newEditableCommand() *cobra.Command {
	var (
		flags     recipeFlags
		project   = backend.EditableProject{Dir: "."}
		outputDir string
		force     bool
	)
	command := &cobra.Command{
		Use:   "editable [PROJECT] --output-dir DIR",
		Short: "Write a wheel that imports a project from its source directories",
		Long: `Make an editable wheel from pyproject.toml alone, without running a build. Its path goes to
standard output. It holds the project's absolute path, so it is of use only on this machine.
The recipe is the file's [tool.rewheel] table, unless --recipe names another.`,
		Example: `  pip install "$(rewheel editable --source-root python --output-dir dist)"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				project.Dir = args[0]
			}
			if project.File, err = pyproject.Load(project.Dir); err != nil {
				return err
			}
			r, err := flags.load(project.File.Tool.Rewheel.Recipe)
			if err != nil {
				return err
			}
			if project.Recipe, err = recipe.EditableKeys.Filter(r).Resolve(os.Getenv); err != nil {
				return err
			}
			project.SourceRoots = append(project.File.Tool.Rewheel.SourceRoots, project.SourceRoots...)
			result, err := project.NewJob().Publish(command.Context(), rewrite.PublishOptions{Directory: outputDir, Force: force})
			if err == nil {
				printWarnings(command, result.Diagnostics)
				fmt.Fprintln(stdout, result.Paths[0])
			}
			return err
		},
	}
	flagSet := command.Flags()
	flagSet.StringVarP(&outputDir, "output-dir", "o", "", "`DIR` to write to")
	flagSet.StringArrayVar(&project.SourceRoots, "source-root", nil, "`DIR` of the project to put on Python's path (default: src if it exists, or the project's root)")
	flagSet.BoolVar(&force, "force", false, "replace an output that exists")
	flags.register(flagSet, recipe.EditableKeys)
	requireFlags(command, "output-dir")
	return command
}
