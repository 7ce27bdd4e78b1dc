package deflate

import "unsafe"

// startTokenizedBlock reports whether the prefetcher has the tokens of block, which history precedes.
func (d *decoder) startTokenizedBlock(block Block, history []byte) bool {
	// After a whole window of content, every distance is valid.
	if d.prefetcher == nil || block.Offset < windowSize {
		return false
	}
	if d.tokenized = d.prefetcher.findBlock(block); d.tokenized == nil {
		return false
	}
	d.state = inTokenizedBlock
	d.indexer.add(block, false, history)
	return true
}

// replayTokens is decodeStep for a tokenized block.
func (d *decoder) replayTokens(out *buffer, oldest, start, limit int) (int, error) {
	block, base := d.tokenized, uintptr(unsafe.Pointer(out))
	endPointer, tokenCount := copyTokens(unsafe.Pointer(&out[start]), base+uintptr(limit), block.tokens)
	end := int(uintptr(endPointer) - base)
	block.tokens = block.tokens[tokenCount:]
	next := Block{Bit: block.endBit, Offset: d.offset + int64(end-start)}
	if len(block.tokens) > 0 || d.startTokenizedBlock(next, out[oldest:end]) {
		return end, nil
	}
	d.state = betweenBlocks
	d.seek(d.src, next.Bit)
	return end, d.refill()
}
