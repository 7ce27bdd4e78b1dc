package main

import (
	"fmt"
	"io"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/rewrite"
)

// summaryRows is how many rows of one kind a summary shows. The provenance has them all.
const summaryRows = 8

func printSummary(out io.Writer, colorize colorizer, result rewrite.Result) {
	m := result.Manifest
	section := func(c color, label string, rows []string) {
		if len(rows) > summaryRows {
			rows = textutil.Truncate(rows, summaryRows-1)
		}
		for _, row := range rows {
			fmt.Fprintf(out, "  %s %s\n", colorize(c, fmt.Sprintf("%-10s", label)), escapeForTerminal(row))
		}
	}

	var added, removed, changed, repaired, omitted, skipped, unresolved []string
	for _, change := range m.ChangedMembers {
		switch {
		case change.Original == "":
			added = append(added, change.Output)
		case change.Output == "":
			removed = append(removed, change.Original)
		case strings.HasSuffix(change.Output, ".dist-info/RECORD"):
		case *change.SHA256 != *change.OriginalSHA256 || change.Executable != nil:
			changed = append(changed, change.Output)
		}
	}
	for _, input := range m.Inputs {
		for _, omission := range input.Omitted {
			omitted = append(omitted, fmt.Sprintf("%s of %s: %s", omission.Path, input.Name, omission.Reason))
		}
	}
	for _, repair := range m.RecordRepairs {
		repaired = append(repaired, repair.Member+": "+repair.Problem)
	}
	if m.ELF != nil {
		for _, skip := range m.ELF.Skipped {
			skipped = append(skipped, skip.Member+": "+skip.Reason)
		}
		for _, skip := range m.ELF.NotShrunk {
			skipped = append(skipped, skip.Member+" is not fully shrunk: "+skip.Reason)
		}
		for _, need := range m.ELF.Unresolved {
			unresolved = append(unresolved, need.Library+", needed by "+need.Member)
		}
	}

	fmt.Fprintf(out, "%s -> %s\n", escapeForTerminal(m.UpstreamWheel.Filename), colorize(bold, m.OutputWheel.Filename))
	section(yellow, "changed", changed)
	section(green, "added", added)
	section(red, "removed", removed)
	section(yellow, "repaired", repaired)
	section(cyan, "omitted", omitted)
	section(cyan, "skipped", skipped)
	section(red, "unresolved", unresolved)
	sizes := formatSizeChange(m.UpstreamWheel.Size, m.OutputWheel.Size)
	if result.InstalledSize > 0 {
		sizes += "; installed " + formatSizeChange(result.UpstreamInstalledSize, result.InstalledSize)
	}
	section(cyan, "size", []string{sizes})
	section(cyan, "sha256", []string{m.OutputWheel.SHA256.String()})
}

func formatSizeChange(before, after int64) string {
	return limits.FormatSize(before) + " -> " + limits.FormatSize(after)
}

// printBatchSummary prints one row for each wheel, and the totals.
func printBatchSummary(out io.Writer, colorize colorizer, results []rewrite.Result, errs []error) {
	var patchedCount int
	var bytesBefore, bytesAfter int64
	for index, result := range results {
		if m := result.Manifest; errs[index] == nil {
			fmt.Fprintf(out, "%s -> %s\n", escapeForTerminal(m.UpstreamWheel.Filename), colorize(bold, m.OutputWheel.Filename))
			patchedCount, bytesBefore, bytesAfter = patchedCount+1, bytesBefore+m.UpstreamWheel.Size, bytesAfter+m.OutputWheel.Size
		}
	}
	fmt.Fprintf(out, "%d of %d wheels patched, %s\n", patchedCount, len(results), formatSizeChange(bytesBefore, bytesAfter))
}
