package deflate

import "io"

// A bitWriter concatenates copied and new blocks at any bit offset. Its first error is sticky, and flush returns it.
type bitWriter struct {
	out         Output
	src         *io.SectionReader
	pending     []byte // not yet written
	bitPosition int64  // bits in use in the last pending byte, or 0 if it is full
	err         error
}

// putBits appends the count low bits of value.
func (w *bitWriter) putBits(value uint64, count int64) {
	for i := range count {
		if w.bitPosition == 0 {
			w.pending = append(w.pending, 0)
		}
		w.pending[len(w.pending)-1] |= byte(value>>i&1) << w.bitPosition
		w.bitPosition = (w.bitPosition + 1) % 8
	}
}

// flush writes what is pending, which must be whole bytes.
func (w *bitWriter) flush() error {
	if w.err == nil && len(w.pending) > 0 {
		_, w.err = w.out.Write(w.pending)
	}
	w.pending = w.pending[:0]
	return w.err
}

// copyRange appends the bits of src from start to end. It preserves their bit position within a byte, so that whole
// bytes can be copied and stored blocks stay aligned.
func (w *bitWriter) copyRange(start, end int64) {
	if start == end {
		return
	}
	w.padToBitPosition(start % 8)
	lead := min(-start&7, end-start)
	w.copyBits(start, lead)
	start += lead
	if byteCount := (end - start) / 8; byteCount > 0 && w.flush() == nil {
		w.err = w.out.CopyOriginal(start/8, byteCount)
	}
	rest := (end - start) % 8
	w.copyBits(end-rest, rest)
}

// copyBits appends bits that lie within one byte of src.
func (w *bitWriter) copyBits(start, count int64) {
	if count > 0 {
		w.putBits(uint64(w.byteAt(start/8)>>(start%8)), count)
	}
}

func (w *bitWriter) byteAt(offset int64) byte {
	var b [1]byte
	if w.err == nil {
		w.err = readFullAt(w.src, b[:], offset)
	}
	return b[0]
}

// alignToByte reaches a byte boundary with an empty stored block.
func (w *bitWriter) alignToByte() {
	if w.bitPosition != 0 {
		w.putBits(storedBlock<<1, 3)
		w.bitPosition = 0
		w.putBits(0xffff_0000, 32)
	}
}

// padToBitPosition appends empty blocks up to bitPosition. A fixed block has 10 bits, so an odd distance needs a dynamic one.
func (w *bitWriter) padToBitPosition(bitPosition int64) {
	if (bitPosition-w.bitPosition)%2 != 0 {
		w.putEmptyDynamicBlock()
	}
	for w.bitPosition != bitPosition {
		w.putBits(fixedBlock<<1, 3)
		w.putBits(0, 7)
	}
}

// putEmptyDynamicBlock appends 95 bits. Each of its codes is complete, with two one-bit symbols, since inflaters
// disagree about incomplete ones.
func (w *bitWriter) putEmptyDynamicBlock() {
	w.putBits(dynamicBlock<<1, 3)
	w.putBits(0, 5) // 257 literal and length symbols
	w.putBits(1, 5) // 2 distance symbols
	w.putBits(lengthCodeSymbols-4, 4)
	for _, symbol := range lengthCodeOrder {
		if symbol == 1 || symbol == 18 {
			w.putBits(1, 3)
		} else {
			w.putBits(0, 3)
		}
	}
	w.putBits(0, 1)             // literal 0 has length 1
	w.putBits(1|(138-11)<<1, 8) // 138 unused literals
	w.putBits(1|(117-11)<<1, 8) // and the other 117
	w.putBits(0, 3)             // the end of block and both distances have length 1
	w.putBits(1, 1)             // end of block
}
