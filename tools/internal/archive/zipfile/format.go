// Package zipfile reads ZIP archives strictly and writes them in one canonical form.
// It handles headers and raw member bytes, and never compresses or inflates.
package zipfile

import (
	"encoding/binary"
	"strings"
)

// Compression methods that a wheel may use.
const (
	Stored   = 0
	Deflated = 8
)

const (
	localSignature      = "PK\x03\x04"
	centralSignature    = "PK\x01\x02"
	descriptorSignature = "PK\x07\x08"
	endSignature        = "PK\x05\x06"
	end64Signature      = "PK\x06\x06"
	locatorSignature    = "PK\x06\x07"

	localLength   = 30
	centralLength = 46
	endLength     = 22
	end64Length   = 56
	locatorLength = 20

	maxDescriptorLength = 24

	zip64ExtraID       = 1
	unicodePathExtraID = 0x7075

	zip64Marker16 = 0xFFFF
	zip64Marker32 = 0xFFFFFFFF

	flagEncrypted  = 1<<0 | 1<<6 | 1<<13
	flagDescriptor = 1 << 3
	flagUTF8       = 1 << 11

	modeType      = 0o170000
	modeRegular   = 0o100000
	modeDirectory = 0o040000
	modeSymlink   = 0o120000
)

var le = binary.LittleEndian

// Header holds the fields of a member's headers that are preserved.
type Header struct {
	Name           string
	CompressedSize int64
	Size           int64
	CRC32          uint32
	Method         uint16
	Executable     bool
}

// IsDir reports whether the member is a directory entry.
func (h *Header) IsDir() bool { return strings.HasSuffix(h.Name, "/") }
