package recipe

import (
	"slices"
	"testing"
)

func TestParseGPUs(t *testing.T) {
	gpus, err := Shrink{CUDAArchs: []string{"sm_90", "9.0", "90a", "12.0", "sm_100f", "75", "sm86"}}.ParseGPUs()
	if expected := []int{75, 86, 90, 100, 120}; err != nil || !slices.Equal(gpus, expected) {
		t.Errorf("got %v, %v; expected %v", gpus, err, expected)
	}
	for _, arch := range []string{"", "9", "10", "12", "900", "9.00", "9.0+PTX", "80;90", "compute_90", "h100"} {
		if (Shrink{CUDAArchs: []string{arch}}).Check() == nil {
			t.Errorf("%q was accepted", arch)
		}
	}
}
