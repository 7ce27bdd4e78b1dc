package deflate

import (
	"errors"
	"fmt"
)

// Block types, as encoded in BTYPE.
const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

// lengthCodeOrder is the order of the code length alphabet in a dynamic header (RFC 1951, section 3.2.7).
var lengthCodeOrder = [lengthCodeSymbols]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

var errTruncated = errors.New("the compressed data is truncated")

type blockState int

const (
	betweenBlocks blockState = iota
	inStoredBlock
	inCodedBlock
	inTokenizedBlock
	finished
)

// A blockParser is a position in a stream, and the header of the block at that position.
type blockParser struct {
	state           blockState
	final           bool // the block is the stream's last
	storedRemaining int
	codes           blockCodes
	input
}

// readHeader starts a block. For a coded one, it assigns p.codes.
func (p *blockParser) readHeader() error {
	p.final = p.readBits(1) == 1
	switch p.readBits(2) {
	case storedBlock:
		p.position += -p.position & 7
		p.state, p.storedRemaining = inStoredBlock, p.readBits(16)
		if p.storedRemaining^p.readBits(16) != 0xffff {
			return p.newCorruptionError("a stored block's LEN does not match its NLEN")
		}
		return nil
	case fixedBlock:
		p.state = inCodedBlock
		p.codes.assignFixed()
		return nil
	case dynamicBlock:
		p.state = inCodedBlock
		return p.readCodes()
	}
	return p.newCorruptionError("unknown block type")
}

// readCodes assigns a dynamic block's codes.
func (p *blockParser) readCodes() error {
	literals, distances, lengthCodeCount := 257+p.readBits(5), 1+p.readBits(5), 4+p.readBits(4)
	if literals > usableLiteralSymbols || distances > usableDistanceSymbols {
		return p.newCorruptionError("a block declares too many symbols")
	}
	var lengthCode [lengthCodeSymbols]uint8
	for _, symbol := range lengthCodeOrder[:lengthCodeCount] {
		lengthCode[symbol] = uint8(p.readBits(3))
	}
	p.codes.isFixed = false
	code := &p.codes.distance // unused until the lengths are known
	if !code.assign(lengthCode[:]) {
		return p.newCorruptionError("invalid Huffman code")
	}
	var table [1 << lengthCodeBits]uint64
	code.fillTable(table[:], &getSymbolFormats().lengthCode)
	lengths := p.codes.lengths[:literals+distances]
	if !p.readLengths(lengths, &table) {
		return p.newCorruptionError("invalid list of code lengths")
	}
	if lengths[endOfBlock] == 0 || !p.codes.assign(literals, distances) {
		return p.newCorruptionError("invalid Huffman code")
	}
	return nil
}

// readLengths expands the run-length coded list of code lengths, and reports whether it is valid.
func (p *blockParser) readLengths(lengths []uint8, table *[1 << lengthCodeBits]uint64) bool {
	const mask = 1<<lengthCodeBits - 1
	for i := 0; i < len(lengths); {
		// One load holds eight codes. Up to seven plain lengths are decoded without loading again.
		bits, position := p.peekBits(), p.position
		entry := table[bits&mask]
		for end := min(i+7, len(lengths)-1); i < end && entry>>valueShift < 16 && entry&flagInvalid == 0; i++ {
			lengths[i] = uint8(entry >> valueShift)
			bits, position = bits>>(entry&63), position+int(entry&63)
			entry = table[bits&mask]
		}
		p.position = position + int(entry&63)
		length, repeat := uint8(0), 0
		switch symbol := entry >> valueShift; {
		case entry&flagInvalid != 0, symbol == 16 && i == 0:
			return false
		case symbol < 16:
			lengths[i] = uint8(symbol)
			i++
			continue
		case symbol == 16:
			length, repeat = lengths[i-1], 3+p.readBits(2)
		case symbol == 17:
			repeat = 3 + p.readBits(3)
		default:
			repeat = 11 + p.readBits(7)
		}
		if i+repeat > len(lengths) {
			return false
		}
		for range repeat {
			lengths[i] = length
			i++
		}
	}
	return true
}

func (p *blockParser) newCorruptionError(reason string) error {
	if p.isOverrun() {
		return errTruncated
	}
	return fmt.Errorf("the compressed data is invalid near byte %d: %s", p.bitOffset()/8, reason)
}
