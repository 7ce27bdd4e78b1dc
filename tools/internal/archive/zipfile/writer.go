package zipfile

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"
)

// The canonical form is that of CPython's zipfile for a Unix host and the date 1980-01-01, including the thresholds at
// which it switches to ZIP64.
const (
	zip64Limit     = math.MaxInt32
	localZip64Size = 2_045_222_521 // the smallest size that exceeds zip64Limit when it grows by 5%
	version        = 20
	version64      = 45
	madeOnUnix     = 3 << 8
	epochDate      = 0x0021
	dosDirectory   = 0x10
)

// Writer writes an archive sequentially, with no data descriptors, comments or timestamps.
type Writer struct {
	out     io.Writer
	offset  int64
	count   int
	central []byte
	local   []byte
}

// NewWriter starts an archive on out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Add writes a member. body must write exactly h.CompressedSize raw bytes, and return that count.
func (w *Writer) Add(h Header, body func(io.Writer) (int64, error)) error {
	w.local = appendLocalHeader(w.local[:0], h)
	if _, err := w.out.Write(w.local); err != nil {
		return err
	}
	written, err := body(w.out)
	if err != nil {
		return err
	}
	if written != h.CompressedSize {
		return fmt.Errorf("member %s: wrote %d bytes, expected %d", h.Name, written, h.CompressedSize)
	}
	w.central = appendCentralHeader(w.central, h, w.offset)
	w.offset += int64(len(w.local)) + written
	w.count++
	return nil
}

// Close writes the central directory and the end records.
func (w *Writer) Close() error {
	b, size := w.central, int64(len(w.central))
	if w.count > zip64Marker16 || w.offset > zip64Limit || size > zip64Limit {
		b = le.AppendUint64(append(b, end64Signature...), end64Length-12)
		b = append16(b, version64, version64)
		b = append64(b, 0, int64(w.count), int64(w.count), size, w.offset)
		b = append32(append(b, locatorSignature...), 0)
		b = append32(append64(b, w.offset+size), 1)
	}
	count := min(w.count, zip64Marker16)
	b = append16(append(b, endSignature...), 0, 0, count, count)
	b = append16(append32(b, min(size, zip64Marker32), min(w.offset, zip64Marker32)), 0)
	_, err := w.out.Write(b)
	return err
}

func needsLocalZip64(h Header) bool { return h.Size >= localZip64Size || h.CompressedSize > zip64Limit }

func appendLocalHeader(b []byte, h Header) []byte {
	versionNeeded, extra := version, []byte(nil)
	if needsLocalZip64(h) {
		versionNeeded, extra = version64, encodeZip64Extra([]int64{h.Size, h.CompressedSize})
		h.Size, h.CompressedSize = zip64Marker32, zip64Marker32
	}
	b = appendCommonFields(append(b, localSignature...), h, versionNeeded, extra)
	return append(append(b, h.Name...), extra...)
}

func appendCentralHeader(b []byte, h Header, offset int64) []byte {
	versionNeeded := version
	if needsLocalZip64(h) || offset > zip64Limit {
		versionNeeded = version64
	}
	var zip64Values []int64
	if h.Size > zip64Limit || h.CompressedSize > zip64Limit {
		zip64Values = append(zip64Values, h.Size, h.CompressedSize)
		h.Size, h.CompressedSize = zip64Marker32, zip64Marker32
	}
	if offset > zip64Limit {
		zip64Values, offset = append(zip64Values, offset), zip64Marker32
	}
	extra := encodeZip64Extra(zip64Values)

	attributes := int64(modeRegular|0o644) << 16
	if h.IsDir() {
		attributes = (modeDirectory|0o755)<<16 | dosDirectory
	} else if h.Executable {
		attributes = (modeRegular | 0o755) << 16
	}
	b = append16(append(b, centralSignature...), madeOnUnix|versionNeeded)
	b = append16(appendCommonFields(b, h, versionNeeded, extra), 0, 0, 0)
	return append(append(append32(b, attributes, offset), h.Name...), extra...)
}

// appendCommonFields appends the fields that local and central headers have in common.
func appendCommonFields(b []byte, h Header, versionNeeded int, extra []byte) []byte {
	flags := 0
	if strings.ContainsFunc(h.Name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		flags = flagUTF8
	}
	b = append16(b, versionNeeded, flags, int(h.Method), 0, epochDate)
	b = append32(b, int64(h.CRC32), h.CompressedSize, h.Size)
	return append16(b, len(h.Name), len(extra))
}

func encodeZip64Extra(values []int64) []byte {
	if len(values) == 0 {
		return nil
	}
	return append64(append16(nil, zip64ExtraID, 8*len(values)), values...)
}

func append16(b []byte, values ...int) []byte {
	for _, value := range values {
		b = le.AppendUint16(b, uint16(value))
	}
	return b
}

func append32(b []byte, values ...int64) []byte {
	for _, value := range values {
		b = le.AppendUint32(b, uint32(value))
	}
	return b
}

func append64(b []byte, values ...int64) []byte {
	for _, value := range values {
		b = le.AppendUint64(b, uint64(value))
	}
	return b
}
