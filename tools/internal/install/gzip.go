package install

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"strings"
)

// gzipHeader has no name or timestamp, and an unknown operating system (RFC 1952).
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

// gzipFrameSize is the size of the header, the CRC-32 and the length.
const gzipFrameSize = int64(len(gzipHeader)) + 8

// newGzipMember frames a DEFLATE stream, given the CRC-32 and size of its contents.
func newGzipMember(stream io.Reader, checksum uint32, size int64) io.Reader {
	trailer := binary.LittleEndian.AppendUint32(nil, checksum)
	trailer = binary.LittleEndian.AppendUint32(trailer, uint32(size)) // modulo 2^32, by definition
	return io.MultiReader(strings.NewReader(gzipHeader), stream, bytes.NewReader(trailer))
}

// newStoredStream frames contents, which must not be empty, as a DEFLATE stream of stored blocks (RFC 1951, 3.2.4).
func newStoredStream(contents *io.SectionReader) io.Reader {
	var parts []io.Reader
	for remaining := contents.Size(); remaining > 0; {
		size := min(remaining, math.MaxUint16)
		header := []byte{0, byte(size), byte(size >> 8), ^byte(size), ^byte(size >> 8)}
		if remaining -= size; remaining == 0 {
			header[0] = 1 // BFINAL
		}
		parts = append(parts, bytes.NewReader(header), io.LimitReader(contents, size))
	}
	return io.MultiReader(parts...)
}
