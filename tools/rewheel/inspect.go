package main

import (
	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/inspect"
	"rules_rewheel/tools/internal/wheel"
)

func newInspectCommand() *cobra.Command {
	var asJSON, check, showELF, showAll bool
	command := &cobra.Command{
		Use:   "inspect WHEEL|URL",
		Short: "Show a wheel's identity, sizes, possible savings, system needs and problems",
		Long: `Show a wheel's identity and requirements, where its size is, what strip and cuda_archs would save,
what it needs from the system, and what the checks find. Findings and problems do not change the
exit code; verify fails on problems.`,
		Example: `  rewheel inspect demo-1.0-py3-none-any.whl
  rewheel inspect scipy-*.whl --elf
  rewheel inspect torch-*.whl --json | jq '.elf[].runpath'`,
		RunE: func(command *cobra.Command, args []string) error {
			var report inspect.Report
			err := withLenientWheel(command.Context(), args[0], func(w *wheel.Wheel) (err error) {
				report, err = inspect.Describe(command.Context(), w, check)
				return err
			})
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(report)
			}
			return printInspection(report, showELF, showAll)
		},
	}
	setWheelArgs(command, 1, 1)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&check, "check", false, "compare every member with RECORD, even in a large wheel")
	command.Flags().BoolVar(&showELF, "elf", false, "also show each ELF file's search paths, dependencies and sizes")
	command.Flags().BoolVar(&showAll, "all", false, "truncate no list or name, and imply --elf")
	return command
}
