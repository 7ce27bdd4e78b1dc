// Package userfile reads user-supplied files, subject to a size limit.
package userfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// Open opens path, and fails if its size exceeds limit.
func Open(path string, limit int64) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = limits.Check(path, info.Size(), limit)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// OpenArchive is Open for a wheel or an sdist, which must be a regular file.
func OpenArchive(path string) (*os.File, error) {
	// Opening a FIFO would block, so stat it first.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return Open(path, limits.Archive)
}

// Read returns a file's exact bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := Open(path, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Open cannot check the size of a pipe.
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s", path, limits.FormatSize(limit))
	}
	return data, nil
}

// ReadText reads a file and applies DecodeText.
func ReadText(path string, limit int64) ([]byte, error) {
	data, err := Read(path, limit)
	if err != nil {
		return nil, err
	}
	return DecodeText(data)
}

// DecodeText removes a byte order mark, and converts UTF-16 that has one to UTF-8. Other input is returned unchanged.
func DecodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// NewContextReader returns a reader that fails once ctx is canceled. It does not interrupt a blocked Read.
func NewContextReader(ctx context.Context, r io.Reader) io.Reader { return contextReader{ctx, r} }

type contextReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}

// ComputeSHA256 hashes the file at path. Like OpenArchive, it requires a regular file within limits.Archive.
func ComputeSHA256(ctx context.Context, path string) (digest.SHA256, error) {
	file, err := OpenArchive(path)
	if err != nil {
		return digest.SHA256{}, err
	}
	defer file.Close()
	sum, _, err := digest.OfReader(NewContextReader(ctx, file))
	return sum, err
}
