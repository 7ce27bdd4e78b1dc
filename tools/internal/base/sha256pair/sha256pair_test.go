package sha256pair

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"
)

func TestWriteMatchesStandardLibrary(t *testing.T) {
	t.Logf("IsAccelerated() = %t", IsAccelerated())
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 4*maxKernelSize)
	_, _ = source.Read(data) // never fails
	drawSlice := func(maxSize int) []byte { return data[random.IntN(len(data)-maxSize):][:random.IntN(maxSize)] }

	for _, maxSize := range []int{200, 2 * minPairedSize, 20 * minPairedSize, 3 * maxKernelSize} {
		a, b, expectedA, expectedB := sha256.New(), sha256.New(), sha256.New(), sha256.New()
		for step := range 200 {
			p, q := drawSlice(maxSize), drawSlice(maxSize)
			Write(a, b, p, q)
			expectedA.Write(p)
			expectedB.Write(q)
			if string(a.Sum(nil)) != string(expectedA.Sum(nil)) || string(b.Sum(nil)) != string(expectedB.Sum(nil)) {
				t.Fatalf("step %d, with %d and %d bytes: a hash differs from crypto/sha256's", step, len(p), len(q))
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	first, second, data := sha256.New(), sha256.New(), make([]byte, 2*maxKernelSize)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Write(first, second, data[:maxKernelSize], data[maxKernelSize:])
	}
}
