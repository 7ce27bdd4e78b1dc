package zipfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
)

// checkLayout walks the local headers in file order and sets each DataOffset and TrailingBytes.
func checkLayout(src io.ReaderAt, entries []Entry, directoryOffset int64) error {
	sorted := make([]*Entry, len(entries))
	for i := range entries {
		sorted[i] = &entries[i]
	}
	slices.SortStableFunc(sorted, func(a, b *Entry) int { return cmp.Compare(a.headerOffset, b.headerOffset) })
	first := directoryOffset
	if len(sorted) > 0 {
		first = sorted[0].headerOffset
	}
	if first != 0 {
		return fmt.Errorf("has %d bytes before its first member", first)
	}
	file := readAheadBuffer{src: src}
	for i, entry := range sorted {
		nextOffset := directoryOffset
		if i+1 < len(sorted) {
			nextOffset = min(nextOffset, sorted[i+1].headerOffset)
		}
		if err := entry.readLocalHeader(&file, nextOffset); err != nil {
			return err
		}
	}
	return nil
}

// readLocalHeader validates the member's local header, and that the member ends at or before nextOffset.
func (e *Entry) readLocalHeader(file *readAheadBuffer, nextOffset int64) error {
	if e.headerOffset+localLength > nextOffset {
		return e.errorf("that overlaps another")
	}
	header, err := file.read(e.headerOffset, localLength)
	if err != nil {
		return err
	}
	if string(header[:4]) != localSignature {
		return e.errorf("whose local header is missing")
	}
	nameEnd := localLength + int(le.Uint16(header[26:]))
	length := nameEnd + int(le.Uint16(header[28:]))
	e.DataOffset = e.headerOffset + int64(length)
	if e.DataOffset > nextOffset {
		return e.errorf("that overlaps another")
	}
	if header, err = file.read(e.headerOffset, length); err != nil {
		return err
	}

	flags, crc := le.Uint16(header[6:]), le.Uint32(header[14:])
	compressedSize, size := int64(le.Uint32(header[18:])), int64(le.Uint32(header[22:]))
	if err := e.readExtraFields(header[nameEnd:], header[localLength:nameEnd], &size, &compressedSize); err != nil {
		return e.errorf("whose local %w", err)
	}
	hasDescriptor := flags&flagDescriptor != 0
	matches := func(local, central int64) bool {
		return local == central || hasDescriptor && (local == 0 || local == zip64Marker32)
	}
	switch name := header[localLength:nameEnd]; {
	case string(name) != e.Name && decodeName(name, flags) != e.Name:
		return e.errorf("whose local and central headers disagree: the local name is %.200q", name)
	case le.Uint16(header[8:]) != e.Method || flags&flagEncrypted != 0:
		return e.errorf("whose local and central headers disagree on its compression or encryption")
	case !matches(int64(crc), int64(e.CRC32)) || !matches(size, e.Size) || !matches(compressedSize, e.CompressedSize):
		return e.errorf("whose local and central headers disagree on its size or CRC")
	}

	if e.TrailingBytes = nextOffset - e.DataOffset - e.CompressedSize; e.TrailingBytes < 0 {
		return e.errorf("that overlaps another")
	}
	if !hasDescriptor {
		return nil
	}
	following, err := file.read(nextOffset-e.TrailingBytes, int(min(e.TrailingBytes, maxDescriptorLength)))
	if err != nil {
		return err
	}
	length = e.matchDescriptor(following)
	if e.TrailingBytes -= int64(length); length == 0 {
		return e.errorf("whose data descriptor and central header disagree")
	}
	return nil
}

// matchDescriptor returns the length of the member's data descriptor at the start of data, or 0 if it is absent. It
// accepts all four forms: with or without a signature, with 32-bit or 64-bit sizes.
func (e *Entry) matchDescriptor(data []byte) int {
	form64 := append64(append32(append(make([]byte, 0, 24), descriptorSignature...), int64(e.CRC32)), e.CompressedSize, e.Size)
	form32 := append32(append(make([]byte, 0, 16), form64[:8]...), e.CompressedSize, e.Size)
	for _, form := range [][]byte{form64, form64[4:], form32, form32[4:]} {
		if bytes.HasPrefix(data, form) {
			return len(form)
		}
	}
	return 0
}

// readAheadBuffer buffers reads, so that consecutive small members cost one system call.
type readAheadBuffer struct {
	src    io.ReaderAt
	offset int64
	data   []byte
}

func (w *readAheadBuffer) read(offset int64, length int) ([]byte, error) {
	if offset < w.offset || offset+int64(length) > w.offset+int64(len(w.data)) {
		size := max(length, 8<<10)
		w.data = slices.Grow(w.data[:0], size)[:size]
		n, err := w.src.ReadAt(w.data, offset)
		if n < length {
			return nil, wrapReadError(err)
		}
		w.offset, w.data = offset, w.data[:n]
	}
	return w.data[offset-w.offset:][:length], nil
}
