//go:build !purego

package deflate

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"rules_rewheel/tools/internal/base/sha256pair"
)

var useAssemblyLoop = cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasAVX2

// runAssemblyLoop is runSymbolLoop with the same results and the same limits on its accesses. It also advances d.hash.
func runAssemblyLoop(d *decoder, out unsafe.Pointer, position uintptr) (end unsafe.Pointer, endPosition uintptr, stop stopReason)

// runTokenLoop runs roundCount rounds in each of t's lanes, or fewer if a lane's block ends or is invalid.
func runTokenLoop(t *tokenizer, roundCount int)

// copyTokens writes the content of a block's tokens to out, until they end or it reaches limit. It returns where both stopped.
func copyTokens(out unsafe.Pointer, limit uintptr, tokens []uint16) (end unsafe.Pointer, tokenCount int)

var roundConstants, byteSwapMask = sha256pair.RoundConstants, sha256pair.ByteSwapMask //nolint:unused // read by the assembly

// shortMatch describes a match whose distance is below 16.
type shortMatch struct { //nolint:unused // read by the assembly
	shuffle [16]byte // repeats the first distance bytes of a vector
	stride  uint64   // the largest multiple of the distance that is at most 16
	_       uint64   // makes the size a power of two
}

var shortMatches = func() (matches [16]shortMatch) { //nolint:unused // read by the assembly
	for distance := 1; distance < len(matches); distance++ {
		matches[distance].stride = uint64(16 - 16%distance)
		for i := range 16 {
			matches[distance].shuffle[i] = byte(i % distance)
		}
	}
	return matches
}()
