// Package download fetches files over HTTP into a content-addressed cache. It retries and resumes transfers, and
// omits credentials from its results and errors.
package download

import (
	"context"
	"fmt"
	"net/url"
	"sync/atomic"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/usercache"
)

// Result is a file in the cache.
type Result struct {
	Path   string // ends in the URL's file name
	URL    string // has no credentials
	SHA256 digest.SHA256
}

// Progress receives the number of bytes downloaded; total is negative if unknown. It may be nil.
type Progress func(done, total int64)

// AddTo returns the Progress of one of several concurrent transfers. It reports their sum, doneBytes, to p with no total.
func (p Progress) AddTo(doneBytes *atomic.Int64) Progress {
	if p == nil {
		return nil
	}
	var previous atomic.Int64
	return func(done, _ int64) { p(doneBytes.Add(max(0, done-previous.Swap(done))), -1) }
}

// Fetch returns the file whose digest is pin or the URL's #sha256=. With neither, it fails and reports the actual digest.
// The user must have given u; see FetchListed for other URLs.
func Fetch(ctx context.Context, u *url.URL, pin *digest.SHA256, progress Progress) (Result, error) {
	if digits := ParseFragment(u).GetHash("sha256"); digits != "" {
		fragmentPin, err := digest.Parse(digits)
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w", Redact(u), err)
		}
		if pin != nil && *pin != fragmentPin {
			return Result{}, fmt.Errorf("%s is pinned to SHA-256 %s, but its #sha256= is %s; remove the incorrect one", Redact(u), pin, fragmentPin)
		}
		pin = &fragmentPin
	}
	result, err := fetchToCache(ctx, WithDefaultLogin(u), pin, progress)
	switch {
	case err != nil:
		return Result{}, err
	case pin == nil:
		return Result{}, fmt.Errorf("%s is not pinned; if you trust the downloaded file, append #sha256=%s to the URL, or set `sha256` to %[2]s", result.URL, result.SHA256)
	case *pin != result.SHA256:
		return Result{}, &digest.MismatchError{Subject: result.URL, Expected: *pin, Actual: result.SHA256,
			Hint: "check the URL, and change the pin only if you trust the new file"}
	}
	return result, nil
}

// fetchToCache downloads u into the cache, unless expected is not nil and already cached.
func fetchToCache(ctx context.Context, u *url.URL, expected *digest.SHA256, progress Progress) (Result, error) {
	name, err := Filename(u)
	if err != nil {
		return Result{}, err
	}
	directory, err := usercache.FindDirectory("downloads")
	if err != nil {
		return Result{}, fmt.Errorf("cannot determine the download cache directory (%w); set XDG_CACHE_HOME to an absolute path", err)
	}
	c := cache(directory)
	result := func(sum digest.SHA256) Result { return Result{Path: c.path(sum, name), URL: Redact(u), SHA256: sum} }
	if expected != nil {
		if c.contains(ctx, *expected, name) {
			return result(*expected), nil
		}
		unlock, err := c.lock(ctx, *expected, name)
		if err != nil {
			return Result{}, err
		}
		defer unlock()
		if c.contains(ctx, *expected, name) {
			return result(*expected), nil
		}
	}

	t := &transfer{url: u, expected: expected, dir: c.incomingDir(), progress: progress}
	defer t.batch.Discard()
	if err := t.run(ctx); err != nil {
		return Result{}, err
	}
	sum := digest.Sum(t.hash)
	if t.isHTML && (expected == nil || *expected != sum) {
		// Reporting the digest would encourage the user to pin an error page.
		return Result{}, fmt.Errorf("%s serves an HTML page, such as a login or error page, not the file; check the URL and credentials", Redact(u))
	}
	return result(sum), c.add(ctx, t, name)
}
