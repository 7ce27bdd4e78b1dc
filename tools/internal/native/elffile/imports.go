package elffile

import (
	"bytes"
	"io"
)

// ReferencesDlopen reports whether the file may load libraries by name at run time. It searches the dynamic string table,
// whose size is known without section headers. Linkers merge suffixes, so a symbol such as my_dlopen matches too.
func ReferencesDlopen(source io.ReaderAt, size int64) (bool, error) {
	f, err := openReadOnly(source, size)
	if err != nil {
		return false, err
	}
	const chunkSize, overlap = 1 << 20, uint64(len("dlmopen"))
	for position := uint64(0); position < f.dynstr.size; position += chunkSize - overlap {
		chunk, err := f.readExtent("the dynamic string table", extent{f.dynstr.offset + position, min(chunkSize, f.dynstr.size-position)}, chunkSize)
		if err != nil {
			return false, err
		}
		if bytes.Contains(chunk, []byte("dlopen\x00")) || bytes.Contains(chunk, []byte("dlmopen\x00")) {
			return true, nil
		}
	}
	return false, nil
}
