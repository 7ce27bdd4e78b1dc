package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/inspect"
	"rules_rewheel/tools/internal/wheel"
)

func newDiffCommand() *cobra.Command {
	var asJSON, stat bool
	var location projectFlag
	command := &cobra.Command{
		Use:   "diff OLD NEW | PACKAGE",
		Short: "Show how two wheels differ",
		Long: `Show changes of metadata, members added, removed and changed, text diffs and ELF changes between
two wheels, each a file or a URL. Compression, member order and times are ignored. The exit code is
0 whether or not they differ.`,
		Example: `  rewheel diff demo-1.0-py3-none-any.whl dist/demo-1.0+p1-py3-none-any.whl
  rewheel diff torch-2.8*.whl torch-2.9*.whl --stat`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && !location.isPackage(args[0]) {
				return usageErrorf("expected two wheels, or a package of a project, but got the arguments %q", args)
			} else if len(args) == 1 {
				job, outputPath, err := location.resolveBuiltPackage(command.Context(), args[0], jobFlags{})
				if err != nil {
					return err
				}
				args = []string{job.Input, outputPath}
			}
			var report inspect.Comparison
			err := withLenientWheel(command.Context(), args[0], func(old *wheel.Wheel) error {
				return withLenientWheel(command.Context(), args[1], func(updated *wheel.Wheel) (err error) {
					report, err = inspect.Compare(old, updated, !stat)
					return err
				})
			})
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(report)
			}
			return printComparison(report)
		},
	}
	setWheelArgs(command, 1, 2)
	location.register(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&stat, "stat", false, "leave out text diffs")
	return command
}

func printComparison(r inspect.Comparison) error {
	out, colorize := bufio.NewWriter(stdout), newColorizer(os.Stdout)
	printFieldDiffs(out, colorize, "", r.Metadata)
	counts := map[string]int{}
	for _, member := range r.Members {
		counts[member.Status]++
		statusColor := map[string]color{inspect.Added: green, inspect.Removed: red, inspect.Changed: yellow}[member.Status]
		fmt.Fprintf(out, "%s %s%s\n", colorize(statusColor, fmt.Sprintf("%-7s", member.Status)), colorize(bold, member.Name), formatMemberNote(member))
		printFieldDiffs(out, colorize, "  ", member.ELF)
		printHunks(out, colorize, member.Hunks)
	}
	for _, problem := range r.Problems {
		fmt.Fprintln(out, colorize(red, "problem:"), escapeNewlines(problem))
	}
	fmt.Fprintf(out, "%d changed, %d added, %d removed, %d unchanged\n", counts[inspect.Changed], counts[inspect.Added], counts[inspect.Removed], r.Unchanged)
	return out.Flush()
}

// formatMemberNote describes the size and mode changes, which hunks do not show.
func formatMemberNote(m inspect.MemberDiff) string {
	var notes []string
	if m.Hunks == "" && !m.SameContents {
		var sizes []string
		for _, file := range []*inspect.FileState{m.Old, m.New} {
			if file != nil {
				sizes = append(sizes, limits.FormatSize(file.Size))
			}
		}
		notes = append(notes, strings.Join(sizes, " -> "))
	}
	switch wasExecutable, isExecutable := m.Old != nil && m.Old.Executable, m.New != nil && m.New.Executable; {
	case isExecutable && !wasExecutable:
		notes = append(notes, "now executable")
	case wasExecutable && !isExecutable && m.New != nil:
		notes = append(notes, "no longer executable")
	}
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, ", ") + ")"
}

func printFieldDiffs(out io.Writer, colorize colorizer, indent string, fields []inspect.FieldDiff) {
	for _, field := range fields {
		if len(field.Removed) == 1 && len(field.Added) == 1 {
			fmt.Fprintf(out, "%s%s: %s -> %s\n", indent, field.Name, colorize(red, escapeNewlines(field.Removed[0])), colorize(green, escapeNewlines(field.Added[0])))
			continue
		}
		for _, value := range field.Removed {
			fmt.Fprintf(out, "%s%s: %s\n", indent, field.Name, colorize(red, "- "+escapeNewlines(value)))
		}
		for _, value := range field.Added {
			fmt.Fprintf(out, "%s%s: %s\n", indent, field.Name, colorize(green, "+ "+escapeNewlines(value)))
		}
	}
}

func printHunks(out io.Writer, colorize colorizer, hunks string) {
	colors := map[byte]color{'@': cyan, '-': red, '+': green}
	for line := range strings.Lines(hunks) {
		lineColor, isColored := colors[line[0]]
		if line = strings.TrimSuffix(line, "\n"); isColored {
			fmt.Fprintln(out, colorize(lineColor, line))
		} else {
			fmt.Fprintln(out, escapeForTerminal(line))
		}
	}
}
