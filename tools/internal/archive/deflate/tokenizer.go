package deflate

import (
	"io"
	"math"
	"sync"
)

const (
	// laneCount is how many segments one core decodes at once. A lane mostly waits for its table lookups.
	laneCount = 3
	// segmentBytes is the compressed size that one lane decodes.
	segmentBytes = 512 << 10
	// A segment with more tokens or blocks than these is tokenized only in part.
	maxTokens, maxTokenizedBlocks = segmentBytes * 3 / 2, 512
	// tokenSlack exceeds how far copyTokens reads past a block's tokens.
	tokenSlack = 256

	// A round of the token loop runs stepsPerRound steps, which consume at most bytesPerRound.
	stepsPerRound, bytesPerRound = 4, 6
)

// A tokenizer decodes the Huffman codes of consecutive segments of a stream. It lists the matches without copying them,
// so it does not need the preceding content.
type tokenizer struct{ lanes [laneCount]lane }

// A lane tokenizes the blocks that start in one segment. It stops at any error, which the serial decoder reports if it is real.
type lane struct {
	blockParser
	table                  tokenTable
	tableIndex, tokenCount int
	endBit                 int64 // of the segment
	blockCount             int   // includes stored blocks
	current                tokenizedBlock
	blocks                 []tokenizedBlock // only complete, coded ones, and never the final block
	tokens                 [maxTokens + tokenSlack]uint16
}

type tokenizedBlock struct {
	startBit, endBit int64
	tokens           []uint16 // the last two are a sentinel for copyTokens
}

var tokenizers = sync.Pool{New: func() any {
	t := new(tokenizer)
	for i := range t.lanes {
		copy(t.lanes[i].table[:literalTableIndex], getTokenFormats().constantEntries)
	}
	return t
}}

func (t *tokenizer) release() {
	for i := range t.lanes {
		t.lanes[i].src = nil
	}
	tokenizers.Put(t)
}

// tokenize decodes laneCount segments of segmentSize bytes, from offset on.
func (t *tokenizer) tokenize(src *io.SectionReader, offset, segmentSize int64) {
	for i := range t.lanes {
		t.lanes[i].startSegment(src, offset+int64(i)*segmentSize, segmentSize)
	}
	for {
		roundCount := math.MaxInt
		for i := range t.lanes {
			roundCount = min(roundCount, t.lanes[i].prepareRounds())
		}
		if roundCount == math.MaxInt {
			return
		}
		runTokenLoop(t, roundCount)
	}
}

func (l *lane) startSegment(src *io.SectionReader, offset, size int64) {
	l.blocks, l.blockCount, l.tokenCount, l.endBit, l.tableIndex = l.blocks[:0], 0, 0, (offset+size)*8, idleIndex
	if l.seekBlock(src, offset) == nil {
		l.startBlock()
	}
}

// prepareRounds returns how many rounds stay inside the lane's arrays, or math.MaxInt if it has finished.
func (l *lane) prepareRounds() int {
	if l.tableIndex == blockEndIndex {
		l.finishBlock()
		l.startBlock()
	}
	if l.tableIndex > idleIndex && l.refillBeforeEnd() {
		if count := min((l.filled-inputSlack-l.position/8)/bytesPerRound, (maxTokens-l.tokenCount)/stepsPerRound); count > 0 {
			return count
		}
	}
	l.tableIndex, l.position = idleIndex, 0
	return math.MaxInt
}

// refillBeforeEnd reports whether lookahead bytes are available. The serial decoder handles the end of the stream.
func (l *lane) refillBeforeEnd() bool { return l.refill() == nil && !l.containsEnd() }

// startBlock starts the segment's next coded block, if there is one.
func (l *lane) startBlock() {
	for l.tableIndex = idleIndex; l.bitOffset() < l.endBit && l.blockCount < maxTokenizedBlocks; l.blockCount++ {
		l.current = tokenizedBlock{startBit: l.bitOffset(), tokens: l.tokens[l.tokenCount:]}
		if !l.refillBeforeEnd() || l.readHeader() != nil || l.final {
			return
		}
		if l.state == inCodedBlock {
			l.table.build(&l.codes)
			l.tableIndex = literalTableIndex + int(l.peekBits()%(1<<tokenLiteralBits))
			return
		}
		l.seek(l.src, l.bitOffset()+int64(l.storedRemaining)*8)
	}
}

func (l *lane) finishBlock() {
	l.tokenCount += copy(l.tokens[l.tokenCount:], []uint16{lengthTokenBase + 258, distanceTokenBase + 1})
	l.current.endBit, l.current.tokens = l.bitOffset(), l.current.tokens[:len(l.current.tokens)-len(l.tokens[l.tokenCount:])]
	l.blocks, l.blockCount = append(l.blocks, l.current), l.blockCount+1
}
