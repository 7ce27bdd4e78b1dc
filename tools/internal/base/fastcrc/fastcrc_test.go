package fastcrc

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"
)

func TestUpdateMatchesStandardLibrary(t *testing.T) {
	t.Logf("hasKernel = %t", hasKernel)
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 1<<20)
	_, _ = source.Read(data) // never fails
	sizes := []int{len(data) - foldSize}
	for size := range 2 * minKernelSize {
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		crc, p := random.Uint32(), data[random.IntN(foldSize):][:size]
		if actual, expected := Update(crc, p), crc32.Update(crc, crc32.IEEETable, p); actual != expected {
			t.Fatalf("Update(%08x, %d bytes) = %08x, expected %08x", crc, size, actual, expected)
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	data := make([]byte, 256<<10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Update(0, data)
	}
}
