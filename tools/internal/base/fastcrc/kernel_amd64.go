//go:build !purego

package fastcrc

import "golang.org/x/sys/cpu"

var hasKernel = cpu.X86.HasAVX2 && cpu.X86.HasVPCLMULQDQ && !cpu.X86.HasAVX512VPCLMULQDQ

// foldBlocks computes a remainder whose CRC, from a zero register, equals that of size bytes at p, from register.
// size is a multiple of foldSize, and at least twice that.
//
//go:noescape
func foldBlocks(remainder *[foldSize]byte, register uint32, p *byte, size int)
