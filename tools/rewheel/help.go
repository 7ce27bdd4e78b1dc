package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rules_rewheel/tools/internal/base/textutil"
)

func setUpHelp(root *cobra.Command) {
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		unknown, ok := errors.AsType[*pflag.NotExistError](err)
		if !ok {
			return err
		}
		var known []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
		return fmt.Errorf("%w%s", err, textutil.DidYouMean("--"+unknown.GetSpecifiedName(), known))
	})
}

// printUsage prints cobra's usage text, with the recipe flags grouped under headings.
func printUsage(command *cobra.Command) error {
	var text strings.Builder
	if command.Runnable() {
		fmt.Fprintf(&text, "Usage:\n  %s\n", command.UseLine())
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s VERB\n\nVerbs:\n", command.CommandPath())
		for _, subcommand := range command.Commands() {
			if subcommand.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-11s %s\n", subcommand.Name(), subcommand.Short)
			}
		}
	}
	if command.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", command.Example)
	}

	headings, groups := []string{"Flags"}, map[string]*pflag.FlagSet{"Flags": {}}
	command.Flags().SortFlags = false
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		heading := cmp.Or(strings.Join(flag.Annotations[groupAnnotation], ""), headings[0])
		if groups[heading] == nil {
			headings = append(headings, heading)
			groups[heading] = &pflag.FlagSet{}
		}
		// Hiding IsBoolFlag keeps pflag from printing [=true|false] after each switch.
		plainFlag := *flag
		plainFlag.Value = struct{ pflag.Value }{flag.Value}
		groups[heading].AddFlag(&plainFlag)
	})
	for _, heading := range headings {
		if group := groups[heading]; group.HasFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", heading, group.FlagUsages())
		}
	}
	_, err := fmt.Fprint(command.OutOrStderr(), text.String())
	return err
}

// setWheelArgs makes command accept minCount to maxCount wheel arguments, with shell completion.
func setWheelArgs(command *cobra.Command, minCount, maxCount int) {
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) < minCount || len(args) > maxCount {
			return fmt.Errorf("expected %s, but got the arguments %q", command.UseLine(), args)
		}
		return nil
	}
	command.ValidArgsFunction = cobra.FixedCompletions([]string{"whl"}, cobra.ShellCompDirectiveFilterFileExt)
}

func requireFlags(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag))
	}
}
