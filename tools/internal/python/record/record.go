// Package record reads and writes a wheel's RECORD.
package record

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
)

// Row is the RECORD entry of one member.
type Row struct {
	Path      string
	Algorithm string // in lower case; "" if the row has no hash
	Digest    []byte // nil if the hash is absent, too weak or malformed
	Size      int64  // -1 if absent
}

// Parse parses RECORD leniently, and drops exact duplicates of the first row for a path.
// The caller must validate conflicting rows and unusable hashes.
func Parse(data []byte) ([]Row, error) {
	if err := limits.Check("RECORD", int64(len(data)), limits.Record); err != nil {
		return nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	// Every row has two commas, and the CSV reader allocates memory per field.
	commaCount := bytes.Count(data, []byte(","))
	if commaCount > 4*limits.RecordRows || bytes.Count(data, []byte("\n")) > limits.RecordRows {
		return nil, fmt.Errorf("RECORD exceeds the limit of %d rows", limits.RecordRows)
	}
	reader := csv.NewReader(bytes.NewReader(data))
	reader.FieldsPerRecord, reader.LazyQuotes, reader.ReuseRecord = -1, true, true

	rows := make([]Row, 0, min(commaCount/2, limits.Members))
	firstIndexByPath := make(map[string]int32, cap(rows))
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		if len(fields) == 1 && strings.TrimSpace(fields[0]) == "" {
			continue
		}
		row, err := parseRow(fields)
		if err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if i, repeated := firstIndexByPath[row.Path]; !repeated {
			firstIndexByPath[row.Path] = int32(len(rows))
		} else if rows[i].equal(row) {
			continue
		}
		rows = append(rows, row)
	}
}

func parseRow(fields []string) (Row, error) {
	for len(fields) < 3 {
		fields = append(fields, "")
	}
	// Some writers leave a path's commas unquoted. The hash and size fields never contain one.
	last := len(fields) - 1
	path := strings.Join(fields[:last-1], ",")
	hash, size := strings.TrimSpace(fields[last-1]), strings.TrimSpace(fields[last])

	row := Row{Path: strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "./"), Size: -1}
	if row.Path == "" {
		return row, errors.New("expected PATH,HASH,SIZE, found no path")
	}
	if size != "" {
		var err error
		if row.Size, err = strconv.ParseInt(size, 10, 64); err != nil || row.Size < 0 {
			return row, fmt.Errorf("expected the size of %.200q in bytes, found %.60q", path, size)
		}
	}
	row.Algorithm, row.Digest = parseHash(hash)
	return row, nil
}

func (r Row) equal(other Row) bool {
	return r.Algorithm == other.Algorithm && bytes.Equal(r.Digest, other.Digest) && r.Size == other.Size
}

// Format writes rows sorted by path, byte for byte as Python's csv module does with LF line endings.
func Format(rows []Row) []byte {
	const typicalSuffixLength = len(",sha256=,1234567890\n") + 43
	sorted, size := make([]*Row, len(rows)), 0
	for i := range rows {
		sorted[i] = &rows[i]
		size += len(rows[i].Path) + typicalSuffixLength
	}
	slices.SortStableFunc(sorted, func(a, b *Row) int { return strings.Compare(a.Path, b.Path) }) // fast on nearly sorted input

	out := make([]byte, 0, size)
	for _, row := range sorted {
		// encoding/csv would also quote a path that starts with a space.
		if strings.ContainsAny(row.Path, ",\"\r\n") {
			out = append(out, `"`+strings.ReplaceAll(row.Path, `"`, `""`)+`"`...)
		} else {
			out = append(out, row.Path...)
		}
		out = append(out, ',')
		if row.Algorithm != "" {
			out = append(append(out, row.Algorithm...), '=')
			out = base64.RawURLEncoding.AppendEncode(out, row.Digest)
		}
		out = append(out, ',')
		if row.Size >= 0 {
			out = strconv.AppendInt(out, row.Size, 10)
		}
		out = append(out, '\n')
	}
	return out
}
