package zipfile

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"rules_rewheel/tools/internal/base/limits"
)

// Entry is a member of an archive that was read.
type Entry struct {
	Header
	// DataOffset is where the member's CompressedSize raw bytes start.
	DataOffset int64
	// TrailingBytes counts the bytes after the member that belong to no member. A streaming reader may parse them as
	// additional members.
	TrailingBytes int64

	headerOffset int64
	flags        uint16
}

var errCountMismatch = errors.New("has a central directory that does not contain the declared number of members")

// Read returns an archive's members in central directory order, after checking that none overlap and that local and
// central headers agree. Error messages are predicates: the caller prefixes the archive's name.
func Read(src io.ReaderAt, size int64) ([]Entry, error) {
	dir, err := findCentralDirectory(src, size)
	if err != nil {
		return nil, err
	}
	central := bufio.NewReaderSize(io.NewSectionReader(src, int64(dir.offset), int64(dir.size)), int(min(dir.size, 1<<18)))
	entries := make([]Entry, dir.count)
	var expanded int64
	for i := range entries {
		if err := entries[i].readCentralHeader(central); err != nil {
			return nil, err
		}
		if expanded += entries[i].Size; expanded > limits.Expanded {
			return nil, fmt.Errorf("expands to more than the limit of %s", limits.FormatSize(limits.Expanded))
		}
	}
	if _, err := central.Peek(1); !errors.Is(err, io.EOF) {
		return nil, errCountMismatch
	}
	return entries, checkLayout(src, entries, int64(dir.offset))
}

func (e *Entry) readCentralHeader(central *bufio.Reader) error {
	header, err := central.Peek(centralLength)
	if err != nil && !errors.Is(err, io.EOF) {
		return wrapReadError(err)
	} else if err != nil || string(header[:4]) != centralSignature {
		return errCountMismatch
	}
	nameEnd := centralLength + int(le.Uint16(header[28:]))
	extraEnd := nameEnd + int(le.Uint16(header[30:]))
	if header, err = central.Peek(extraEnd + int(le.Uint16(header[32:]))); errors.Is(err, io.EOF) {
		return errors.New("has a central directory that is truncated")
	} else if err != nil {
		return wrapReadError(err)
	}
	e.flags, e.Method, e.CRC32 = le.Uint16(header[8:]), le.Uint16(header[10:]), le.Uint32(header[16:])
	e.Name = decodeName(header[centralLength:nameEnd], e.flags)
	e.CompressedSize, e.Size, e.headerOffset = int64(le.Uint32(header[20:])), int64(le.Uint32(header[24:])), int64(le.Uint32(header[42:]))
	if disk := le.Uint16(header[34:]); disk != 0 && disk != zip64Marker16 {
		return errMultipleDisks
	}
	if err := e.readExtraFields(header[nameEnd:extraEnd], header[centralLength:nameEnd], &e.Size, &e.CompressedSize, &e.headerOffset); err != nil {
		return e.errorf("whose %w", err)
	}
	mode := le.Uint32(header[38:]) >> 16
	e.Executable = mode&0o111 != 0
	if err := e.checkSupported(mode & modeType); err != nil {
		return err
	}
	_, err = central.Discard(len(header))
	return err
}

func (e *Entry) checkSupported(fileType uint32) error {
	switch {
	case fileType == modeSymlink:
		return e.errorf("that is a symlink")
	case fileType == modeDirectory && !e.IsDir():
		return e.errorf("that is marked as a directory but named as a file")
	case fileType != 0 && fileType != modeRegular && fileType != modeDirectory:
		return e.errorf("that is a device or other special file")
	case e.flags&flagEncrypted != 0:
		return e.errorf("that is encrypted")
	case e.Method != Stored && e.Method != Deflated:
		return e.errorf("that uses compression method %d; installers only agree on stored and deflate", e.Method)
	case e.Size > limits.Member:
		return e.errorf("of %d bytes, over the limit of %s", e.Size, limits.FormatSize(limits.Member))
	case e.Method == Stored && e.Size != e.CompressedSize:
		return e.errorf("that is stored in %d bytes but declares %d", e.CompressedSize, e.Size)
	case e.IsDir() && e.Size != 0:
		return e.errorf("that is a directory with a nonzero size")
	}
	return nil
}

func (e *Entry) errorf(format string, args ...any) error {
	return fmt.Errorf("has a member %.200q "+format, append([]any{e.Name}, args...)...)
}

// decodeName treats a name without the UTF-8 flag as UTF-8 if it is valid, since zip(1) writes such names.
func decodeName(raw []byte, flags uint16) string {
	if flags&flagUTF8 == 0 && !utf8.Valid(raw) {
		raw, _ = charmap.CodePage437.NewDecoder().Bytes(raw) // CP437 maps every byte
	}
	return string(raw)
}

// readExtraFields replaces each field that holds zip64Marker32 with its value from the ZIP64 extra field, and rejects
// extra fields that ZIP readers interpret differently.
func (e *Entry) readExtraFields(extra, rawName []byte, fields ...*int64) error {
	hasZip64 := false
	for len(extra) >= 4 {
		id, end := le.Uint16(extra), 4+int(le.Uint16(extra[2:]))
		if end > len(extra) {
			return errors.New("extra field overruns its header")
		}
		switch values := extra[4:end]; id {
		case zip64ExtraID:
			if hasZip64 {
				return errors.New("ZIP64 field occurs twice")
			}
			if hasZip64 = readZip64(values, fields); !hasZip64 {
				return errors.New("ZIP64 field is too short or out of range")
			}
		case unicodePathExtraID:
			// Layout: version, CRC of the header's name, UTF-8 name. Only some installers use this field.
			if len(values) > 5 && le.Uint32(values[1:]) == crc32.ChecksumIEEE(rawName) && string(values[5:]) != e.Name {
				return fmt.Errorf("its Unicode path extra field declares a second name, %.200q", values[5:])
			}
		}
		extra = extra[end:]
	}
	return nil
}

func readZip64(values []byte, fields []*int64) (ok bool) {
	for _, field := range fields {
		if *field != zip64Marker32 {
			continue
		}
		// The bound keeps sums of sizes and offsets from overflowing.
		if len(values) < 8 || le.Uint64(values) > math.MaxInt64/4 {
			return false
		}
		*field, values = int64(le.Uint64(values)), values[8:]
	}
	return true
}

func wrapReadError(err error) error { return fmt.Errorf("cannot be read: %w", err) }
