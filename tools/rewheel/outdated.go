package main

import (
	"cmp"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/project"
)

// exitStatus is a result that a command reports through its exit code, with no error message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitOutdated    exitStatus = 3
	exitNeedsChange exitStatus = 4
)

func newOutdatedCommand() *cobra.Command {
	var (
		location projectFlag
		cache    cacheFlag
		asJSON   bool
	)
	command := &cobra.Command{
		Use:   "outdated [PACKAGE...]",
		Short: "Try a project's patches on the newest releases",
		Long: `Show each patched package's newest release, and each patch's status on it: applies, upstreamed or
conflicts. The exit code is 0 if nothing is newer, 3 if there are newer releases and every recipe
applies to them, 4 if a recipe needs a change, and 1 if a package could not be checked.`,
		Example: `  rewheel outdated
  rewheel outdated urllib3 --json`,
		RunE: func(command *cobra.Command, args []string) error {
			p, err := location.open()
			if err != nil {
				return err
			}
			p.CheckCache = cache.findStore()
			reports, err := p.CheckOutdated(command.Context(), args)
			if asJSON && reports != nil {
				err = cmp.Or(err, printJSON(map[string]any{"packages": reports}))
			} else if len(reports) > 0 {
				err = cmp.Or(err, printReports(reports))
			}
			switch {
			case err != nil:
				return err
			case slices.ContainsFunc(reports, project.Report.NeedsChange):
				return exitNeedsChange
			case slices.ContainsFunc(reports, func(r project.Report) bool { return r.IsOutdated }):
				return exitOutdated
			}
			return nil
		},
	}
	location.register(command)
	cache.register(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func printReports(reports []project.Report) error {
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PACKAGE\tLOCKED\tLATEST\tSTATUS\tPATCH")
	var details []string
	for _, report := range reports {
		statuses := report.Patches
		if report.RecipeError != "" {
			statuses = append(statuses, patch.Status{Name: "-", State: "fails", Detail: report.RecipeError})
		} else if len(statuses) == 0 {
			statuses = []patch.Status{{Name: "-", State: patch.Applies}}
		}
		for _, status := range statuses {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", report.Name, report.Locked, report.Latest, status.State, escapeNewlines(status.Name))
			if status.Detail != "" && status.State != patch.Upstreamed {
				details = append(details, fmt.Sprintf("\n%s %s: %s", report.Name, report.Latest, status.Detail))
			}
		}
	}
	err := table.Flush()
	for _, detail := range details {
		printHint("%s", detail)
	}
	return err
}
