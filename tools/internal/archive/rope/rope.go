// Package rope concatenates ranges of other byte sources into one, without copying them.
package rope

import (
	"bytes"
	"io"
	"sort"
)

// Rope is a sequence of bytes. The zero value is empty. Once built, it may be read concurrently.
type Rope struct {
	pieces []piece
	size   int64
}

type piece struct {
	source io.ReaderAt
	offset int64 // in source
	start  int64 // in the rope
	length int64
}

// Append adds length bytes of source, from offset.
func (r *Rope) Append(source io.ReaderAt, offset, length int64) {
	if length > 0 {
		r.pieces = append(r.pieces, piece{source, offset, r.size, length})
		r.size += length
	}
}

// AppendBytes adds data, which must not change afterwards.
func (r *Rope) AppendBytes(data []byte) { r.Append(bytes.NewReader(data), 0, int64(len(data))) }

// appendRange adds the pieces of other from start to end, so that reads bypass other.
func (r *Rope) appendRange(other *Rope, start, end int64) {
	for _, p := range other.findPiecesFrom(start) {
		if p.start >= end {
			break
		}
		from := max(start, p.start)
		r.Append(p.source, p.offset+from-p.start, min(end, p.start+p.length)-from)
	}
}

func (r *Rope) findPiecesFrom(offset int64) []piece {
	return r.pieces[sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].start+r.pieces[i].length > offset }):]
}

// Size returns the number of bytes.
func (r *Rope) Size() int64 { return r.size }

// ReadAt implements io.ReaderAt.
func (r *Rope) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	total := 0
	for _, piece := range r.findPiecesFrom(offset) {
		if total == len(p) {
			break
		}
		skip := offset + int64(total) - piece.start
		length := int(min(int64(len(p)-total), piece.length-skip))
		n, err := piece.source.ReadAt(p[total:total+length], piece.offset+skip)
		if total += n; n < length {
			return total, err
		}
	}
	if total < len(p) {
		return total, io.EOF
	}
	return total, nil
}
