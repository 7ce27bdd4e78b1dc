// Package shrink plans the removal of GPU code, debug sections and symbol tables from one ELF file.
package shrink

import (
	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/recipe"
)

// Plan is the edit of one file.
type Plan struct {
	// Overlay is nil if there is nothing to remove.
	Overlay    *rope.Overlay
	NewSize    int64
	IsStripped bool
	// KeptGPUCode and RemovedGPUCode hold byte counts by nvcc's name for the code, such as sm_90a or compute_80.
	KeptGPUCode, RemovedGPUCode map[string]int64
	// SupportedGPUs holds the requested GPUs for which the file has any code.
	SupportedGPUs map[int]bool
	// SkipReasons describes the GPU code that is left whole, or replaced with zeros.
	SkipReasons []string

	file *elffile.File // with Overlay applied
}

// ComputePlan plans the edits that keys request. It has no side effects.
func ComputePlan(file *elffile.File, keys recipe.Shrink) (*Plan, error) {
	gpus, err := keys.ParseGPUs()
	if err != nil {
		return nil, err
	}
	p := &Plan{file: file, NewSize: file.Size(), KeptGPUCode: map[string]int64{}, RemovedGPUCode: map[string]int64{}, SupportedGPUs: map[int]bool{}}
	// Stripping comes first, since pruning may append a segment, which could then move only by whole pages.
	if keys.StripMode != "" {
		overlay, err := file.Strip(keys.StripMode == recipe.StripAll)
		if err != nil {
			return nil, err
		}
		p.IsStripped = overlay != nil
		if err := p.addOverlay(overlay); err != nil {
			return nil, err
		}
	}
	if len(gpus) > 0 {
		if err := p.pruneGPUCode(gpus); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Plan) addOverlay(overlay *rope.Overlay) error {
	file, err := p.file.Reopen(overlay, p.file.Values)
	if err == nil {
		p.file, p.NewSize, p.Overlay = file, file.Size(), rope.Compose(p.Overlay, overlay)
	}
	return err
}
