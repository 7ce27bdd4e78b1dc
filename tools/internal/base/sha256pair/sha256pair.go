// Package sha256pair advances two SHA-256 hashes in about the time of one.
//
// The round instruction of x86's SHA extensions is latency-bound, so a second, independent stream fits into the
// first one's idle cycles. crypto/sha256 keeps the state, and handles partial blocks, padding and other processors.
package sha256pair

import (
	"crypto/sha256"
	"hash"
)

// minPairedSize is the length below which converting the states costs more than interleaving saves.
const minPairedSize = 1 << 10

// maxKernelSize bounds one call of the kernel, which the scheduler cannot preempt.
const maxKernelSize = 256 << 10

// IsAccelerated reports whether Write is faster than two separate writes on this processor.
func IsAccelerated() bool { return hasKernel }

// Write writes p to a and q to b, which are two different results of sha256.New. The lengths may differ.
func Write(a, b hash.Hash, p, q []byte) {
	if hasKernel && min(len(p), len(q)) >= minPairedSize {
		var first, second State
		p, q = first.completeBlock(a, p), second.completeBlock(b, q)
		total := min(len(p), len(q)) &^ (sha256.BlockSize - 1)
		for offset := 0; offset < total; offset += maxKernelSize {
			hashBlocks(&first.Words, &second.Words, &p[offset], &q[offset], min(total-offset, maxKernelSize))
		}
		first.Store(a, total)
		second.Store(b, total)
		p, q = p[total:], q[total:]
	}
	a.Write(p)
	b.Write(q)
}

// completeBlock writes the start of data to h, up to a block boundary. It loads h and returns the rest of data.
func (s *State) completeBlock(h hash.Hash, data []byte) []byte {
	missing := -s.Load(h) & (sha256.BlockSize - 1)
	h.Write(data[:missing])
	s.Load(h)
	return data[missing:]
}
