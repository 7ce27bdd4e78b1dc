package sha256pair

import (
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"hash"
)

// The binary encoding of a hash, which package hash keeps compatible, is a magic number, the eight
// state words, a partial block and the byte count.
const (
	wordsOffset = 4
	countOffset = wordsOffset + sha256.Size + sha256.BlockSize
	encodedSize = countOffset + 8
)

// wordOrder lists the state words f, e, b, a, h, g, d, c: the two operands of the round instruction.
var wordOrder = [8]int{5, 4, 1, 0, 7, 6, 3, 2}

// State is a hash after its last whole block, for a kernel to advance.
type State struct {
	Words   [8]uint32 // in wordOrder
	encoded [encodedSize]byte
}

// Load reads h, which is a result of sha256.New. It returns the length of h's partial block, which Words excludes.
func (s *State) Load(h hash.Hash) (pendingCount int) {
	encoded, err := h.(encoding.BinaryAppender).AppendBinary(s.encoded[:0])
	if err != nil || len(encoded) != encodedSize || string(encoded[:wordsOffset]) != "sha\x03" {
		panic("sha256pair: the hash is not a result of sha256.New")
	}
	for i, word := range wordOrder {
		s.Words[i] = binary.BigEndian.Uint32(encoded[wordsOffset+4*word:])
	}
	return int(binary.BigEndian.Uint64(encoded[countOffset:]) % sha256.BlockSize)
}

// Store sets h to the state, which has advanced by byteCount bytes of whole blocks since Load.
func (s *State) Store(h hash.Hash, byteCount int) {
	for i, word := range wordOrder {
		binary.BigEndian.PutUint32(s.encoded[wordsOffset+4*word:], s.Words[i])
	}
	count := s.encoded[countOffset:]
	binary.BigEndian.PutUint64(count, binary.BigEndian.Uint64(count)&^(sha256.BlockSize-1)+uint64(byteCount))
	if err := h.(encoding.BinaryUnmarshaler).UnmarshalBinary(s.encoded[:]); err != nil {
		panic(err) // Load checked the format
	}
}
