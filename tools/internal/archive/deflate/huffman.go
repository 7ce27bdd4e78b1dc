package deflate

import "sync"

// A table maps the next bits of input to an entry, which holds everything that the symbol loop needs:
//
//	byte  0    how many bits to consume, extra bits included
//	byte  1    how many bits after those index the next entry
//	byte  2    how many of the consumed bits come before the extra bits
//	byte  3    how many extra bits there are
//	byte  4    how many bytes to copy: 1 for a literal, or the length of a folded match
//	byte  5    the flags below
//	bytes 6-7  the literal, or the base of a length or distance
//
// Each pair of bytes 0 to 3 is an operand of x86's BEXTR. A folded match has a length and a distance code in one entry.
// A code longer than the table's index goes through a link, whose value is where a subtable starts and whose extra
// bits index it. Entries in a subtable count the whole code.
const (
	flagLength  = 1 << 40 // a distance code follows
	flagLink    = 1 << 41
	flagEnd     = 1 << 42 // of the block
	flagInvalid = 1 << 43 // no valid symbol has this code
	flagsRare   = flagLength | flagLink | flagEnd | flagInvalid
	flagLiteral = 1 << 63

	indexBitsShift  = 8
	codeLengthShift = 16
	extraBitsShift  = 24
	copySizeShift   = 32
	valueShift      = 48
)

const (
	// A folded match fits into one vector store, and two of them and an index into one load.
	maxFoldedLength, maxFoldedBits = 32, 23

	literalBits    = 11
	distanceBits   = 8
	lengthCodeBits = 7
)

// tables decode one block. A subtable of a complete code holds at least two symbols, which bounds their number.
type tables struct {
	literal  [1<<literalBits + literalSymbols/2<<(maxCodeLength-literalBits)]uint64
	distance [1<<distanceBits + distanceSymbols/2<<(maxCodeLength-distanceBits)]uint64
	isFixed  bool
}

// symbolFormats holds the format of each alphabet's table.
type symbolFormats struct{ literal, distance, lengthCode tableFormat }

var getSymbolFormats = sync.OnceValue(func() *symbolFormats {
	f := &symbolFormats{
		literal:    newSymbolFormat(literalSymbols, literalBits),
		distance:   newSymbolFormat(distanceSymbols, distanceBits),
		lengthCode: newSymbolFormat(lengthCodeSymbols, lengthCodeBits),
	}
	literal, distance := f.literal.symbolEntries, f.distance.symbolEntries
	for symbol := range uint64(endOfBlock) {
		literal[symbol] = flagLiteral | symbol<<valueShift | 1<<copySizeShift | literalBits<<indexBitsShift
	}
	literal[endOfBlock] = flagEnd
	fillRanges(literal[endOfBlock+1:], flagLength|distanceBits<<indexBitsShift, 3, 4)
	literal[285] = flagLength | distanceBits<<indexBitsShift | 258<<valueShift
	literal[286], literal[287] = flagInvalid, flagInvalid
	fillRanges(distance[:usableDistanceSymbols], literalBits<<indexBitsShift, 1, 2)
	distance[30], distance[31] = flagInvalid, flagInvalid
	for symbol := range uint64(lengthCodeSymbols) {
		f.lengthCode.symbolEntries[symbol] = symbol << valueShift
	}
	return f
})

func newSymbolFormat(symbolCount, indexBits int) tableFormat {
	return tableFormat{
		indexBits:     indexBits,
		symbolEntries: make([]uint64, symbolCount),
		lengthFactor:  withLength(0, 1),
		invalidEntry:  flagInvalid,
		makeLink: func(subtableStart, subtableBits uint64) uint64 {
			return withLength(flagLink|subtableStart<<valueShift|subtableBits<<extraBitsShift|subtableBits, indexBits)
		},
	}
}

// fillRanges assigns consecutive value ranges, starting at base. Two groups have no extra bits, and each later one has one more.
func fillRanges(entries []uint64, common, base uint64, group int) {
	for symbol := range entries {
		extra := uint64(max(0, symbol/group-1))
		entries[symbol] = common | base<<valueShift | extra<<extraBitsShift | extra
		base += 1 << extra
	}
}

func (t *tables) build(codes *blockCodes) {
	if t.isFixed && codes.isFixed {
		return
	}
	t.isFixed = codes.isFixed
	formats := getSymbolFormats()
	codes.literal.fillTable(t.literal[:], &formats.literal)
	codes.distance.fillTable(t.distance[:], &formats.distance)
	t.foldMatches(codes, formats.literal.symbolEntries)
}

// foldMatches gives one entry to each short match whose length, extra bits and distance code fit into the index.
// A match that may overlap itself is not folded.
func (t *tables) foldMatches(codes *blockCodes, symbolEntries []uint64) {
	for symbol := endOfBlock + 1; symbol < codes.literalCount; symbol++ {
		codeLength, entry := int(codes.lengths[symbol]), symbolEntries[symbol]
		lengthBits := codeLength + int(uint8(entry))
		if codeLength == 0 || lengthBits >= literalBits || entry&flagLength == 0 {
			continue
		}
		freeBits := uint64(literalBits - lengthBits)
		for extra := range 1 << uint8(entry) {
			length, prefix := entry>>valueShift+uint64(extra), int(codes.literal.codes[symbol])|extra<<codeLength
			if length > maxFoldedLength {
				return
			}
			unfolded, added := t.literal[prefix], withLength(length<<copySizeShift, lengthBits)
			for i, suffix := prefix, uint8(0); i < 1<<literalBits; i, suffix = i+1<<(lengthBits&15), suffix+1 {
				distance := t.distance[suffix]
				folded := distance + added
				// Each term is negative if its condition for folding fails. A branch on them would be mispredicted.
				excess := (freeBits - distance>>codeLengthShift&15) | (distance>>valueShift - length) | (maxFoldedBits - folded&63) | -(distance & flagsRare)
				t.literal[i] = folded ^ (folded^unfolded)&uint64(int64(excess)>>63)
			}
		}
	}
}

func withLength(entry uint64, length int) uint64 {
	return entry + uint64(length<<codeLengthShift+length)
}

// decodeValue returns an entry's value plus its extra bits, given the input from the start of its code.
func decodeValue(entry, input uint64) uintptr {
	return uintptr(int64(entry)>>valueShift) + uintptr(input&(1<<(entry&63)-1)>>(entry>>codeLengthShift&63))
}
