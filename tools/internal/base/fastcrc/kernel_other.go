//go:build !amd64 || purego

package fastcrc

const hasKernel = false

func foldBlocks(*[foldSize]byte, uint32, *byte, int) { panic("fastcrc: no kernel for this platform") }
