// Package fastcrc computes the IEEE CRC-32 on 256-bit vectors. Package hash/crc32 uses vectors of 128 or 512 bits,
// so it runs at half the possible speed on a processor that has VPCLMULQDQ but no AVX-512.
package fastcrc

import "hash/crc32"

const (
	// foldSize is the number of bytes that the kernel keeps in registers.
	foldSize = 128
	// minKernelSize is the length below which the final reduction costs more than the kernel saves.
	minKernelSize = 1 << 10
)

// Update is crc32.Update with crc32.IEEETable.
func Update(crc uint32, p []byte) uint32 {
	if hasKernel && len(p) >= minKernelSize {
		size := len(p) &^ (foldSize - 1)
		var remainder [foldSize]byte
		foldBlocks(&remainder, ^crc, &p[0], size)
		crc, p = crc32.Update(^uint32(0), crc32.IEEETable, remainder[:]), p[size:]
	}
	return crc32.Update(crc, crc32.IEEETable, p)
}
