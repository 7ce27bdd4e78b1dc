package wheel

import (
	"bytes"
	"io"
)

// SameContents compares two members exactly, without trusting RECORD. It inflates them only if their
// sizes and CRCs are equal and their compressed bytes differ.
func (m *Member) SameContents(other *Member) (bool, error) {
	if m.Size() != other.Size() || m.CRC32() != other.CRC32() {
		return false, nil
	}
	if !m.Edited() && !other.Edited() && m.origin.Method == other.origin.Method {
		if same, err := equalBytes(m.origin.raw(), other.origin.raw()); same || err != nil {
			return same, err
		}
	}
	left, err := m.SHA256()
	if err != nil {
		return false, err
	}
	right, err := other.SHA256()
	return left == right, err
}

func equalBytes(a, b *io.SectionReader) (bool, error) {
	if a.Size() != b.Size() {
		return false, nil
	}
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	for remaining := a.Size(); remaining > 0; {
		n := min(remaining, copyBufferSize/2)
		left, right := buffer[:n], buffer[n:2*n]
		if _, err := io.ReadFull(a, left); err != nil {
			return false, err
		}
		if _, err := io.ReadFull(b, right); err != nil || !bytes.Equal(left, right) {
			return false, err
		}
		remaining -= n
	}
	return true, nil
}
