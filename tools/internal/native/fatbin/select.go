package fatbin

import (
	"cmp"
	"maps"
	"slices"
)

// firstFamilyArch is the first architecture with families, some of which span major versions.
const firstFamilyArch = 100

// tegraArchs are the integrated GPUs, whose cubins may not be compatible with those of other minor versions.
var tegraArchs = []int{32, 53, 62, 72, 87, 88, 101, 110}

func (c Code) hasKnownKind() bool { return c.Kind == PTX || c.Kind == Cubin }

// RunsOn reports whether the driver can load the code on a GPU with compute capability gpu.
func (c Code) RunsOn(gpu int) bool {
	switch {
	case !c.hasKnownKind():
		return false
	case c.IsArchSpecific:
		return c.Arch == gpu
	case c.Kind == Cubin || c.IsFamilySpecific:
		return c.Arch/10 == gpu/10 && c.Arch <= gpu
	default:
		return c.Arch <= gpu
	}
}

// HasCodeFor reports whether any entry runs on gpu.
func (c Container) HasCodeFor(gpu int) bool {
	return slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.RunsOn(gpu) })
}

// ListRemovableEntries returns the entries that the driver would choose for none of gpus. No container becomes empty.
func (c Container) ListRemovableEntries(gpus []int) []Entry {
	present := map[Code]bool{}
	for _, e := range c.Entries {
		present[e.Code] = true
	}
	candidates := map[Code]bool{}
	for _, gpu := range gpus {
		maps.Copy(candidates, findCandidates(present, gpu))
	}
	removable := slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return !e.hasKnownKind() || candidates[e.Code] })
	if len(removable) > 0 && len(removable) == len(c.Entries) {
		smallest := slices.MinFunc(removable, func(a, b Entry) int { return cmp.Compare(a.Size, b.Size) })
		return slices.DeleteFunc(removable, func(e Entry) bool { return e == smallest })
	}
	return removable
}

// findCandidates returns the code that the driver could choose for gpu. It prefers a cubin to PTX, and then the nearest
// architecture. Code that runs on gpu is omitted only in favor of a cubin that is itself a candidate.
func findCandidates(present map[Code]bool, gpu int) map[Code]bool {
	bestCubinArch, hasSameMajorCubin := 0, false
	for code := range present {
		if code.Kind == Cubin && code.Arch/10 == gpu/10 {
			hasSameMajorCubin = true
			if code.RunsOn(gpu) && (code.Arch == gpu || !slices.Contains(tegraArchs, code.Arch) && !slices.Contains(tegraArchs, gpu)) {
				bestCubinArch = max(bestCubinArch, code.Arch)
			}
		}
	}
	isSuperseded := func(code Code) bool {
		if code.IsArchSpecific || code.IsFamilySpecific { // it may hold kernels that plain code cannot express
			return code.Kind == PTX && code.Arch == bestCubinArch && present[Code{Cubin, code.Arch, code.IsArchSpecific, code.IsFamilySpecific}]
		}
		return code.Arch < bestCubinArch || code.Arch == bestCubinArch && code.Kind == PTX
	}
	candidates := map[Code]bool{}
	for code := range present {
		// Without a cubin of its own major version, a recent GPU may load another major's: sm_101 was renamed to sm_110.
		mayCrossMajors := !hasSameMajorCubin && min(gpu, code.Arch) >= firstFamilyArch
		if code.RunsOn(gpu) && !isSuperseded(code) || mayCrossMajors {
			candidates[code] = true
		}
	}
	return candidates
}
