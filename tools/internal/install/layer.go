package install

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/python/record"
)

const (
	// A batch ends at batchSize tar bytes. It grows up to maxBatchSize until it has minBatchZIPSize bytes of the
	// wheels, which amortize its gzip frame and Huffman tables. All three affect the layer's bytes.
	batchSize, maxBatchSize, minBatchZIPSize = 1 << 20, 4 << 20, 32 << 10
	// maxQueuedBatches bounds memory on large machines, where the diff ID determines the duration anyway.
	maxQueuedBatches = 8
	outputBufferSize = 256 << 10
)

// LayerDescriptor has the values that an image's manifest and configuration need.
type LayerDescriptor struct {
	MediaType string `json:"mediaType"`
	// Digest and Size are those of the compressed layer, and DiffID is the digest of the uncompressed tar.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
	DiffID string `json:"diffID"`
}

// Write writes the layer as a .tar.gz, and validates the wheels. After an error, the output must be discarded.
// progress, which may be nil, receives the installed bytes so far.
//
// Batches of entries are encoded in parallel. One goroutine hashes their tar bytes in order, and another
// hashes and writes their gzip bytes, so each member is inflated once and never held whole.
func (l *Layer) Write(ctx context.Context, out io.Writer, progress func(done, total int64)) (LayerDescriptor, error) {
	tarHash, gzipHash := sha256.New(), sha256.New()
	output := bufio.NewWriterSize(io.MultiWriter(gzipHash, out), outputBufferSize)
	descriptor := LayerDescriptor{MediaType: "application/vnd.oci.image.layer.v1.tar+gzip"}
	var doneBytes, totalBytes int64
	for _, entry := range l.entries {
		totalBytes += entry.estimateTarSize()
	}
	writeEntries := func(entries []layerEntry, isLast bool) error {
		return l.encodeBatches(ctx, entries, isLast, func(chunk []byte) {
			tarHash.Write(chunk)
			if doneBytes += int64(len(chunk)); progress != nil {
				progress(doneBytes, totalBytes)
			}
		}, func(part io.Reader) error {
			size, err := output.ReadFrom(part)
			descriptor.Size += size
			return err
		})
	}
	if err := writeEntries(l.entries, false); err != nil {
		return LayerDescriptor{}, err
	}
	// The RECORD files come last, because they need the hash of every member.
	records, err := l.generateRecords()
	if err == nil {
		err = writeEntries(records, true)
	}
	if err != nil {
		return LayerDescriptor{}, err
	}
	for _, plan := range l.plans {
		if err := plan.wheel.Validate(); err != nil {
			return LayerDescriptor{}, err
		}
	}
	err = output.Flush()
	descriptor.Digest, descriptor.DiffID = "sha256:"+digest.Sum(gzipHash).String(), "sha256:"+digest.Sum(tarHash).String()
	return descriptor, err
}

func (l *Layer) generateRecords() (entries []layerEntry, err error) {
	for _, plan := range l.plans {
		rows := make([]record.Row, len(plan.Files))
		for i, file := range plan.Files {
			if rows[i], err = plan.computeRow(file); err != nil {
				return nil, err
			}
		}
		entries = append(entries, layerEntry{File: plan.newRecordFile(rows), plan: plan})
	}
	return entries, nil
}

// encodeBatches passes the entries' tar bytes to hashTar and their gzip bytes to writeGzip, each in order.
// isLast appends the end-of-archive marker.
func (l *Layer) encodeBatches(ctx context.Context, entries []layerEntry, isLast bool, hashTar func([]byte), writeGzip func(io.Reader) error) error {
	group, ctx := errgroup.WithContext(ctx)
	queueLength := min(2*runtime.GOMAXPROCS(0), maxQueuedBatches)
	tarQueue, gzipQueue := make(chan *batchEncoder, queueLength), make(chan *batchEncoder, queueLength)
	group.Go(func() error {
		defer close(tarQueue)
		defer close(gzipQueue)
		for len(entries) > 0 {
			var batch []layerEntry
			batch, entries = cutBatch(entries)
			encoder, endsArchive := newBatchEncoder(ctx, l.prefix, len(batch)), isLast && len(entries) == 0
			if err := sendValue(ctx, tarQueue, encoder); err != nil {
				return err
			}
			group.Go(func() error { return encoder.encodeEntries(batch, endsArchive) })
			if err := sendValue(ctx, gzipQueue, encoder); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		for encoder := range tarQueue {
			for chunk := range encoder.tarChunks {
				hashTar(chunk.Bytes())
				releaseChunk(chunk)
			}
		}
		return nil
	})
	group.Go(func() error {
		for encoder := range gzipQueue {
			for part := range encoder.gzipParts {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				if err := writeGzip(part); err != nil {
					return err
				}
			}
		}
		return nil
	})
	// Wrapping may wait for the wheel's hash, which waits for running scans, so all batches must have ended.
	err := group.Wait()
	if failure, ok := errors.AsType[entryError](err); ok && failure.plan != nil {
		return wrapWheelError(failure.plan.wheel, failure.error)
	}
	return err
}

func cutBatch(entries []layerEntry) (batch, rest []layerEntry) {
	count := 0
	for tarSize, zipSize := int64(0), int64(0); count < len(entries) && (tarSize < batchSize || tarSize < maxBatchSize && zipSize < minBatchZIPSize); count++ {
		tarSize += entries[count].estimateTarSize()
		zipSize += entries[count].estimateZIPSize()
	}
	return entries[:count], entries[count:]
}

func (e layerEntry) estimateTarSize() int64 {
	return tarBlockSize + e.getSize() + getPaddingSize(e.getSize())
}

// estimateZIPSize returns a lower bound of the entry's bytes in its wheel: the data, and two headers with the name.
func (e layerEntry) estimateZIPSize() int64 {
	const localHeaderSize, centralHeaderSize = 30, 46
	if e.member == nil {
		return 0
	}
	return e.member.CompressedSize() + localHeaderSize + centralHeaderSize + 2*int64(len(e.member.Name()))
}

func (e layerEntry) isDirectory() bool { return strings.HasSuffix(e.Path, "/") }

func sendValue[T any](ctx context.Context, channel chan<- T, value T) error {
	select {
	case channel <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
