package deflate

import (
	"bytes"
	"io"
	"runtime"
	"testing"
	"testing/iotest"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/errortest"
)

func mustCompress(t *testing.T, content []byte) []byte {
	t.Helper()
	var encoded bytes.Buffer
	errortest.Must(t, Compress(&encoded, bytes.NewReader(content)))
	return encoded.Bytes()
}

// Users pin the hashes of their wheels, so these must never change.
func TestCompressGolden(t *testing.T) {
	content := sampleContent(7, 3*chunkSize+1000)
	for size, expected := range map[int]string{
		0:            "9b4fb24edd6d1d8830e272398263cdbf026b97392cc35387b991dc0248a628f9",
		20:           "bc19e90f687ca51025d94709ce06f4350ec47d0d2a537a94a6e3c93996465cc7",
		5000:         "fbe24fcf282c9f300068ec7998f782f6d1565026956f1808b8e17117fd9a7885",
		chunkSize:    "96f23c20e0d8f6ba4cb8501591e89bd9ec31845046204bb997ae57beaebd3a10",
		len(content): "fef76881391c2b224e3e0a401767c9dc8dcec3fa6f97b19be973d733fdca04c6",
	} {
		encoded := mustCompress(t, content[:size])
		expectStream(t, stream{encoded, content[:size]})
		if got := digest.Of(encoded).String(); got != expected {
			t.Errorf("%d bytes: got %s, expected %s", size, got, expected)
		}
	}
}

func TestCompressIsDeterministic(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, size := range []int{1, chunkSize - 1, chunkSize, chunkSize + 1, 2 * chunkSize} {
		content := sampleContent(uint64(size), size)
		expected := mustCompress(t, content)
		expectStream(t, stream{expected, content})
		for threads, wrap := range map[int]func(io.Reader) io.Reader{1: iotest.HalfReader, 7: iotest.DataErrReader} {
			runtime.GOMAXPROCS(threads)
			var got bytes.Buffer
			errortest.Must(t, Compress(&got, wrap(bytes.NewReader(content))))
			expectBytes(t, got.Bytes(), expected)
		}
	}
}

func TestCompressReturnsReadErrors(t *testing.T) {
	for _, size := range []int{0, chunkSize, chunkSize + 1} {
		src := io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		expectError(t, Compress(io.Discard, src), "unexpected EOF")
	}
}
