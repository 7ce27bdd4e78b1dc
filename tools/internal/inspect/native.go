package inspect

import (
	"io"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/native"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/native/shrink"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// ELFReport extends ELF with what requires reading the whole member.
type ELFReport struct {
	ELF
	Interpreter     string `json:"interpreter,omitempty"`
	ExecutableStack bool   `json:"executable_stack,omitempty"`
	Size            int64  `json:"size"`
	DebugSize       int64  `json:"debug_size,omitempty"`
	SymbolsSize     int64  `json:"symbols_size,omitempty"`
	// GPUCode holds byte counts by nvcc's name for the code, such as sm_90a or compute_80.
	GPUCode map[string]int64 `json:"gpu_code,omitempty"`
	// NotShrinkable is the reason why a dynamic file does not count toward Savings.
	NotShrinkable string `json:"not_shrinkable,omitempty"`

	object *loader.Object // nil unless the file is dynamic
	sizes  shrink.Sizes
}

// NativeSummary aggregates a wheel's ELF files.
type NativeSummary struct {
	ELFSize     int64            `json:"elf_size"`
	DebugSize   int64            `json:"debug_size"`
	SymbolsSize int64            `json:"symbols_size"`
	GPUCode     map[string]int64 `json:"gpu_code"`
	Savings     Savings          `json:"savings"`
	// SystemLibraries holds the DT_NEEDED names that no member provides.
	SystemLibraries  []string `json:"system_libraries"`
	Interpreters     []string `json:"interpreters"`
	ExecutableStacks []string `json:"executable_stacks"`
}

// Savings holds the uncompressed bytes that each edit would remove, ignoring headers and padding.
type Savings struct {
	StripDebug int64       `json:"strip_debug"`
	StripAll   int64       `json:"strip_all"`
	CUDAArchs  []GPUSaving `json:"cuda_archs"`
}

// GPUSaving is what `cuda_archs` removes if Arch, such as 90, is its only entry.
type GPUSaving struct {
	Arch int   `json:"arch"`
	Size int64 `json:"size"`
}

func describeELF(member *wheel.Member, contents io.ReaderAt) (*ELFReport, error) {
	file, openErr := elffile.Open(contents, member.Size())
	if openErr != nil {
		file = &elffile.File{}
	}
	values, err := newELF(member.Name(), file.Identity, file.Values, openErr)
	if err != nil {
		return nil, err
	}
	r := &ELFReport{ELF: *values, Interpreter: file.Interpreter, ExecutableStack: file.ExecutableStack, Size: member.Size()}
	if r.NotDynamic != "" {
		return r, nil
	}
	r.object = &loader.Object{Path: member.Name(), Target: file.Target, Values: file.Values}
	// The loader ignores section headers, so an error in them does not make the wheel invalid.
	if err := r.measureSections(file); err != nil {
		r.NotShrinkable = err.Error()
	}
	return r, nil
}

func (r *ELFReport) measureSections(file *elffile.File) error {
	hasTrailer, err := file.HasTrailer()
	if err != nil {
		return err
	}
	if r.sizes, err = shrink.Measure(file); err != nil {
		return err
	}
	r.DebugSize, r.SymbolsSize, r.GPUCode = r.sizes.Debug, r.sizes.Symbols, r.sizes.GPUCode
	if hasTrailer {
		r.NotShrinkable = "data follows its last section"
	}
	return nil
}

func summarizeELF(files []ELFReport) NativeSummary {
	s := NativeSummary{GPUCode: map[string]int64{}, Interpreters: []string{}, ExecutableStacks: []string{}}
	for _, file := range files {
		s.ELFSize += file.Size
		s.DebugSize += file.DebugSize
		s.SymbolsSize += file.SymbolsSize
		for name, size := range file.GPUCode {
			s.GPUCode[name] += size
		}
		if file.Interpreter != "" {
			s.Interpreters = append(s.Interpreters, file.Interpreter)
		}
		if file.ExecutableStack {
			s.ExecutableStacks = append(s.ExecutableStacks, file.Member)
		}
	}
	slices.Sort(s.Interpreters)
	s.Interpreters = slices.Compact(s.Interpreters)
	s.SystemLibraries = append([]string{}, native.ListSystemLibraries(listObjects(files))...)
	s.Savings = computeSavings(files, listGPUs(s.GPUCode))
	return s
}

// listObjects returns the loader's view of the dynamic files.
func listObjects(files []ELFReport) (objects []*loader.Object) {
	for _, file := range files {
		if file.object != nil {
			objects = append(objects, file.object)
		}
	}
	return objects
}

func computeSavings(files []ELFReport, gpus []int) Savings {
	savings := Savings{CUDAArchs: make([]GPUSaving, len(gpus))}
	for i, gpu := range gpus {
		savings.CUDAArchs[i].Arch = gpu
	}
	for _, file := range files {
		if file.NotShrinkable != "" {
			continue
		}
		savings.StripDebug += file.DebugSize
		savings.StripAll += file.DebugSize + file.SymbolsSize
		for i, gpu := range gpus {
			savings.CUDAArchs[i].Size += file.sizes.CountRemovableGPUBytes(gpu)
		}
	}
	return savings
}

// listGPUs returns the sorted architectures of the cubins and PTX in gpuCode that `cuda_archs` accepts.
func listGPUs(gpuCode map[string]int64) (gpus []int) {
	for name := range gpuCode {
		parsed, _ := recipe.Shrink{CUDAArchs: []string{strings.TrimPrefix(name, "compute_")}}.ParseGPUs()
		gpus = append(gpus, parsed...)
	}
	slices.Sort(gpus)
	return slices.Compact(gpus)
}
