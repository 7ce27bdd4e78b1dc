package native

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/shrink"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
)

// shrinkResult is a member's shrink.Plan without its overlay.
type shrinkResult struct {
	manifest.ShrunkMember
	supportedGPUs map[int]bool
	skipReasons   []string
}

// findShrinkKeys returns each key's value from the last rule that sets it for member.
func (e *editor) findShrinkKeys(member string) (keys recipe.Shrink, cudaRule, stripRule *rule) {
	for _, r := range e.rules {
		if len(r.CUDAArchs) > 0 && r.selects(member) {
			keys.CUDAArchs, cudaRule = r.CUDAArchs, r
		}
		if r.StripMode != "" && r.selects(member) {
			keys.StripMode, stripRule = r.StripMode, r
		}
	}
	return keys, cudaRule, stripRule
}

// shrinkMember returns overlay, the member's other edits of original, followed by `cuda_archs` and `strip`.
func (m *memberState) shrinkMember(original *elffile.File, overlay *rope.Overlay, keys recipe.Shrink) (*rope.Overlay, error) {
	file, err := original.Reopen(overlay, m.after.Values)
	if err != nil {
		return nil, err
	}
	plan, err := shrink.ComputePlan(file, keys)
	if err != nil {
		return nil, err
	}
	result := &shrinkResult{Member: m.name, KeptGPUCode: plan.KeptGPUCode, supportedGPUs: plan.SupportedGPUs, skipReasons: plan.SkipReasons}
	if m.shrunk = result; plan.Overlay == nil {
		return overlay, nil
	}
	if hasTrailer, err := original.HasTrailer(); err != nil || hasTrailer {
		result.skipReasons = append(result.skipReasons, "data follows its last section, and may be located by its offset")
		return overlay, err
	}
	result.OldSize, result.NewSize, result.RemovedGPUCode = original.Size(), plan.NewSize, plan.RemovedGPUCode
	if plan.IsStripped {
		result.Strip = keys.StripMode
	}
	return rope.Compose(overlay, plan.Overlay), nil
}

// buildShrinkReport fails if a rule's edit changed no member, or if a requested GPU has no code.
func (e *editor) buildShrinkReport(members []*memberState) (manifest.ShrinkReport, error) {
	var report manifest.ShrinkReport
	cudaResults, stripResults := map[*rule][]shrinkResult{}, map[*rule][]shrinkResult{}
	for _, m := range members {
		if m.shrunk == nil {
			continue
		}
		result := *m.shrunk
		_, cudaRule, stripRule := e.findShrinkKeys(m.name)
		cudaResults[cudaRule], stripResults[stripRule] = append(cudaResults[cudaRule], result), append(stripResults[stripRule], result)
		if result.NewSize > 0 {
			report.Shrunk = append(report.Shrunk, result.ShrunkMember)
		}
		for _, reason := range result.skipReasons {
			report.NotShrunk = append(report.NotShrunk, manifest.ELFSkip{Member: m.name, Reason: reason})
		}
	}
	for _, r := range e.rules {
		if err := checkPruned(r.Shrink, cudaResults[r]); err != nil {
			return report, fmt.Errorf("%scuda_archs: %w%s", r.errorPrefix, err, describeFirstSkip(cudaResults[r]))
		}
		if err := checkStripped(r.StripMode, stripResults[r]); err != nil {
			return report, fmt.Errorf("%sstrip: %w%s", r.errorPrefix, err, describeFirstSkip(stripResults[r]))
		}
	}
	return report, nil
}

func checkPruned(keys recipe.Shrink, results []shrinkResult) error {
	gpus, err := keys.ParseGPUs()
	if err != nil || len(gpus) == 0 {
		return err
	}
	codeSizes := map[string]int64{}
	for _, result := range results {
		maps.Copy(codeSizes, result.KeptGPUCode)
		maps.Copy(codeSizes, result.RemovedGPUCode)
	}
	if len(codeSizes) == 0 {
		return errors.New("no selected member has CUDA code that can be pruned; remove `cuda_archs`")
	}
	codeNames := strings.Join(slices.Sorted(maps.Keys(codeSizes)), ", ")
	for _, gpu := range gpus {
		if !slices.ContainsFunc(results, func(r shrinkResult) bool { return r.supportedGPUs[gpu] }) {
			return fmt.Errorf("no selected member has code that runs on sm_%d, only %s; remove that GPU, or use a wheel that was built for it", gpu, codeNames)
		}
	}
	if !slices.ContainsFunc(results, func(r shrinkResult) bool { return len(r.RemovedGPUCode) > 0 }) {
		return fmt.Errorf("nothing can be removed from the selected members, which have %s; remove `cuda_archs`, or list fewer GPUs", codeNames)
	}
	return nil
}

func checkStripped(mode string, results []shrinkResult) error {
	switch {
	case mode == "" || slices.ContainsFunc(results, func(r shrinkResult) bool { return r.Strip != "" }):
		return nil
	case mode == recipe.StripDebug:
		return fmt.Errorf("no selected member has debug sections that can be removed; remove `strip`, or set it to %q to remove symbol tables", recipe.StripAll)
	default:
		return errors.New("no selected member has debug sections or a symbol table that can be removed; remove `strip`")
	}
}

func describeFirstSkip(results []shrinkResult) string {
	for _, result := range results {
		if len(result.skipReasons) > 0 {
			return fmt.Sprintf(" (member %s was left whole: %s)", result.Member, result.skipReasons[0])
		}
	}
	return ""
}
