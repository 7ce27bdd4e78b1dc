package recipe

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// The values of `strip`.
const (
	StripDebug = "debug"
	StripAll   = "all"
)

// Shrink removes unneeded parts of ELF members.
type Shrink struct {
	CUDAArchs []string `toml:"cuda_archs" flag:"cuda-arch" value:"ARCH" help:"GPUs to keep code for, such as 90, 9.0 or sm_90"`
	StripMode string   `toml:"strip" flag:"strip" value:"debug|all" help:"remove debug sections, or the symbol table too"`
}

// Shrinks reports whether any key is set.
func (s Shrink) Shrinks() bool { return len(s.CUDAArchs) > 0 || s.StripMode != "" }

// Check refuses invalid values.
func (s Shrink) Check() error {
	if !slices.Contains([]string{"", StripDebug, StripAll}, s.StripMode) {
		return fmt.Errorf("strip: invalid value %q; expected %q or %q", s.StripMode, StripDebug, StripAll)
	}
	_, err := s.ParseGPUs()
	return err
}

// A suffix selects instructions when compiling; sm_90a and sm_90 are the same GPU.
var cudaArchPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:sm_?)?([2-9]|1[0-9])\.?([0-9])[af]?$`) })

// ParseGPUs returns the compute capabilities in `cuda_archs`, times ten, sorted and without duplicates.
func (s Shrink) ParseGPUs() ([]int, error) {
	var gpus []int
	for _, arch := range s.CUDAArchs {
		match := cudaArchPattern().FindStringSubmatch(arch)
		if match == nil {
			return nil, fmt.Errorf("cuda_archs: invalid value %q; expected one compute capability for each entry, such as 90, 9.0 or sm_90, as `nvidia-smi --query-gpu=compute_cap --format=csv` prints it", arch)
		}
		gpu, _ := strconv.Atoi(match[1] + match[2]) // the pattern matches only digits
		gpus = append(gpus, gpu)
	}
	slices.Sort(gpus)
	return slices.Compact(gpus), nil
}
