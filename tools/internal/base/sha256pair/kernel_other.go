//go:build !amd64 || purego

package sha256pair

const hasKernel = false

func hashBlocks(_, _ *[8]uint32, _, _ *byte, _ int) { panic("sha256pair: no kernel for this platform") }
