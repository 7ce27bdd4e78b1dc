package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/workspace"
)

// workspaceFlags are the flags that edit and commit share.
type workspaceFlags struct {
	job         jobFlags
	project     projectFlag
	dir, target string
}

func (f *workspaceFlags) register(command *cobra.Command) {
	setWheelArgs(command, 1, 1)
	command.Flags().StringVar(&f.dir, "dir", "", "`DIR` for the wheel's files (default: PROJECT.edit)")
	command.Flags().StringVar(&f.target, "target", "", "the Bazel target that this runs for")
	cobra.CheckErr(command.Flags().MarkHidden("target"))
	f.project.register(command)
	f.job.register(command, recipe.WheelKeys)
}

func (f *workspaceFlags) loadWorkspace(ctx context.Context, wheel string) (ws workspace.Workspace, err error) {
	if f.project.isPackage(wheel) {
		ws.Job, _, err = f.project.resolvePackage(ctx, wheel, f.job)
	} else {
		ws.Job, err = f.job.loadJob(ctx, wheel)
	}
	if err != nil {
		return ws, err
	}
	for i, entry := range ws.Job.Recipe.Patches {
		ws.Job.Recipe.Patches[i].File = recipe.Path(shortenPath(string(entry.File)))
	}
	if ws.Dir = shortenPath(f.dir); f.dir == "" {
		ws.Dir, err = workspace.DefaultDir(ws.Job.Input)
	}
	return ws, err
}

// shortenPath makes a path under the working directory relative, since Bazel passes absolute paths.
func shortenPath(path string) string {
	if workingDirectory, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(workingDirectory, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}

// formatCommandLine returns the current command line with another subcommand and without excludedFlags.
func (f *workspaceFlags) formatCommandLine(command *cobra.Command, subcommand string, excludedFlags ...string) string {
	if f.target != "" {
		return "bazel run " + f.target + "." + subcommand
	}
	words := []string{"rewheel", subcommand}
	args := os.Args[1+slices.Index(os.Args, command.Name()):]
	for i := 0; i < len(args); i++ {
		flag, _, hasValue := strings.Cut(args[i], "=")
		switch name, isFlag := strings.CutPrefix(flag, "--"); {
		case isFlag && slices.Contains(excludedFlags, name):
			if !hasValue && command.Flag(name).NoOptDefVal == "" {
				i++
			}
		case args[i] == command.Flags().Arg(0):
			words = append(words, download.RedactLocation(args[i]))
		default:
			words = append(words, args[i])
		}
	}
	return shellquote.Join(words...)
}
