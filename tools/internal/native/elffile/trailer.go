package elffile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// trailerSignatures are the magic strings of payloads that programs locate from the end of their own file.
var trailerSignatures = [...]struct{ signature, description string }{
	{"PK\x05\x06", "a ZIP archive"},
	{"MEI\x0c\x0b\x0a\x0b\x0e", "a PyInstaller archive"},
	{"~Module signature appended~", "a signature"},
	{"d3n0l4nd", "a Deno bundle"},
	{"---- Bun! ----", "a Bun bundle"},
}

// findTrailerOffset returns the end of what the headers describe.
func (f *File) findTrailerOffset() (end uint64, err error) {
	used, err := f.listUsedExtents()
	for _, u := range used {
		end = max(end, min(u.end(), f.size))
	}
	return end, err
}

// HasTrailer reports whether data that no header describes follows the last section. A program may locate such data by
// its offset, which deleting bytes would change.
func (f *File) HasTrailer() (bool, error) {
	trailer, err := f.findTrailer()
	return trailer != nil, err
}

// findTrailer returns nil if at most a page of zeros follows the last section.
func (f *File) findTrailer() (*io.SectionReader, error) {
	start, err := f.findTrailerOffset()
	if err != nil {
		return nil, err
	}
	if f.size-start <= f.maxPageSize() {
		data, err := f.readExtent("the data after the last section", extent{start, f.size - start}, f.maxPageSize())
		if err != nil || !slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) {
			return nil, err
		}
	}
	return io.NewSectionReader(f.source, int64(start), int64(f.size-start)), nil
}

// OpenTrailer returns the data that HasTrailer detects, or nil.
func (f *File) OpenTrailer() *io.SectionReader {
	trailer, _ := f.findTrailer() // a header that points past the end leaves no trailer
	return trailer
}

// checkTrailer rejects a file with trailing data that is located relative to the end of the file, since appending would
// break it. Other trailing data keeps its offset.
func (f *File) checkTrailer() error {
	const searchLimit = 66 << 10 // a ZIP archive's end record and a maximum-length comment
	start, err := f.findTrailerOffset()
	if err != nil || start == f.size {
		return nil //nolint:nilerr // a header that points past the end leaves no trailer
	}
	size := min(f.size-start, searchLimit)
	end, err := f.readExtent("the data after the last section", extent{f.size - size, size}, searchLimit)
	if err != nil {
		return err
	}
	if description := describeTrailer(end, extent{start, f.size - start}); description != "" {
		return fmt.Errorf("the edit must append to the file, but the trailing data at offset %d is %s, which is located from the end of the file", start, description)
	}
	return nil
}

func describeTrailer(end []byte, trailer extent) string {
	for _, known := range trailerSignatures {
		if bytes.Contains(end, []byte(known.signature)) {
			return known.description
		}
	}
	// Custom formats end in a short footer that holds the payload's offset or length.
	const footer = 32
	for position := max(len(end)-footer, 0); position+4 <= len(end); position++ {
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			if n := uint64(order.Uint32(end[position:])); n == trailer.offset || n > 0 && n <= trailer.size && trailer.size-n <= footer {
				return "data that ends in its own offset or length"
			}
		}
	}
	return ""
}
