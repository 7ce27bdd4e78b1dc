package deflate

import (
	"encoding/binary"
	"errors"
	"io"
)

const (
	inputSize = 64 << 10
	// lookahead exceeds the longest block header (563 bytes), so that one is parsed with no check for the end of input.
	lookahead = 1 << 10
)

// input is a buffered range of the stream and a position in it. Reads may continue past the end of the stream, into
// padding; isOverrun detects that afterwards.
type input struct {
	src      *io.SectionReader
	start    int64 // offset of data in src
	filled   int   // bytes of data that came from src
	position int   // in bits, within data
	readSize int
	data     [inputSize + lookahead]byte
}

func (in *input) seek(src *io.SectionReader, bit int64) {
	in.src, in.start, in.filled, in.position, in.readSize = src, bit/8, 0, int(bit%8), inputSize
}

// bitOffset returns the position within the stream.
func (in *input) bitOffset() int64 { return in.start*8 + int64(in.position) }

func (in *input) containsEnd() bool { return in.start+int64(in.filled) >= in.src.Size() }

func (in *input) isOverrun() bool { return in.position > in.filled*8 }

// refill makes lookahead bytes available, or all that the stream has left.
func (in *input) refill() error {
	used := in.position / 8
	if in.filled-used >= lookahead || in.containsEnd() {
		return nil
	}
	retained := copy(in.data[:], in.data[used:in.filled])
	in.start += int64(used)
	in.position -= used * 8
	in.filled = int(min(int64(in.readSize), in.src.Size()-in.start))
	// Zero padding keeps the error for a truncated stream independent of what was decoded before.
	clear(in.data[in.filled:][:8])
	return readFullAt(in.src, in.data[retained:in.filled], in.start+int64(retained))
}

// peekBits returns at least 57 bits.
func (in *input) peekBits() uint64 {
	return binary.LittleEndian.Uint64(in.data[in.position>>3:]) >> (in.position & 7)
}

func (in *input) readBits(count int) int {
	value := int(in.peekBits() & (1<<count - 1))
	in.position += count
	return value
}

// readFullAt fills p or fails.
func readFullAt(src io.ReaderAt, p []byte, offset int64) error {
	n, err := src.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}
