package main

import (
	"errors"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/patch"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/rewrite"
)

// applyReport is the output of apply --json.
type applyReport struct {
	Wheels []wheelReport `json:"wheels"`
}

type wheelReport struct {
	Input    string            `json:"input"`
	Error    string            `json:"error,omitempty"`
	Output   *manifest.Archive `json:"output,omitempty"`
	Paths    []string          `json:"paths,omitempty"`
	Patches  []patchReport     `json:"patches,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

type patchReport struct {
	patch.Status
	Omitted []manifest.Omission `json:"omitted,omitempty"`
}

func newApplyReport(command *cobra.Command, locations []string, results []rewrite.Result, errs []error) (report applyReport) {
	for index, result := range results {
		entry := wheelReport{Input: redact.Text(locations[index]), Paths: result.Paths, Warnings: result.Diagnostics}
		if err := errs[index]; err != nil {
			entry.Error = formatError(command, err)
		} else {
			entry.Output = &result.Manifest.OutputWheel
		}
		if seriesErr, failed := errors.AsType[*patch.SeriesError](errs[index]); failed {
			for _, status := range seriesErr.Statuses {
				entry.Patches = append(entry.Patches, patchReport{Status: status})
			}
		} else {
			for _, input := range result.Manifest.Inputs {
				if input.Kind == manifest.InputPatch {
					entry.Patches = append(entry.Patches, patchReport{patch.Status{Name: input.Name, State: patch.Applies}, input.Omitted})
				}
			}
		}
		report.Wheels = append(report.Wheels, entry)
	}
	return report
}
