// Package ziptest writes ZIP archives field by field, so that tests can build unusual and malformed archives.
package ziptest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/flate"

	"rules_rewheel/tools/testutil/errortest"
)

// General purpose flags.
const (
	Encrypted     = 1 << 0
	HasDescriptor = 1 << 3
	UTF8          = 1 << 11
)

// Header holds the fields common to local and central headers.
type Header struct {
	Name                 string
	Flags, Method        uint16
	CRC32                uint32
	CompressedSize, Size uint64
	Extra                []byte
	// Zip64 moves the sizes, and a central header's offset, into an extra field.
	Zip64 bool
}

// Member is written as its local header, its data and its trailing bytes.
type Member struct {
	Local, Central      Header
	Data, TrailingBytes []byte
	Mode                uint32
	Comment             string
	// OffsetDelta is added to the offset in the central header.
	OffsetDelta int
}

// Archive is a ZIP archive. The zero value is an empty one.
type Archive struct {
	Prefix  string
	Members []*Member
	Zip64   bool
	Disk    uint16
	// MemberCountDelta is added to the member count in the end of central directory records.
	MemberCountDelta int
	Comment, Suffix  string
}

// NewStoredMember returns an uncompressed member.
func NewStoredMember(name, contents string) *Member {
	size := uint64(len(contents))
	h := Header{Name: name, Flags: UTF8, CRC32: crc32.ChecksumIEEE([]byte(contents)), CompressedSize: size, Size: size}
	return &Member{Local: h, Central: h, Data: []byte(contents), Mode: 0o100644}
}

// NewRepeatedMember returns a deflated member containing count copies of text, which it compresses only once.
// Its CRC32 is zero.
func NewRepeatedMember(name, text string, count int) *Member {
	var block bytes.Buffer
	encoder := errortest.MustValue(flate.NewWriter(&block, flate.BestSpeed))
	errortest.MustValue(io.WriteString(encoder, text))
	errortest.MustValue(0, encoder.Flush())
	const finalBlock = "\x03\x00"
	data := append(bytes.Repeat(block.Bytes(), count), finalBlock...)
	h := Header{Name: name, Method: zip.Deflate, CompressedSize: uint64(len(data)), Size: uint64(len(text)) * uint64(count), Zip64: true}
	return &Member{Local: h, Central: h, Data: data}
}

// Parse decodes a valid archive and preserves its members' compressed bytes.
func Parse(archive []byte) *Archive {
	a := &Archive{}
	for _, file := range errortest.MustValue(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))).File {
		h := Header{Name: file.Name, Flags: file.Flags & UTF8, Method: file.Method, CRC32: file.CRC32, CompressedSize: file.CompressedSize64, Size: file.UncompressedSize64}
		a.Members = append(a.Members, &Member{Local: h, Central: h, Data: errortest.MustValue(io.ReadAll(errortest.MustValue(file.OpenRaw()))), Mode: file.ExternalAttrs >> 16})
	}
	return a
}

// Member returns the first member of that name.
func (a *Archive) Member(name string) *Member {
	return a.Members[slices.IndexFunc(a.Members, func(m *Member) bool { return m.Central.Name == name })]
}

// Add appends members.
func (a *Archive) Add(members ...*Member) { a.Members = append(a.Members, members...) }

// UpdateHeaders applies change to the local and central headers.
func (m *Member) UpdateHeaders(change func(*Header)) *Member {
	change(&m.Local)
	change(&m.Central)
	return m
}

// UseDescriptor moves the CRC and sizes from the local header to a data descriptor.
func (m *Member) UseDescriptor(hasSignature, zip64 bool) {
	h := m.Central
	m.UpdateHeaders(func(h *Header) { h.Flags |= HasDescriptor })
	m.Local.CRC32, m.Local.CompressedSize, m.Local.Size, m.Local.Zip64 = 0, 0, 0, zip64
	if m.TrailingBytes = pack("PK\x07\x08", h.CRC32, uint32(h.CompressedSize), uint32(h.Size)); zip64 {
		m.TrailingBytes = pack("PK\x07\x08", h.CRC32, h.CompressedSize, h.Size)
	}
	if !hasSignature {
		m.TrailingBytes = m.TrailingBytes[4:]
	}
}

// EncodeExtraField encodes an extra field from strings and fixed-size numbers.
func EncodeExtraField(id uint16, fields ...any) []byte {
	body := pack(fields...)
	return pack(id, uint16(len(body)), body)
}

// EncodeUnicodePath encodes an Info-ZIP Unicode Path extra field.
func EncodeUnicodePath(rawName, name string) []byte {
	return EncodeExtraField(0x7075, uint8(1), crc32.ChecksumIEEE([]byte(rawName)), name)
}

// Bytes returns the archive.
func (a *Archive) Bytes() []byte {
	const versionMadeByUnix = uint16(3<<8 | 45)
	file, central := []byte(a.Prefix), []byte(nil)
	for _, m := range a.Members {
		offset := uint64(len(file) + m.OffsetDelta)
		fields, extra := m.Local.encodeFields()
		file = append(file, pack("PK\x03\x04", fields, m.Local.Name, extra, m.Data, m.TrailingBytes)...)
		if fields, extra = m.Central.encodeFields(offset); m.Central.Zip64 {
			offset = math.MaxUint32
		}
		central = append(central, pack("PK\x01\x02", versionMadeByUnix, fields, uint16(len(m.Comment)), uint32(0), m.Mode<<16, uint32(offset), m.Central.Name, extra, m.Comment)...)
	}
	count, size, offset := uint64(len(a.Members)+a.MemberCountDelta), uint64(len(central)), uint64(len(file))
	if a.Zip64 || count > math.MaxUint16 {
		central = append(central, pack("PK\x06\x06", uint64(44), versionMadeByUnix, uint16(45), uint64(0), count, count, size, offset, "PK\x06\x07", uint32(0), offset+size, uint32(1))...)
		count, size, offset = math.MaxUint16, math.MaxUint32, math.MaxUint32
	}
	return pack(file, central, "PK\x05\x06", a.Disk, a.Disk, uint16(count), uint16(count), uint32(size), uint32(offset), uint16(len(a.Comment)), a.Comment, a.Suffix)
}

func (h Header) encodeFields(offset ...uint64) (fields, extra []byte) {
	const dosTimestamp = uint32(0x5821_6000)
	if extra = h.Extra; h.Zip64 {
		extra = slices.Concat(extra, EncodeExtraField(1, h.Size, h.CompressedSize, offset))
		h.Size, h.CompressedSize = math.MaxUint32, math.MaxUint32
	}
	return pack(uint16(45), h.Flags, h.Method, dosTimestamp, h.CRC32, uint32(h.CompressedSize), uint32(h.Size), uint16(len(h.Name)), uint16(len(extra))), extra
}

func pack(fields ...any) (packed []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			packed = append(packed, text...)
		} else {
			packed = errortest.MustValue(binary.Append(packed, binary.LittleEndian, field))
		}
	}
	return packed
}
