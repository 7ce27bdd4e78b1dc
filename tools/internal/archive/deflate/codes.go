package deflate

import "math/bits"

const (
	maxCodeLength = 15
	endOfBlock    = 256

	// The fixed code assigns codes to two more symbols of each alphabet than a stream may use.
	literalSymbols, usableLiteralSymbols   = 288, 286
	distanceSymbols, usableDistanceSymbols = 32, 30
	lengthCodeSymbols                      = 19
)

// blockCodes are the two Huffman codes of a block.
type blockCodes struct {
	literal, distance canonicalCode
	lengths           [literalSymbols + distanceSymbols]uint8 // the literal code's, then the distance code's
	literalCount      int
	isFixed           bool
}

// assign reports whether lengths describes valid codes.
func (c *blockCodes) assign(literalCount, distanceCount int) bool {
	c.literalCount = literalCount
	return c.literal.assign(c.lengths[:literalCount]) && c.distance.assign(c.lengths[literalCount:][:distanceCount])
}

func (c *blockCodes) assignFixed() {
	if c.isFixed {
		return
	}
	symbol := 0
	for _, run := range []struct {
		end    int
		length uint8
	}{{144, 8}, {256, 9}, {280, 7}, {literalSymbols, 8}, {len(c.lengths), 5}} {
		for ; symbol < run.end; symbol++ {
			c.lengths[symbol] = run.length
		}
	}
	c.isFixed = c.assign(literalSymbols, distanceSymbols)
}

// canonicalCode lists the symbols of a Huffman code by code length.
type canonicalCode struct {
	counts  [maxCodeLength + 1]int
	symbols [maxCodeLength + 1][literalSymbols]uint16
	// codes is indexed by symbol, and lowest bit first. fillTable sets those that fit into its index.
	codes   [literalSymbols]uint16
	longest int
}

func (c *canonicalCode) listSymbols(length int) []uint16 { return c.symbols[length][:c.counts[length]] }

// assign reports whether the lengths are valid. Like zlib, it accepts a complete code, a single one-bit code, or no code at all.
func (c *canonicalCode) assign(lengths []uint8) bool {
	c.counts, c.longest = [maxCodeLength + 1]int{}, 0
	for symbol, length := range lengths {
		if length &= maxCodeLength; length > 0 {
			count := c.counts[length]
			c.symbols[length][count], c.counts[length] = uint16(symbol), count+1
		}
	}
	unused := 1
	for length := 1; length <= maxCodeLength; length++ {
		unused = unused*2 - c.counts[length]
		if c.counts[length] > 0 {
			c.longest = length
		}
	}
	return unused == 0 || unused > 0 && c.longest <= 1
}

// A tableFormat describes the entries of a lookup table. A code longer than the index goes through a link to a subtable.
type tableFormat struct {
	indexBits int
	// A code's entry is that of its symbol, plus lengthFactor times its length and codeFactor times its bits.
	symbolEntries            []uint64
	lengthFactor, codeFactor uint64
	invalidEntry             uint64
	// A link consumes linkBits, which the entries of its subtable then do not count.
	linkBits int
	makeLink func(subtableStart, subtableBits uint64) uint64
}

func (c *canonicalCode) fillTable(table []uint64, format *tableFormat) {
	indexBits, entries, codeFactor := format.indexBits, format.symbolEntries, format.codeFactor
	// Codes are read lowest bit first, so doubling the table replicates every shorter code at the correct indexes.
	code := uint32(0) // left-aligned; unlike Reverse16, Reverse32 loads nothing
	table[0] = format.invalidEntry
	for length := 1; length <= indexBits; length++ {
		half, step, lengthTerm := 1<<(length-1), uint32(1)<<(32-length), uint64(length)*format.lengthFactor
		copy(table[half:], table[:half])
		for _, symbol := range c.listSymbols(length) {
			index := uint16(bits.Reverse32(code))
			table[index], c.codes[symbol] = entries[symbol]+lengthTerm+uint64(index)*codeFactor, index
			code += step
		}
	}

	subtableBits := c.longest - indexBits
	subtable, free := table[:0], 1<<indexBits
	for length := indexBits + 1; length <= c.longest; length++ {
		for _, symbol := range c.listSymbols(length) {
			reversed := int(bits.Reverse32(code))
			if reversed>>indexBits == 0 {
				table[reversed] = format.makeLink(uint64(free), uint64(subtableBits))
				subtable = table[free:][:1<<subtableBits]
				free += len(subtable)
			}
			entry := entries[symbol] + uint64(length-format.linkBits)*format.lengthFactor + uint64(reversed>>format.linkBits)*codeFactor
			for i := reversed >> indexBits; i < len(subtable); i += 1 << (length - indexBits) {
				subtable[i] = entry
			}
			code += 1 << (32 - length)
		}
	}
}
