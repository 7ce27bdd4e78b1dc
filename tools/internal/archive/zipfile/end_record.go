package zipfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"rules_rewheel/tools/internal/base/limits"
)

// ErrNotZIP means that no end record was found.
var ErrNotZIP = errors.New("is not a ZIP archive")

var errMultipleDisks = errors.New("spans several disks")

// centralDirectory is the location, size and entry count of the central directory.
type centralDirectory struct{ offset, size, count uint64 }

func findCentralDirectory(src io.ReaderAt, size int64) (centralDirectory, error) {
	record, recordOffset, err := findEndRecord(src, size)
	if err != nil {
		return centralDirectory{}, err
	}
	dir := centralDirectory{count: uint64(le.Uint16(record[10:])), size: uint64(le.Uint32(record[12:])), offset: uint64(le.Uint32(record[16:]))}
	isFirstDisk := func(disk uint16) bool { return disk == 0 || disk == zip64Marker16 }
	if !isFirstDisk(le.Uint16(record[4:])) || !isFirstDisk(le.Uint16(record[6:])) || le.Uint16(record[8:]) != le.Uint16(record[10:]) {
		return centralDirectory{}, errMultipleDisks
	}

	end := uint64(recordOffset)
	if recordOffset >= locatorLength+end64Length {
		zip64Records := make([]byte, end64Length+locatorLength)
		if _, err := src.ReadAt(zip64Records, recordOffset-int64(len(zip64Records))); err != nil {
			return centralDirectory{}, wrapReadError(err)
		}
		if bytes.HasPrefix(zip64Records[end64Length:], []byte(locatorSignature)) {
			end -= uint64(len(zip64Records))
			if dir, err = parseZip64End(dir, zip64Records, end); err != nil {
				return centralDirectory{}, err
			}
		}
	}

	switch {
	case dir.count > limits.Members:
		return centralDirectory{}, fmt.Errorf("has %d members, over the limit of %d", dir.count, limits.Members)
	case dir.size > limits.CentralDirectory:
		return centralDirectory{}, fmt.Errorf("has a central directory of %d bytes, over the limit of %s", dir.size, limits.FormatSize(limits.CentralDirectory))
	case dir.offset > end || dir.size != end-dir.offset:
		return centralDirectory{}, errors.New("has a central directory whose offset does not match its end record: bytes were inserted or removed")
	case dir.count*centralLength > dir.size:
		return centralDirectory{}, errCountMismatch
	}
	return dir, nil
}

// findEndRecord finds the record whose comment ends the file. Like uv, it allows NUL padding.
func findEndRecord(src io.ReaderAt, size int64) (record []byte, offset int64, err error) {
	tail := make([]byte, min(size, endLength+zip64Marker16))
	start := size - int64(len(tail))
	if _, err := io.ReadFull(io.NewSectionReader(src, start, int64(len(tail))), tail); err != nil {
		return nil, 0, wrapReadError(err)
	}
	unpaddedLength := len(bytes.TrimRight(tail, "\x00"))
	err = ErrNotZIP
	for position := len(tail); ; {
		if position = bytes.LastIndex(tail[:position], []byte(endSignature)); position < 0 {
			return nil, 0, err
		}
		if position+endLength > len(tail) {
			continue
		}
		switch end := position + endLength + int(le.Uint16(tail[position+20:])); {
		case end < unpaddedLength:
			err = errors.New("has trailing bytes after the end of the ZIP archive")
		case end <= len(tail):
			return tail[position:], start + int64(position), nil
		}
	}
}

// parseZip64End parses the ZIP64 end record and its locator, which start at offset.
func parseZip64End(dir32 centralDirectory, records []byte, offset uint64) (centralDirectory, error) {
	locator := records[end64Length:]
	if !bytes.HasPrefix(records, []byte(end64Signature)) || le.Uint64(locator[8:]) != offset {
		return centralDirectory{}, errors.New("has a ZIP64 end record that is misplaced or carries extra data")
	}
	if le.Uint32(locator[4:]) != 0 || le.Uint32(locator[16:]) > 1 || le.Uint64(records[16:]) != 0 || le.Uint64(records[24:]) != le.Uint64(records[32:]) {
		return centralDirectory{}, errMultipleDisks
	}
	dir := centralDirectory{count: le.Uint64(records[32:]), size: le.Uint64(records[40:]), offset: le.Uint64(records[48:])}
	matches := func(value, value64, marker uint64) bool { return value == value64 || value == marker }
	if !matches(dir32.count, dir.count, zip64Marker16) || !matches(dir32.size, dir.size, zip64Marker32) || !matches(dir32.offset, dir.offset, zip64Marker32) {
		return centralDirectory{}, errors.New("has two end records that disagree")
	}
	return dir, nil
}
