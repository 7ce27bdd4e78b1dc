package install

import (
	"archive/tar"
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/archive/zipfile"
)

const (
	tarBlockSize = 512
	// layerTimestamp is 2000-01-01, in Unix seconds. Python's zipfile rejects files older than 1980.
	layerTimestamp = 946684800
	// maxRecompressedSize bounds memory. A larger member has over 8 KiB of compressed bytes.
	maxRecompressedSize = 8 << 20
	// A batch queues at most maxQueuedChunks of chunkSize bytes for the diff ID.
	chunkSize, maxQueuedChunks = 256 << 10, 16
)

var chunkPool = sync.Pool{New: func() any { return bytes.NewBuffer(make([]byte, 0, chunkSize)) }}

func releaseChunk(chunk *bytes.Buffer) {
	chunk.Reset()
	chunkPool.Put(chunk)
}

// batchEncoder encodes consecutive entries as tar bytes, and as gzip members with the same contents.
type batchEncoder struct {
	ctx    context.Context
	prefix string
	// Both channels are closed when encodeEntries returns.
	tarChunks chan *bytes.Buffer
	gzipParts chan io.Reader
	chunk     *bytes.Buffer // the tar bytes that have not been sent yet
	pending   *bytes.Buffer // the headers, padding and small files that have not been compressed yet
	// pendingBudget is the size of the gzip member for pending at which the layer would outgrow the wheels.
	pendingBudget int64
}

// entryError is the failure of an entry of plan, which is nil for a directory.
type entryError struct {
	error
	plan *Plan
}

func (e entryError) Unwrap() error { return e.error }

func newBatchEncoder(ctx context.Context, prefix string, entryCount int) *batchEncoder {
	return &batchEncoder{
		ctx: ctx, prefix: prefix,
		tarChunks: make(chan *bytes.Buffer, maxQueuedChunks),
		// An entry sends at most two parts, and sending must not wait for the output.
		gzipParts: make(chan io.Reader, 2*entryCount+1),
	}
}

func (b *batchEncoder) encodeEntries(entries []layerEntry, endsArchive bool) error {
	defer close(b.tarChunks)
	defer close(b.gzipParts)
	b.chunk, b.pending = chunkPool.Get().(*bytes.Buffer), chunkPool.Get().(*bytes.Buffer)
	defer releaseChunk(b.pending)
	for _, entry := range entries {
		if err := b.encodeEntry(entry); err != nil {
			return entryError{err, entry.plan}
		}
	}
	if endsArchive {
		b.pending.Write(make([]byte, 2*tarBlockSize))
	}
	if err := b.compressPending(); err != nil {
		return err
	}
	return sendValue(b.ctx, b.tarChunks, b.chunk)
}

func (b *batchEncoder) encodeEntry(entry layerEntry) error {
	file, err := entry.plan.resolveScript(entry.File)
	if err != nil {
		return err
	}
	header := tar.Header{
		Typeflag: tar.TypeReg, Name: b.prefix + file.Path, Size: file.getSize(), Mode: 0o644,
		ModTime: time.Unix(layerTimestamp, 0), Format: tar.FormatPAX,
	}
	if entry.isDirectory() {
		header.Typeflag = tar.TypeDir
	}
	if entry.executable {
		header.Mode = 0o755
	}
	if err := tar.NewWriter(b.pending).WriteHeader(&header); err != nil {
		return err
	}
	b.pendingBudget += entry.estimateZIPSize()
	switch {
	case file.member == nil:
		b.pending.Write(file.text)
	case file.member.CompressedSize() < getMinReusedSize(b.prefix) && header.Size <= maxRecompressedSize:
		_, err = file.member.WriteTo(b.pending)
	default:
		err = b.reuseMember(file)
	}
	var padding [tarBlockSize]byte
	b.pending.Write(padding[:getPaddingSize(header.Size)])
	return err
}

// getMinReusedSize returns the compressed size from which a member's bytes are reused. That costs two gzip
// members and a tar header that is compressed alone, which must stay near 2% of the member. Only the
// prefix counts, since a ZIP archive stores the name too. Smaller members are compressed together with their headers.
func getMinReusedSize(prefix string) int64 { return 2048 + 48*int64(len(prefix)) }

func getPaddingSize(size int64) int64 { return -size & (tarBlockSize - 1) }

// reuseMember sends the member's raw bytes as a gzip member, and validates it while it sends the tar bytes.
func (b *batchEncoder) reuseMember(file File) error {
	b.pendingBudget -= file.member.CompressedSize() * 98 / 100
	if err := b.compressPending(); err != nil {
		return err
	}
	method, raw, err := file.member.Compressed()
	if err != nil {
		return err
	}
	stream := io.Reader(raw)
	if method != zipfile.Deflated {
		stream = newStoredStream(raw)
	}
	b.gzipParts <- newGzipMember(stream, file.member.CRC32(), file.member.Size())
	_, err = file.member.WriteTo(b)
	return err
}

func (b *batchEncoder) compressPending() error {
	contents := b.pending.Bytes()
	if len(contents) == 0 {
		return nil
	}
	defer b.pending.Reset()
	stream, err := compressWithinBudget(contents, b.pendingBudget-gzipFrameSize)
	if err != nil {
		return err
	}
	b.pendingBudget = 0
	b.gzipParts <- newGzipMember(bytes.NewReader(stream), crc32.ChecksumIEEE(contents), int64(len(contents)))
	_, err = b.Write(contents)
	return err
}

// compressWithinBudget uses the slow encoder only if the output of the fast one is over budget bytes.
func compressWithinBudget(contents []byte, budget int64) ([]byte, error) {
	var stream bytes.Buffer
	if err := deflate.Compress(&stream, bytes.NewReader(contents)); err != nil || int64(stream.Len()) <= budget {
		return stream.Bytes(), err
	}
	best, err := deflate.CompressBest(contents)
	if len(best) < stream.Len() {
		return best, err
	}
	return stream.Bytes(), err
}

// Write appends to the tar bytes.
func (b *batchEncoder) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if b.chunk.Len() == chunkSize {
			if err := sendValue(b.ctx, b.tarChunks, b.chunk); err != nil {
				return len(p) - len(rest), err
			}
			b.chunk = chunkPool.Get().(*bytes.Buffer)
		}
		count, _ := b.chunk.Write(rest[:min(len(rest), chunkSize-b.chunk.Len())])
		rest = rest[count:]
	}
	return len(p), nil
}
