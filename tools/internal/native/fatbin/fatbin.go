// Package fatbin parses and prunes the CUDA fat binaries of a linked file. It reads only headers, so it needs no
// decompressor. NVIDIA does not document the format; what does not match the known layout is never changed.
package fatbin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
)

const (
	containerMagic      = 0xBA55ED50
	containerVersion    = 1
	containerHeaderSize = 16
	containerSizeOffset = 8
	minEntryHeaderSize  = 0x30
	minAlign            = 8
)

// Kind is the type of an entry's payload.
type Kind uint16

// Entries of other kinds, such as LTO IR, are always kept.
const (
	PTX   Kind = 1
	Cubin Kind = 2
)

// Code identifies what an entry holds.
type Code struct {
	Kind Kind
	// Arch is a compute capability times ten, such as 90.
	Arch int
	// IsArchSpecific and IsFamilySpecific are the suffixes of sm_90a and sm_100f.
	IsArchSpecific, IsFamilySpecific bool
}

// String returns nvcc's name for the code, such as sm_90a or compute_80.
func (c Code) String() string {
	suffix := ""
	if c.IsArchSpecific {
		suffix = "a"
	} else if c.IsFamilySpecific {
		suffix = "f"
	}
	switch c.Kind {
	case Cubin:
		return fmt.Sprintf("sm_%d%s", c.Arch, suffix)
	case PTX:
		return fmt.Sprintf("compute_%d%s", c.Arch, suffix)
	default:
		return fmt.Sprintf("kind%d_%d%s", c.Kind, c.Arch, suffix)
	}
}

// Entry is a header and its payload. Offset is relative to the section.
type Entry struct {
	Code
	Offset, Size int64
}

// Container holds the alternative builds of one translation unit. Offset is relative to the section.
type Container struct {
	Offset, Size int64
	Entries      []Entry
	// UnknownLayout describes why the container could not be parsed. If it is set, Entries is empty.
	UnknownLayout string
}

// LayoutError reports a section that is not a sequence of containers.
type LayoutError struct{ Offset int64 }

func (e *LayoutError) Error() string {
	return fmt.Sprintf("no valid container header at offset %d", e.Offset)
}

// Parse returns the containers of a section, which zeros may separate.
func Parse(section *io.SectionReader) ([]Container, error) {
	p := parser{section: section}
	var containers []Container
	for offset := int64(0); ; {
		var err error
		if offset, err = p.skipZeros(offset); err != nil || offset == section.Size() {
			return containers, err
		}
		container, err := p.parseContainer(offset)
		if err != nil {
			return nil, err
		}
		containers, offset = append(containers, container), offset+container.Size
	}
}

type parser struct {
	section     *io.SectionReader
	headerCount int
	buffer      [4 << 10]byte
}

// read returns up to size bytes, which are valid until the next call.
func (p *parser) read(offset int64, size int) ([]byte, error) {
	data := p.buffer[:min(int64(size), p.section.Size()-offset)]
	_, err := io.ReadFull(io.NewSectionReader(p.section, offset, int64(len(data))), data)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}

func (p *parser) readHeader(offset int64, size int) ([]byte, error) {
	if p.headerCount++; p.headerCount > limits.GPUEntries {
		return nil, fmt.Errorf("the number of fat binary containers and entries is over the limit of %d", limits.GPUEntries)
	}
	return p.read(offset, size)
}

func (p *parser) skipZeros(offset int64) (int64, error) {
	for offset < p.section.Size() {
		data, err := p.read(offset, len(p.buffer))
		if err != nil {
			return 0, err
		}
		if i := slices.IndexFunc(data, func(b byte) bool { return b != 0 }); i >= 0 {
			return offset + int64(i), nil
		}
		offset += int64(len(data))
	}
	return offset, nil
}

func (p *parser) parseContainer(offset int64) (Container, error) {
	order := binary.LittleEndian
	header, err := p.readHeader(offset, containerHeaderSize)
	if err != nil {
		return Container{}, err
	}
	if len(header) < containerHeaderSize || offset%minAlign != 0 || order.Uint32(header) != containerMagic {
		return Container{}, &LayoutError{offset}
	}
	version, headerSize := order.Uint16(header[4:]), uint64(order.Uint16(header[6:]))
	size, ok := addSizes(headerSize, order.Uint64(header[containerSizeOffset:]), p.section.Size()-offset)
	if !ok || headerSize < containerHeaderSize {
		return Container{}, &LayoutError{offset}
	}
	c := Container{Offset: offset, Size: size}
	if version != containerVersion || headerSize != containerHeaderSize {
		c.UnknownLayout = fmt.Sprintf("the container at offset %d has version %d and a header of %d bytes", offset, version, headerSize)
		return c, nil
	}
	for next, end := offset+containerHeaderSize, offset+size; next < end; {
		header, err := p.readHeader(next, minEntryHeaderSize)
		if err != nil {
			return Container{}, err
		}
		entry, ok := decodeEntry(header, end-next)
		if !ok {
			c.Entries, c.UnknownLayout = nil, fmt.Sprintf("no valid entry header at offset %d", next)
			break
		}
		entry.Offset = next
		c.Entries, next = append(c.Entries, entry), next+entry.Size
	}
	return c, nil
}

func decodeEntry(header []byte, maxSize int64) (entry Entry, ok bool) {
	const archSpecificFlag, familySpecificFlag = 0x100000, 0x200000
	if len(header) < minEntryHeaderSize {
		return Entry{}, false
	}
	order := binary.LittleEndian
	headerSize, flags := uint64(order.Uint32(header[4:])), order.Uint64(header[0x28:])
	entry.Code = Code{Kind(order.Uint16(header)), int(order.Uint32(header[0x1c:])), flags&archSpecificFlag != 0, flags&familySpecificFlag != 0}
	entry.Size, ok = addSizes(headerSize, order.Uint64(header[8:]), maxSize)
	isPlausible := !entry.hasKnownKind() || entry.Arch >= 10 && entry.Arch < 1000
	return entry, ok && isPlausible && headerSize >= minEntryHeaderSize && entry.Size%minAlign == 0
}

func addSizes(headerSize, bodySize uint64, maxSize int64) (size int64, ok bool) {
	return int64(headerSize + bodySize), bodySize <= uint64(maxSize) && headerSize+bodySize <= uint64(maxSize)
}
