package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/project"
)

func newBuildCommand() *cobra.Command {
	var (
		location     projectFlag
		cache        cacheFlag
		options      project.BuildOptions
		check, quiet bool
	)
	command := &cobra.Command{
		Use:   "build [PACKAGE...]",
		Short: "Patch the locked wheels of a project",
		Long: `Patch every wheel that the team's lock lists for the packages in rewheel.toml, for all platforms, and
record the results in rewheel.lock. Unchanged outputs are not rebuilt. The paths of new wheels go to
standard output. If any wheel fails, no file changes.`,
		Example: `  rewheel build
  rewheel build urllib3 --project services/api/rewheel.toml`,
		RunE: func(command *cobra.Command, args []string) error {
			if check && len(args) > 0 {
				return usageErrorf("--check covers the whole project, and takes no package")
			}
			p, err := location.open()
			if err != nil {
				return err
			} else if check {
				return p.CheckBuild(command.Context())
			}
			options.Packages, p.CheckCache = args, cache.findStore()
			var stopProgress func()
			options.Progress, stopProgress = newProgressBar("Building")
			result, err := p.Build(command.Context(), options)
			if stopProgress(); err != nil {
				return err
			}
			for _, path := range result.Paths {
				fmt.Fprintln(stdout, path)
			}
			printWarnings(command, result.Diagnostics)
			if !quiet {
				fmt.Fprintf(os.Stderr, "Wheels: %d built, %d unchanged\n", len(result.Paths), result.UnchangedCount)
				if result.NeedsLock {
					fmt.Fprintf(os.Stderr, "To update %s, run rewheel lock\n", escapeForTerminal(p.LockPath()))
				}
			}
			return nil
		},
	}
	location.register(command)
	cache.register(command)
	command.Flags().BoolVar(&check, "check", false, "fail if rewheel.lock is stale; download and write nothing")
	command.Flags().BoolVar(&options.Force, "force", false, "rebuild every wheel, and accept hashes that differ from rewheel.lock's")
	command.Flags().BoolVarP(&quiet, "quiet", "q", false, "print no summary")
	command.MarkFlagsMutuallyExclusive("check", "force")
	return command
}
