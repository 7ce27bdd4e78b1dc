// Package fatbintest builds CUDA fat binaries, and libraries that hold them, without a compiler. Payloads are
// pseudo-random bytes, not GPU code.
package fatbintest

import (
	"encoding/binary"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
)

var namePattern = regexp.MustCompile(`^(sm|compute|lto)_(\d+)([af]?)$`)

// EncodeEntry returns an entry for a name such as sm_90a, compute_80 or lto_90. The payload depends on all arguments.
func EncodeEntry(name string, payloadSize int, seed uint64) []byte {
	const headerSize = 0x40
	match, order := namePattern.FindStringSubmatch(name), binary.LittleEndian
	if match == nil {
		panic("invalid fat binary entry name " + name)
	}
	arch, _ := strconv.Atoi(match[2]) // the pattern matches only digits
	entry := make([]byte, headerSize+(payloadSize+7)&^7)
	order.PutUint16(entry, map[string]uint16{"compute": 1, "sm": 2, "lto": 8}[match[1]])
	order.PutUint32(entry[4:], headerSize)
	order.PutUint64(entry[8:], uint64(len(entry)-headerSize))
	order.PutUint32(entry[0x1c:], uint32(arch))
	order.PutUint64(entry[0x28:], map[string]uint64{"a": 0x100000, "f": 0x200000}[match[3]])
	var key [32]byte
	order.PutUint64(key[:], seed)
	copy(key[8:], name)
	_, _ = rand.NewChaCha8(key).Read(entry[headerSize:]) // never fails
	return entry
}

// EncodeContainer returns a container that holds entries.
func EncodeContainer(entries ...[]byte) []byte {
	body := slices.Concat(entries...)
	return append(encode(uint32(0xBA55ED50), uint16(1), uint16(16), uint64(len(body))), body...)
}

func encode(fields ...any) []byte {
	var data []byte
	for _, field := range fields {
		var err error
		if data, err = binary.Append(data, binary.LittleEndian, field); err != nil {
			panic(err)
		}
	}
	return data
}
