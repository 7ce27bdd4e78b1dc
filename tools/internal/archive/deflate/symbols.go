package deflate

import (
	"encoding/binary"
	"unsafe"
)

// The symbol loop uses raw pointers, which saves the bounds checks and, equally important, the registers that slices need.
// Every access stays inside its array because:
//   - an iteration starts only below the output limit, and writes less than outputSlack;
//   - that limit is lowered until the input cannot run out first, and an iteration reads less than inputSlack;
//   - content starts a whole window into its buffer, so no distance leads out of it.
const (
	inputSlack = 32
	// maxInputPerByte bounds the input consumed per byte of content: 15 bits for a literal, 48 for a match of three.
	maxInputPerByte = 2
)

type stopReason int

const (
	limitReached stopReason = iota
	blockEnded
	badCode
	badDistance
)

// bounds are addresses in the buffer that the symbol loop is writing to.
type bounds struct{ oldest, limit uintptr }

// decodeSymbols decodes a Huffman-coded block into out from offset end, until the block ends, the content reaches
// limit or input runs low. It returns the new end of the content.
func (d *decoder) decodeSymbols(out *buffer, oldest, end, limit int) (int, error) {
	readable := d.filled - d.position/8
	if d.containsEnd() {
		readable += lookahead
	}
	limit = min(limit, end+(readable-inputSlack)/maxInputPerByte)
	base := uintptr(unsafe.Pointer(out))
	d.bounds = bounds{base + uintptr(oldest), base + uintptr(limit)}
	runLoop := (*decoder).runSymbolLoop
	if useAssemblyLoop {
		runLoop = runAssemblyLoop
	}
	endPointer, position, stop := runLoop(d, unsafe.Pointer(&out[end]), uintptr(d.position))
	end, d.position = int(uintptr(endPointer)-base), int(position)
	switch stop {
	case blockEnded:
		d.state = betweenBlocks
	case badCode:
		return end, d.newCorruptionError("a Huffman code maps to no symbol")
	case badDistance:
		return end, d.newCorruptionError("a match distance points before the start")
	case limitReached:
	}
	return end, nil
}

// runSymbolLoop is the hot loop of wheel validation. It is bound by the dependency chain between table lookups, and by
// mispredicting whether a symbol is a literal. So each iteration starts the next lookup before it branches.
//
// A load yields 57 bits, which is enough for two entries of maxFoldedBits and the index after them.
//
//go:nocheckptr
//go:norace
func (d *decoder) runSymbolLoop(out unsafe.Pointer, position uintptr) (unsafe.Pointer, uintptr, stopReason) {
	const literalMask, distanceMask = 1<<literalBits - 1, 1<<distanceBits - 1
	t := &d.tables
	bits := d.bitsAt(position)
	next := t.literal[bits&literalMask]
	for uintptr(out) < d.bounds.limit {
		entry, loaded := next, d.bitsAt(position)
		next = t.literal[bits>>(entry&63)&literalMask]
		bits = loaded >> (entry & 63)
		if int64(entry) < 0 { // flagLiteral
			*(*byte)(out) = byte(entry >> valueShift)
			out, position = unsafe.Add(out, 1), position+uintptr(uint8(entry))
			continue
		}

		length, distance := uintptr(uint8(entry>>copySizeShift)), decodeValue(entry, loaded)
		if entry&flagsRare != 0 {
			switch {
			case entry&flagLink != 0:
				next, bits = t.literal[distance], loaded
				continue
			case entry&flagInvalid != 0:
				return out, position, badCode
			case entry&flagEnd != 0:
				return out, position + uintptr(uint8(entry)), blockEnded
			}
			length, position = distance, position+uintptr(uint8(entry))
			if entry = t.distance[bits&distanceMask]; entry&flagLink != 0 {
				entry = t.distance[decodeValue(entry, bits)]
			}
			if entry&flagInvalid != 0 {
				return out, position, badCode
			}
			distance, bits = decodeValue(entry, bits), d.bitsAt(position+uintptr(uint8(entry)))
			next = t.literal[bits&literalMask]
		}
		position += uintptr(uint8(entry))

		to, from := out, unsafe.Add(out, -distance)
		if uintptr(from) < d.bounds.oldest {
			return out, position, badDistance
		}
		out = unsafe.Add(out, length)
		if distance < 16 {
			repeatShort(to, out, distance)
		} else {
			copyWide(to, from, length)
		}
	}
	return out, position, limitReached
}

// copyWide copies length bytes, rounded up to 32. They may overlap if from is at least 16 bytes before to.
//
//go:nocheckptr
//go:norace
func copyWide(to, from unsafe.Pointer, length uintptr) {
	for i := uintptr(0); ; {
		*(*[16]byte)(unsafe.Add(to, i)) = *(*[16]byte)(unsafe.Add(from, i))
		*(*[16]byte)(unsafe.Add(to, i+16)) = *(*[16]byte)(unsafe.Add(from, i+16))
		if i += 32; i >= length {
			return
		}
	}
}

// repeatShort copies a match that overlaps itself within 16 bytes. It repeats the period from registers, to avoid
// store-forwarding stalls.
//
//go:nocheckptr
//go:norace
func repeatShort(to, end unsafe.Pointer, distance uintptr) {
	from := unsafe.Add(to, -distance)
	low := loadUint64(from)
	if distance >= 8 {
		storeUint64(to, low)
		high := loadUint64(unsafe.Add(from, 8))
		for ; uintptr(to) < uintptr(end); to = unsafe.Add(to, distance) {
			storeUint64(to, low)
			storeUint64(unsafe.Add(to, 8), high)
		}
		return
	}
	period := periods[distance]
	pattern := (low & period.mask) * period.repeat
	for ; uintptr(to) < uintptr(end); to = unsafe.Add(to, 2*period.stride) {
		storeUint64(to, pattern)
		storeUint64(unsafe.Add(to, period.stride), pattern)
	}
}

// periods describes how to fill a word with a pattern of up to 7 bytes, and how many bytes of it are whole repeats.
var periods = [8]struct {
	mask, repeat uint64
	stride       uintptr
}{
	1: {1<<8 - 1, 0x0101010101010101, 8},
	2: {1<<16 - 1, 0x0001000100010001, 8},
	3: {1<<24 - 1, 1 | 1<<24 | 1<<48, 6},
	4: {1<<32 - 1, 1 | 1<<32, 8},
	5: {1<<40 - 1, 1 | 1<<40, 5},
	6: {1<<48 - 1, 1 | 1<<48, 6},
	7: {1<<56 - 1, 1 | 1<<56, 7},
}

// bitsAt is peekBits for any position, with no bounds check.
func (in *input) bitsAt(position uintptr) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(&in.data), position>>3))[:]) >> (position & 7)
}

func loadUint64(p unsafe.Pointer) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(p)[:]) }

func storeUint64(p unsafe.Pointer, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(p)[:], word)
}
