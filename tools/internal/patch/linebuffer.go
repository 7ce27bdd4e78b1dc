package patch

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
)

// blockLineCount is the usual number of lines in a block, and half the maximum.
const blockLineCount = 512

// lineBuffer is an immutable text. Its versions share the blocks that an edit does not touch, so that
// a patch costs time for its hunks and the list of blocks, and not for the member's bytes.
type lineBuffer struct {
	blocks    []*lineBlock
	offsets   []int // the index of each block's first line
	lineCount int
	byteCount int64
}

type lineBlock struct {
	lines     []string
	byteCount int64
	// keys has each line's hash in the high bits and its index in the low bits. It is sorted, and built on first use.
	keys []uint64
}

// splice replaces lineCount lines.
type splice struct {
	lineCount int
	lines     []string
}

func newLineBuffer(data []byte) *lineBuffer {
	b := &lineBuffer{}
	b.appendLines(splitLines(string(data)))
	return b
}

// appendLines makes blocks of equal length, so that insertions leave no tiny ones.
func (b *lineBuffer) appendLines(lines []string) {
	blockCount := max(len(lines)/blockLineCount, 1)
	for chunk := range slices.Chunk(lines, len(lines)/blockCount+1) {
		block := &lineBlock{lines: chunk}
		for _, line := range chunk {
			block.byteCount += int64(len(line))
		}
		b.appendBlock(block)
	}
}

func (b *lineBuffer) appendBlock(block *lineBlock) {
	b.blocks, b.offsets = append(b.blocks, block), append(b.offsets, b.lineCount)
	b.lineCount, b.byteCount = b.lineCount+len(block.lines), b.byteCount+block.byteCount
}

// visitRange calls visit with each block's part of the lines from start to end.
func (b *lineBuffer) visitRange(start, end int, visit func(block *lineBlock, lines []string)) {
	next, _ := slices.BinarySearch(b.offsets, start+1)
	for index := next - 1; start < end; index++ {
		block, offset := b.blocks[index], b.offsets[index]
		lines := block.lines[start-offset : min(end-offset, len(block.lines))]
		visit(block, lines)
		start += len(lines)
	}
}

func (b *lineBuffer) getLines(start, end int) []string {
	result := make([]string, 0, end-start)
	b.visitRange(start, end, func(_ *lineBlock, lines []string) { result = append(result, lines...) })
	return result
}

func (b *lineBuffer) getLine(index int) string { return b.getLines(index, index+1)[0] }

func (b *lineBuffer) join() []byte {
	data := make([]byte, 0, b.byteCount)
	for _, block := range b.blocks {
		for _, line := range block.lines {
			data = append(data, line...)
		}
	}
	return data
}

// applySplices returns the edited text. splices are keyed by their first line's index, and must not overlap.
func (b *lineBuffer) applySplices(splices map[int]splice) *lineBuffer {
	result := &lineBuffer{blocks: make([]*lineBlock, 0, len(b.blocks)), offsets: make([]int, 0, len(b.blocks))}
	var pending []string
	copyLines := func(block *lineBlock, lines []string) {
		if len(lines) < len(block.lines) {
			pending = append(pending, lines...)
			return
		}
		result.appendLines(pending)
		result.appendBlock(block)
		pending = nil
	}
	next := 0
	for _, index := range slices.Sorted(maps.Keys(splices)) {
		b.visitRange(next, index, copyLines)
		pending, next = append(pending, splices[index].lines...), index+splices[index].lineCount
	}
	b.visitRange(next, b.lineCount, copyLines)
	result.appendLines(pending)
	return result
}

// equal skips the shared blocks at the start, and stops at the first difference.
func (b *lineBuffer) equal(other *lineBuffer) bool {
	if b.lineCount != other.lineCount || b.byteCount != other.byteCount {
		return false
	}
	for index, block := range b.blocks {
		start := b.offsets[index]
		isShared := index < len(other.blocks) && block == other.blocks[index] && start == other.offsets[index]
		if !isShared && !slices.Equal(block.lines, other.getLines(start, start+len(block.lines))) {
			return false
		}
	}
	return true
}

const lineIndexMask = 1<<16 - 1

var lineSeed = maphash.MakeSeed()

func hashLine(line string) uint64 {
	return maphash.String(lineSeed, strings.TrimRight(line, "\r\n")) &^ lineIndexMask
}

// findCandidates returns up to limit indexes of lines that have line's hash.
func (b *lineBuffer) findCandidates(line string, limit int) (indexes []int) {
	hash := hashLine(line)
	for blockIndex, block := range b.blocks {
		if block.keys == nil {
			block.keys = make([]uint64, len(block.lines))
			for index, line := range block.lines {
				block.keys[index] = hashLine(line) | uint64(index)
			}
			slices.Sort(block.keys)
		}
		first, _ := slices.BinarySearch(block.keys, hash)
		for _, key := range block.keys[first:] {
			if key&^lineIndexMask != hash {
				break
			}
			if indexes = append(indexes, b.offsets[blockIndex]+int(key&lineIndexMask)); len(indexes) == limit {
				return indexes
			}
		}
	}
	return indexes
}
