package wheel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// archive is the upstream file.
type archive struct {
	// ctx ends with the caller's context or at close. Unlike Wheel.ctx it outlives a failed
	// operation, because wrapError needs the file's hash.
	ctx         context.Context
	cancel      context.CancelCauseFunc
	file        *os.File
	initialInfo os.FileInfo
	pin         *digest.SHA256
	scan        *ScanResult
	entries     []*entry
	// totalBytes is the uncompressed size of all entries, and scannedBytes the validated part of it.
	totalBytes, scannedBytes atomic.Int64
	hashes                   *hashScheduler
	// background tracks the goroutine that calls computeSHA256Once early.
	computeSHA256Once func() (digest.SHA256, error)
	background        sync.WaitGroup
}

var (
	errChanged      = errors.New("the file changed while it was being read; try again once nothing writes to it")
	errScanMismatch = errors.New("the scan result belongs to a different file")
	errClosed       = errors.New("the wheel is closed")
)

func openArchive(ctx context.Context, path string, options Options) (*archive, error) {
	file, err := userfile.OpenArchive(path)
	if err != nil {
		return nil, err
	}
	a := &archive{file: file, pin: options.Pin, scan: options.Scan, hashes: &hashScheduler{expectsOutput: options.WillWrite}}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	if a.initialInfo, err = file.Stat(); err != nil {
		a.close()
		return nil, err
	}
	a.computeSHA256Once = sync.OnceValues(a.computeSHA256)
	if options.Identify || a.pin != nil || a.scan != nil {
		a.background.Go(func() { _, _ = a.computeSHA256Once() }) // later calls return the same result
	}
	return a, nil
}

func (a *archive) getSHA256() (digest.SHA256, error) {
	a.hashes.update(func() { a.hashes.isInputAwaited = true })
	return a.computeSHA256Once()
}

func (a *archive) size() int64 { return a.initialInfo.Size() }

func (a *archive) close() {
	a.cancel(errClosed)
	a.background.Wait()
	_ = a.file.Close() // read-only
}

func (a *archive) computeSHA256() (digest.SHA256, error) {
	stream := a.hashes.newStream(a.ctx, io.Discard)
	defer stream.close()
	if _, err := stream.ReadFrom(io.NewSectionReader(a, 0, a.size())); err != nil {
		return digest.SHA256{}, err
	}
	sum, _, err := stream.finish()
	return sum, err
}

// identify does not wait for the hash if there is a scan result; checkHashes verifies that later.
func (a *archive) identify() (manifest.Archive, error) {
	if a.scan != nil {
		return a.scan.Archive, nil
	}
	sum, err := a.getSHA256()
	return manifest.Archive{Filename: filepath.Base(a.file.Name()), SHA256: sum, Size: a.size()}, err
}

// ReadAt reports a truncated file as errChanged.
func (a *archive) ReadAt(p []byte, offset int64) (int, error) {
	n, err := a.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		if offset+int64(n) >= a.size() {
			return n, err
		}
		err = errChanged
	}
	return n, a.tagError(err)
}

func (a *archive) isStatUnchanged() bool {
	info, err := a.file.Stat()
	return err == nil && info.Size() == a.size() && changeTime(info) == changeTime(a.initialInfo)
}

// validate fails if the file was modified since it was opened, or does not have the expected hash.
func (a *archive) validate() error {
	// The hash comes first, so that checkUnchanged also covers the time spent hashing.
	hashErr := a.checkHashes()
	if err := a.checkUnchanged(); err != nil {
		return err
	}
	return hashErr
}

func (a *archive) checkHashes() error {
	if a.pin == nil && a.scan == nil {
		return nil
	}
	actual, err := a.getSHA256()
	switch {
	case err != nil:
		return err
	case a.pin != nil && actual != *a.pin:
		return &digest.MismatchError{Expected: *a.pin, Actual: actual, Hint: "download it again, or update the pin if the change is expected"}
	case a.scan != nil && actual != a.scan.Archive.SHA256:
		return fmt.Errorf("%w: %w", errScanMismatch, &digest.MismatchError{Expected: a.scan.Archive.SHA256, Actual: actual})
	}
	return nil
}

func (a *archive) checkUnchanged() error {
	info, err := a.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() != a.size() || !info.ModTime().Equal(a.initialInfo.ModTime()) {
		return errChanged
	}
	if changeTime(info) == changeTime(a.initialInfo) {
		return nil
	}
	// Only ctime changed: either a write that restored mtime, or a new hard link, as sandboxes create.
	initial, err := a.getSHA256()
	if err != nil {
		return err
	}
	if current, err := a.computeSHA256(); err != nil || current == initial {
		return err
	}
	return errChanged
}
