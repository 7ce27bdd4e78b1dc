package download

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// minProgressBytes is how far an attempt must advance beyond maxOffset to reset the failure count.
const minProgressBytes = 1 << 20

// A transfer downloads one URL to a temporary file, resuming over as many connections as needed.
type transfer struct {
	url      *url.URL
	expected *digest.SHA256 // may be nil
	dir      string
	progress Progress

	batch atomicfile.Batch // empty until the first response
	file  io.Writer
	hash  hash.Hash
	// offset is the number of bytes received, and maxOffset its maximum over all attempts. total is -1 while unknown.
	offset, total, maxOffset int64
	etag                     string
	isHTML, isRangeRefused   bool
	// previousSum is the digest of the last body whose completeness was unknown.
	previousSum *digest.SHA256
}

func (t *transfer) run(ctx context.Context) error {
	return retry(ctx, t.url, func() error {
		// The digest and byte ranges refer to the unencoded file.
		header := http.Header{"Accept-Encoding": {"identity"}}
		if t.offset > 0 && t.offset != t.total && !t.isRangeRefused {
			header.Set("Range", fmt.Sprintf("bytes=%d-", t.offset))
			if strings.HasPrefix(t.etag, `"`) { // If-Range does not allow a weak ETag
				header.Set("If-Range", t.etag)
			}
		}
		err := get(ctx, t.url, header, func(response *http.Response) error { return t.receive(ctx, response) })
		if _, isRefused := errors.AsType[statusError](err); isRefused && header.Get("Range") != "" {
			t.isRangeRefused, err = true, &transientError{error: err}
		}
		if failure, ok := errors.AsType[*transientError](err); ok {
			failure.progressed = t.offset >= t.maxOffset+minProgressBytes
			t.maxOffset = max(t.maxOffset, t.offset)
		}
		return err
	})
}

func (t *transfer) receive(ctx context.Context, response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		if err := t.restart(ctx, response); err != nil {
			return err
		}
	} else if t.offset == 0 || !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.offset)) {
		t.offset = 0
		return &transientError{error: errors.New("the server sent a byte range that was not requested")}
	} else if t.total < 0 {
		t.total = getTotalSize(response)
	}
	if _, err := io.CopyBuffer(t, response.Body, make([]byte, 256<<10)); err != nil {
		return err
	}
	if t.offset < t.total {
		return &transientError{error: fmt.Errorf("the server sent %d of %d bytes", t.offset, t.total)}
	}
	if t.total < 0 && !t.isHTML {
		return t.confirmEnd()
	}
	return nil
}

// getTotalSize returns the size of the whole file, or -1 if the response does not state it.
func getTotalSize(response *http.Response) int64 {
	if response.StatusCode == http.StatusOK {
		return response.ContentLength
	}
	_, length, _ := strings.Cut(response.Header.Get("Content-Range"), "/")
	if total, err := strconv.ParseInt(length, 10, 64); err == nil {
		return total
	}
	return -1
}

func isHTML(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}

// confirmEnd accepts a body of unknown length, which may be truncated, if it has the expected digest
// or if two attempts give the same one.
func (t *transfer) confirmEnd() error {
	sum := digest.Sum(t.hash)
	if t.expected != nil && sum == *t.expected || t.previousSum != nil && sum == *t.previousSum {
		return nil
	}
	t.previousSum = &sum
	return &transientError{error: fmt.Errorf("the response has no Content-Length, and may be truncated at %d bytes", t.offset)}
}

func (t *transfer) restart(ctx context.Context, response *http.Response) (err error) {
	if err := limits.Check("the file", response.ContentLength, limits.Archive); err != nil {
		return err
	}
	t.batch.Discard()
	t.offset, t.total, t.hash = 0, response.ContentLength, sha256.New()
	t.etag, t.isHTML = response.Header.Get("ETag"), isHTML(response)
	t.batch = *atomicfile.Begin(ctx, t.dir, atomicfile.Options{})
	t.file, err = t.batch.Create(rand.Text())
	return err
}

func (t *transfer) Write(p []byte) (int, error) {
	if t.offset+int64(len(p)) > limits.Archive {
		return 0, fmt.Errorf("the file is over the limit of %s", limits.FormatSize(limits.Archive))
	}
	n, err := t.file.Write(p)
	t.hash.Write(p[:n])
	t.offset += int64(n)
	if t.progress != nil {
		t.progress(t.offset, t.total)
	}
	return n, err
}
