// Package elffile reads and edits the dynamic section of an ELF file. It makes a few small reads, and an edit is an
// overlay of overwritten spans and appended bytes, so no file is loaded into memory whole.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// IdentitySize is the number of leading bytes that Identify needs.
const IdentitySize = 20

// Target is a file's architecture. A process loads only files with its own target.
type Target struct {
	Machine elf.Machine
	Class   elf.Class
	Data    elf.Data
}

// Identity is the target and object type from the ELF header.
type Identity struct {
	Target
	Type elf.Type
}

// Identify parses the first IdentitySize bytes of a file, and reports whether they start an ELF file.
func Identify(head []byte) (Identity, bool) {
	if len(head) < IdentitySize || !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return Identity{}, false
	}
	target := Target{Class: elf.Class(head[elf.EI_CLASS]), Data: elf.Data(head[elf.EI_DATA])}
	if target.Class != elf.ELFCLASS32 && target.Class != elf.ELFCLASS64 || target.Data != elf.ELFDATA2LSB && target.Data != elf.ELFDATA2MSB {
		return Identity{}, false
	}
	target.Machine = elf.Machine(target.byteOrder().Uint16(head[18:]))
	return Identity{Target: target, Type: elf.Type(target.byteOrder().Uint16(head[16:]))}, true
}

// Loadable reports whether the file is an executable or a shared library.
func (id Identity) Loadable() bool {
	return id.Type == elf.ET_EXEC || id.Type == elf.ET_DYN
}

// isAccelerator reports whether files for the target are loaded by a device driver instead of the dynamic loader.
func (t Target) isAccelerator() bool {
	const intelGPU = 205
	return slices.Contains([]elf.Machine{elf.EM_CUDA, elf.EM_AMDGPU, intelGPU, elf.EM_QDSP6, elf.EM_BPF}, t.Machine)
}

// maxPageSize is the largest page size that Linux uses on the target.
func (t Target) maxPageSize() uint64 {
	switch t.Machine {
	case elf.EM_X86_64, elf.EM_386, elf.EM_S390:
		return 4 << 10
	default:
		return 64 << 10
	}
}

func (t Target) byteOrder() binary.ByteOrder {
	if t.Data == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// wordSize is the size of an address in bytes.
func (t Target) wordSize() uint64 {
	return 4 * uint64(t.Class)
}
