package deflate

import "sync"

// A token is a literal, or a length that the token of its distance follows. Only a distance has the highest bit set.
const (
	literalTokenBase  = 0x1000
	lengthTokenBase   = 0x2000
	distanceTokenBase = 0x8000 - 1
)

// A tokenTable is a state machine that decodes a block with no branch. Each step reads a code or its extra bits, as its entry says:
//
//	byte  0    how many bits to consume
//	byte  1    how many bits after those index the next entry
//	bytes 2-3  a bias, which is subtracted from the consumed bits; if that borrows, the 16-bit result is a token
//	bytes 4-7  the index of the first entry that can come next
type tokenTable [tokenTableSize]uint64

const biasShift, nextIndexShift = 16, 32

// The indexes are shorter than those of tables, so that the tables of all lanes fit into the L1 cache.
const tokenLiteralBits, tokenDistanceBits = 10, 7

// The sections of a tokenTable. Each of the first three is one entry, which leads to itself.
const (
	blockEndIndex = iota
	invalidCodeIndex
	idleIndex
	extraBitsIndex // an entry for each length symbol and each distance symbol

	literalTableIndex  = extraBitsIndex + literalSymbols - endOfBlock + distanceSymbols
	distanceTableIndex = literalTableIndex + 1<<tokenLiteralBits + literalSymbols/2<<(maxCodeLength-tokenLiteralBits)
	tokenTableSize     = distanceTableIndex + 1<<tokenDistanceBits + distanceSymbols/2<<(maxCodeLength-tokenDistanceBits)
)

// tokenFormats holds the parts of a tokenTable that are the same for every block.
type tokenFormats struct {
	literal, distance tableFormat
	constantEntries   []uint64 // those before literalTableIndex
}

var getTokenFormats = sync.OnceValue(func() *tokenFormats {
	f := &tokenFormats{
		literal:         newTokenFormat(literalTableIndex, tokenLiteralBits),
		distance:        newTokenFormat(distanceTableIndex, tokenDistanceBits),
		constantEntries: []uint64{continueAt(blockEndIndex, 0), continueAt(invalidCodeIndex, 0), continueAt(idleIndex, 0)},
	}
	for _, entry := range getSymbolFormats().literal.symbolEntries {
		f.literal.symbolEntries = append(f.literal.symbolEntries, f.convertEntry(entry, literalTokenBase))
	}
	for _, entry := range getSymbolFormats().distance.symbolEntries {
		f.distance.symbolEntries = append(f.distance.symbolEntries, f.convertEntry(entry, distanceTokenBase))
	}
	return f
})

func newTokenFormat(tableIndex, indexBits uint64) tableFormat {
	return tableFormat{
		indexBits:    int(indexBits),
		lengthFactor: 1,
		codeFactor:   1 << biasShift, // cancels the code's own bits
		invalidEntry: continueAt(invalidCodeIndex, 0),
		linkBits:     int(indexBits),
		makeLink: func(subtableStart, subtableBits uint64) uint64 {
			return continueAt(tableIndex+subtableStart, subtableBits) | indexBits
		},
	}
}

// continueAt returns an entry that consumes and emits nothing.
func continueAt(nextIndex, indexBits uint64) uint64 {
	return nextIndex<<nextIndexShift | indexBits<<indexBitsShift
}

// convertEntry converts a symbol's entry in tables. If the symbol has extra bits, it appends the entry that reads them.
func (f *tokenFormats) convertEntry(entry uint64, tokenBase uint16) uint64 {
	next := continueAt(literalTableIndex, tokenLiteralBits)
	switch {
	case entry&flagInvalid != 0:
		return continueAt(invalidCodeIndex, 0)
	case entry&flagEnd != 0:
		return continueAt(blockEndIndex, 0)
	case entry&flagLength != 0:
		next, tokenBase = continueAt(distanceTableIndex, tokenDistanceBits), lengthTokenBase
	}
	token, extraBits := tokenBase+uint16(entry&^flagLiteral>>valueShift), uint64(uint8(entry))
	emitting := next | uint64(-token)<<biasShift | extraBits
	if extraBits == 0 {
		return emitting
	}
	f.constantEntries = append(f.constantEntries, emitting)
	return continueAt(uint64(len(f.constantEntries)-1), 0)
}

// build fills the entries after the constant ones.
func (t *tokenTable) build(codes *blockCodes) {
	formats := getTokenFormats()
	codes.literal.fillTable(t[literalTableIndex:], &formats.literal)
	codes.distance.fillTable(t[distanceTableIndex:], &formats.distance)
}
