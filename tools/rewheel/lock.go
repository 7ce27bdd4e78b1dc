package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/project"
)

func newLockCommand() *cobra.Command {
	var (
		location projectFlag
		options  project.LockOptions
	)
	command := &cobra.Command{
		Use:   "lock",
		Short: "Make a project's lock file install the patched wheels",
		Long: `Replace the entries of patched packages in the team's requirements.txt, uv.lock or pylock.toml with the
wheels of the last build, and restore upstream for packages that have left rewheel.toml. Other entries
do not change. For a uv.lock, this also sets find-links in pyproject.toml.`,
		Example: `  rewheel lock
  rewheel lock --check
  rewheel lock --output requirements.patched.txt`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := location.open()
			if err != nil {
				return err
			}
			result, err := p.Lock(command.Context(), options)
			if err != nil {
				return err
			}
			if len(result.Paths) == 0 {
				printHint("%s is up to date", cmp.Or(options.Output, p.LockPath()))
			}
			for _, path := range result.Paths {
				printHint("Wrote %s", path)
			}
			colorize := newColorizer(os.Stdout)
			for _, entry := range result.Patched {
				printRow(colorize, green, "patched", entry)
			}
			for _, entry := range result.Restored {
				printRow(colorize, cyan, "upstream", entry)
			}
			printWarnings(command, result.Diagnostics)
			return nil
		},
	}
	location.register(command)
	command.Flags().BoolVar(&options.Check, "check", false, "fail if the lock would install an unpatched or stale wheel; download and write nothing")
	command.Flags().Var(singleValue{&options.Output}, "output", "write the lock to `FILE`, and leave the team's as it is")
	return command
}
