package deflate

import (
	"errors"
	"io"
	"math/bits"
)

// blockSearchBytes exceeds the compressed size of a block from any common encoder.
const blockSearchBytes = 128 << 10

var errNoSyncPoint = errors.New("no block boundary found for speculative decoding")

// findBlock returns the bit offset of the first valid dynamic block header at or after byte from.
// It may skip a block with no distance code. False positives are rare.
func findBlock(src *io.SectionReader, from int64) (int64, error) {
	d := newDecoder(src, Checkpoint{}, Block{})
	defer d.release()
	err := d.seekBlock(src, from)
	return d.bitOffset(), err
}

// seekBlock moves to the result of findBlock.
func (p *blockParser) seekBlock(src *io.SectionReader, from int64) error {
	const stride = 40 // bits
	if from <= 0 {
		return errNoSyncPoint
	}
	for p.seek(src, from*8); p.bitOffset() < min(from+blockSearchBytes, src.Size())*8; {
		if err := p.refill(); err != nil {
			return err
		}
		start, word := p.position, p.peekBits()
		// A dynamic block that is not final starts with the bits 0, 0 and 1. Any distance code has a length below 5,
		// which sets the highest bit of HCLEN.
		for candidates := (word >> 2 & (word >> 16)) &^ (word>>1 | word) & (1<<stride - 1); candidates != 0; candidates &= candidates - 1 {
			position := start + bits.TrailingZeros64(candidates)
			if p.position = position + 3; p.hasCompleteLengthCode() && p.readCodes() == nil {
				p.position = position
				return nil
			}
		}
		p.position = start + stride
	}
	return errNoSyncPoint
}

// coverages maps three code lengths to how many of the 7-bit strings start with such codes.
var coverages = func() (table [1 << 9]uint8) {
	for index := range table {
		for lengths := index; lengths > 0; lengths >>= 3 {
			table[index] += 1 << lengthCodeBits >> (lengths & 7) % (1 << lengthCodeBits) // a length of 0 covers nothing
		}
	}
	return table
}()

// hasCompleteLengthCode is a fast filter for readCodes.
func (p *blockParser) hasCompleteLengthCode() bool {
	const countsBits, lengthCountBits = 5 + 5, 4
	position := uintptr(p.position + countsBits)
	lengths := p.bitsAt(position+lengthCountBits) & (1<<(3*(4+p.bitsAt(position)&15)) - 1)
	cover := func(shift int) int { return int(coverages[lengths>>shift&511]) }
	return cover(0)+cover(9)+cover(18)+cover(27)+cover(36)+cover(45)+cover(54) == 1<<lengthCodeBits
}
