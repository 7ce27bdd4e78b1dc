package manifest

// ShrinkReport records the results of `cuda_archs` and `strip`.
type ShrinkReport struct {
	Shrunk []ShrunkMember `json:"shrunk,omitempty"`
	// NotShrunk lists what a member's layout did not allow to remove.
	NotShrunk []ELFSkip `json:"not_shrunk,omitempty"`
}

// ShrunkMember is a member from which bytes were removed.
type ShrunkMember struct {
	Member  string `json:"member"`
	OldSize int64  `json:"old_size"`
	NewSize int64  `json:"new_size"`
	// Strip is the value of `strip`, if it removed a section.
	Strip string `json:"strip,omitempty"`
	// KeptGPUCode and RemovedGPUCode hold byte counts by nvcc's name for the code, such as sm_90a or compute_80.
	KeptGPUCode    map[string]int64 `json:"kept_gpu_code,omitempty"`
	RemovedGPUCode map[string]int64 `json:"removed_gpu_code,omitempty"`
}
