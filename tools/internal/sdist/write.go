package sdist

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"io"
	"strings"
	"time"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// gzipHeader has no file name, timestamp or operating system, for reproducibility.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

// Wheels are ZIP files, which cannot store a time before 1980 in any time zone. An edited file is a
// day newer, so that make and Cython regenerate the files that upstream derived from it.
const (
	defaultModTime = 315619200 // 1980-01-02T00:00:00Z
	editedModTime  = defaultModTime + 24*60*60
)

// Suffix ends an sdist's file name.
const Suffix = ".tar.gz"

// Write writes the sdist, with the stem of filename as its root directory.
func (a *Archive) Write(ctx context.Context, output io.Writer, filename string) (manifest.Archive, error) {
	written := manifest.Archive{Filename: filename}
	names, err := a.PlanLayout()
	if err != nil {
		return written, err
	}
	hash := &countingHash{Hash: sha256.New()}
	err = a.writeTarGz(ctx, io.MultiWriter(output, hash), strings.TrimSuffix(filename, Suffix), names)
	written.SHA256, written.Size = digest.Sum(hash), hash.size
	return written, err
}

type countingHash struct {
	hash.Hash
	size int64
}

func (h *countingHash) Write(p []byte) (int, error) {
	h.size += int64(len(p))
	return h.Hash.Write(p)
}

// writeTarGz writes the named members under root, as one pax archive in one gzip stream.
func (a *Archive) writeTarGz(ctx context.Context, out io.Writer, root string, names []string) error {
	if _, err := io.WriteString(out, gzipHeader); err != nil {
		return err
	}
	pipeReader, pipeWriter := io.Pipe()
	trailer := new(gzipTrailer)
	done := make(chan struct{})
	go func() {
		defer close(done)
		pipeWriter.CloseWithError(a.writeTar(io.MultiWriter(trailer, pipeWriter), root, names))
	}()
	err := deflate.Compress(out, userfile.NewContextReader(ctx, pipeReader))
	pipeReader.CloseWithError(err)
	if <-done; err != nil {
		return err
	}
	return binary.Write(out, binary.LittleEndian, trailer)
}

// gzipTrailer accumulates the CRC-32 and size of the uncompressed data.
type gzipTrailer struct{ CRC, Size uint32 }

func (c *gzipTrailer) Write(p []byte) (int, error) {
	c.CRC = crc32.Update(c.CRC, crc32.IEEETable, p)
	c.Size += uint32(len(p))
	return len(p), nil
}

func (a *Archive) writeTar(out io.Writer, root string, names []string) error {
	buffered := bufio.NewWriterSize(out, bufferSize)
	entries := tar.NewWriter(buffered)
	buffer := make([]byte, bufferSize)
	for _, name := range append([]string{""}, names...) {
		m := a.members[name]
		if err := entries.WriteHeader(newTarHeader(root+"/"+name, m)); err != nil {
			return err
		}
		if m != nil && m.linkTarget == "" {
			if _, err := io.CopyBuffer(entries, m.newReader(), buffer); err != nil {
				return err
			}
		}
	}
	if err := entries.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// newTarHeader returns a directory's header if m is nil.
func newTarHeader(name string, m *member) *tar.Header {
	header := &tar.Header{Format: tar.FormatPAX, Name: name, Mode: 0o755, ModTime: time.Unix(defaultModTime, 0)}
	switch {
	case m == nil:
		header.Typeflag = tar.TypeDir
	case m.linkTarget != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, m.linkTarget
	default:
		header.Typeflag, header.Size = tar.TypeReg, m.contents.Size()
		if !m.executable {
			header.Mode = 0o644
		}
		if m.edited {
			header.ModTime = time.Unix(editedModTime, 0)
		}
	}
	return header
}
