package shrink

import (
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/fatbin"
)

// Sizes holds the byte counts of a file's removable parts. ComputePlan gives the exact size after an edit.
type Sizes struct {
	// Debug is what `strip = "debug"` removes, and Symbols what "all" removes in addition.
	Debug, Symbols int64
	// GPUCode holds byte counts by nvcc's name for the code, such as sm_90a or compute_80.
	GPUCode map[string]int64

	code gpuCode
}

// Measure reads the section headers and the fat binary headers of file. The result does not retain file.
func Measure(file *elffile.File) (Sizes, error) {
	debug, err := file.MeasureStrippable(false)
	if err != nil {
		return Sizes{}, err
	}
	all, err := file.MeasureStrippable(true)
	if err != nil {
		return Sizes{}, err
	}
	sizes := Sizes{Debug: debug, Symbols: all - debug, GPUCode: map[string]int64{}}
	sizes.code, err = readGPUCode(file)
	for _, container := range sizes.code.containers {
		for _, entry := range container.Entries {
			sizes.GPUCode[entry.String()] += entry.Size
		}
	}
	return sizes, err
}

// CountRemovableGPUBytes returns the size of the entries that `cuda_archs` removes for gpus, such as 90.
func (s Sizes) CountRemovableGPUBytes(gpus ...int) (size int64) {
	for _, container := range s.code.containers {
		size += fatbin.SumSizes(container.ListRemovableEntries(gpus))
	}
	return size
}
