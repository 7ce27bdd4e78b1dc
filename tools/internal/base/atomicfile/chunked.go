package atomicfile

import "os"

// maxWriteBytes limits one system call. Linux caches a larger write in contiguous memory, which a virtual
// machine has often returned to its host and must fault in again.
const maxWriteBytes = 32 << 10

// ChunkedFile is a file for large outputs. It splits each Write into calls of maxWriteBytes.
type ChunkedFile struct{ *os.File }

func (f ChunkedFile) Write(p []byte) (n int, err error) {
	for count := 0; n < len(p) && err == nil; n += count {
		count, err = f.File.Write(p[n:min(n+maxWriteBytes, len(p))])
	}
	return n, err
}
