package atomicfile

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
)

func TestChunkedFileWritesEveryByte(t *testing.T) {
	for _, size := range []int{0, 1, maxWriteBytes, 3*maxWriteBytes + 1} {
		expected := make([]byte, size)
		errortest.MustValue(rand.NewChaCha8([32]byte{}).Read(expected))
		file := ChunkedFile{errortest.MustValue(os.Create(filepath.Join(t.TempDir(), "output")))}
		count := errortest.MustValue(file.Write(expected))
		errortest.Must(t, file.Close())
		if actual := errortest.MustValue(os.ReadFile(file.Name())); count != size || !bytes.Equal(actual, expected) {
			t.Errorf("Write of %d bytes returned %d, and the file has %d bytes or differs", size, count, len(actual))
		}
		if count, err := file.Write(expected); size > 0 && (count != 0 || err == nil) {
			t.Errorf("Write of %d bytes to a closed file returned %d, %v; expected an error", size, count, err)
		}
	}
}
