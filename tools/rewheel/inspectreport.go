package main

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/inspect"
)

const (
	// inspectionValueWidth is what remains of 100 columns after the indent and the label.
	inspectionValueWidth = 87
	maxPrintedProblems   = 10
)

// inspectionPrinter writes an inspect.Report as labeled rows.
type inspectionPrinter struct {
	inspect.Report
	out      *bufio.Writer
	colorize colorizer
	// showAll disables truncation, and isTruncated records whether any occurred.
	showAll, isTruncated bool
}

func printInspection(report inspect.Report, showELF, showAll bool) error {
	p := &inspectionPrinter{Report: report, out: bufio.NewWriter(stdout), colorize: newColorizer(os.Stdout), showAll: showAll}
	p.printIdentity()
	p.printSizes()
	p.printSavings()
	p.printSystemNeeds()
	if showELF || showAll {
		for _, file := range p.ELF {
			p.printELF(file)
		}
	}
	p.printFindings()
	p.printProblems()
	return p.out.Flush()
}

func (p *inspectionPrinter) printIdentity() {
	fmt.Fprintln(p.out, p.colorize(bold, p.Name+" "+p.Version))
	p.printRows(cyan, "build", p.Build)
	p.printList("tags", p.Tags, ", ")
	if !slices.Equal(slices.Sorted(slices.Values(p.Tags)), slices.Sorted(slices.Values(p.WheelTags))) {
		p.printRows(yellow, "", p.truncateLine("but WHEEL says "+cmp.Or(strings.Join(p.WheelTags, ", "), "nothing")))
	}
	p.printRows(cyan, "python", p.RequiresPython)
	p.printLines(cyan, "requires", p.Requires, 3)
	p.printList("extras", p.Extras, ", ")
}

func (p *inspectionPrinter) printSizes() {
	p.printHeading("Size")
	p.printRows(cyan, "members", fmt.Sprintf("%d, with %s (%s compressed)", p.Members, limits.FormatSize(p.Size), limits.FormatSize(p.CompressedSize)))
	var directories, largest []string
	for _, directory := range p.Directories {
		name := cmp.Or(directory.Name, "./")
		if !directory.Recursive {
			name += " (without subdirectories)"
		}
		directories = append(directories, p.formatShare(directory.Size, name))
	}
	p.printLines(cyan, "directory", directories, 4)
	for _, member := range p.Largest {
		largest = append(largest, p.truncateLine(p.formatShare(member.Size, member.Name)))
	}
	if !p.showAll {
		largest = largest[:min(3, len(largest))]
	}
	p.printRows(cyan, "largest", largest...)
	if len(p.ELF) == 0 {
		return
	}
	var gpuSize int64
	for _, size := range p.GPUCode {
		gpuSize += size
	}
	p.printRows(cyan, "ELF files", fmt.Sprintf("%d, with %s", len(p.ELF), limits.FormatSize(p.ELFSize))+
		formatSectionSizes(p.DebugSize, p.SymbolsSize, gpuSize))
	p.printList("GPU code", formatGPUCode(p.GPUCode), ", ")
}

func (p *inspectionPrinter) printSavings() {
	var strip, gpus []string
	if p.Savings.StripDebug > 0 {
		strip = append(strip, "debug: "+p.formatSaving(p.Savings.StripDebug))
	}
	if p.Savings.StripAll > 0 {
		strip = append(strip, "all: "+p.formatSaving(p.Savings.StripAll))
	}
	for _, saving := range p.Savings.CUDAArchs {
		if saving.Size > 0 {
			gpus = append(gpus, fmt.Sprintf("only %d: %s", saving.Arch, p.formatSaving(saving.Size)))
		}
	}
	if len(strip)+len(gpus) > 0 {
		p.printHeading("Possible savings, uncompressed")
		p.printList("strip", strip, ", ")
		p.printList("cuda_archs", gpus, ", ")
	}
}

func (p *inspectionPrinter) printSystemNeeds() {
	if p.GlibcFloor == "" && len(p.SystemLibraries)+len(p.Interpreters)+len(p.ExecutableStacks) == 0 {
		return
	}
	p.printHeading("Needs from the system or other wheels")
	if p.GlibcFloor != "" {
		p.printRows(cyan, "glibc", p.truncateLine(p.GlibcFloor+" or later, for "+p.GlibcFloorMember))
	}
	p.printList("libraries", p.groupLibraries(p.SystemLibraries), " ")
	p.printList("loader", p.Interpreters, " ")
	p.printLines(yellow, "execstack", p.ExecutableStacks, 3)
}

// groupLibraries replaces many names with one prefix, such as libabsl_, by a pattern, so that they displace no others.
func (p *inspectionPrinter) groupLibraries(names []string) (grouped []string) {
	const minGroupSize = 6
	if p.showAll {
		return names
	}
	counts := map[string]int{}
	for _, name := range names {
		if prefix, _, hasPrefix := strings.Cut(name, "_"); hasPrefix {
			counts[prefix]++
		}
	}
	for _, name := range names {
		if prefix, _, hasPrefix := strings.Cut(name, "_"); hasPrefix && counts[prefix] >= minGroupSize {
			name, p.isTruncated = fmt.Sprintf("%s_* (%d)", prefix, counts[prefix]), true
		}
		grouped = append(grouped, name)
	}
	return slices.Compact(grouped)
}

func (p *inspectionPrinter) printELF(file inspect.ELFReport) {
	fmt.Fprintf(p.out, "%s (%s)\n", p.colorize(bold, escapeNewlines(file.Member)), cmp.Or(file.NotDynamic, file.Machine))
	p.printRows(cyan, "SONAME", file.Soname)
	p.printRows(cyan, "RUNPATH", file.Runpath)
	p.printRows(cyan, "RPATH", file.Rpath)
	p.printRows(cyan, "NEEDED", strings.Join(file.Needed, " "))
	p.printRows(cyan, "loader", file.Interpreter)
	if file.ExecutableStack {
		p.printRows(yellow, "stack", "executable")
	}
	p.printRows(cyan, "size", limits.FormatSize(file.Size)+formatSectionSizes(file.DebugSize, file.SymbolsSize, 0))
	p.printRows(cyan, "GPU code", wrapItems(formatGPUCode(file.GPUCode), ", ")...)
	if file.NotShrinkable != "" {
		p.printRows(yellow, "", "cannot be shrunk: "+file.NotShrinkable)
	}
}

// printFindings prints only the first finding of each check, unless showAll is set.
func (p *inspectionPrinter) printFindings() {
	previousCheck := ""
	for _, finding := range p.Findings {
		if finding.Check != previousCheck {
			p.printHeading("Check " + finding.Check)
		} else if !p.showAll {
			p.isTruncated = true
			continue
		}
		previousCheck = finding.Check
		p.printRows(yellow, "finding", wrapItems(strings.Split(escapeNewlines(finding.Message), " "), " ")...)
	}
	if p.ChecksError != "" {
		fmt.Fprintln(p.out, p.colorize(yellow, "The checks did not finish:"), escapeNewlines(p.ChecksError))
	} else if len(p.Findings) == 0 {
		fmt.Fprintln(p.out, p.colorize(green, "The checks found nothing."))
	}
}

func (p *inspectionPrinter) printProblems() {
	for _, problem := range p.truncateList(p.Problems, maxPrintedProblems) {
		fmt.Fprintln(p.out, p.colorize(red, "problem:"), escapeNewlines(problem))
	}
	if p.isTruncated {
		fmt.Fprintln(p.out, "Some rows are truncated or omitted; --all shows them.")
	}
	switch {
	case !p.Checked:
		fmt.Fprintln(p.out, "Not every member was read; --check compares them all with RECORD.")
	case len(p.Problems)+len(p.Findings) == 0 && p.ChecksError == "":
		fmt.Fprintln(p.out, p.colorize(green, "No problems."))
	}
}

func (p *inspectionPrinter) printHeading(text string) { fmt.Fprintln(p.out, p.colorize(bold, text)) }

// printRows prints each value that is not empty on its own line, and label before the first.
func (p *inspectionPrinter) printRows(labelColor color, label string, values ...string) {
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(p.out, "  %s %s\n", p.colorize(labelColor, fmt.Sprintf("%-10s", label)), escapeNewlines(value))
			label = ""
		}
	}
}

// printLines prints about maxCount values, one to a line.
func (p *inspectionPrinter) printLines(labelColor color, label string, values []string, maxCount int) {
	for _, value := range p.truncateList(values, maxCount) {
		p.printRows(labelColor, label, p.truncateLine(value))
		label = ""
	}
}

// printList prints as many items to a line as fit.
func (p *inspectionPrinter) printList(label string, items []string, separator string) {
	const maxItemCount = 30
	for _, line := range wrapItems(p.truncateList(items, maxItemCount), separator) {
		p.printRows(cyan, label, p.truncateLine(line))
		label = ""
	}
}

func (p *inspectionPrinter) truncateList(values []string, maxCount int) []string {
	// A count in place of one value would save nothing.
	if p.showAll || len(values) <= maxCount+1 {
		return values
	}
	p.isTruncated = true
	return textutil.Truncate(values, maxCount)
}

// truncateLine omits the middle of a long line, since both ends of a path identify it.
func (p *inspectionPrinter) truncateLine(line string) string {
	const ellipsis, prefixLength = "...", inspectionValueWidth / 2
	runes := []rune(escapeNewlines(line))
	if p.showAll || len(runes) <= inspectionValueWidth {
		return line
	}
	p.isTruncated = true
	return string(runes[:prefixLength]) + ellipsis + string(runes[len(runes)-(inspectionValueWidth-prefixLength-len(ellipsis)):])
}

func (p *inspectionPrinter) formatShare(size int64, name string) string {
	return fmt.Sprintf("%9s %4s  %s", limits.FormatSize(size), formatPercentage(size, p.Size), name)
}

func (p *inspectionPrinter) formatSaving(size int64) string {
	return fmt.Sprintf("%s (%s)", limits.FormatSize(size), formatPercentage(size, p.Size))
}

func formatPercentage(size, totalSize int64) string {
	percentage := 100 * float64(size) / float64(max(totalSize, 1))
	if percentage > 0 && percentage < 1 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", percentage)
}

// formatSectionSizes lists the sizes that are not zero as a suffix of a total.
func formatSectionSizes(debugSize, symbolsSize, gpuSize int64) string {
	var parts []string
	for i, size := range []int64{gpuSize, debugSize, symbolsSize} {
		if size > 0 {
			parts = append(parts, []string{"GPU code ", "debug ", "symbols "}[i]+limits.FormatSize(size))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// formatGPUCode lists the largest code first.
func formatGPUCode(sizes map[string]int64) []string {
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = name + ": " + limits.FormatSize(sizes[name])
	}
	return names
}

// wrapItems joins items into lines of at most inspectionValueWidth columns. It never splits an item.
func wrapItems(items []string, separator string) (lines []string) {
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+separator+item) <= inspectionValueWidth {
			lines[last] += separator + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}
