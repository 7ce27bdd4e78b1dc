package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxAttempts    = 5
	maxRedirects   = 10
	maxRetryAfter  = 30 * time.Second
	idleTimeout    = 30 * time.Second
	initialBackoff = 500 * time.Millisecond
)

// ErrNotFound is returned for HTTP status 404.
var ErrNotFound error = statusError(http.StatusNotFound)

// A statusError is an HTTP status code. It omits the server's reason phrase, which could echo the request.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("%d %s", int(e), http.StatusText(int(e))) }

// A transientError is a failure that is retried.
type transientError struct {
	error
	retryAfter time.Duration
	// progressed resets the failure count: the attempt advanced by at least minProgressBytes.
	progressed bool
}

// retry calls attempt with exponential backoff until it succeeds or fails permanently, and names u in the error.
func retry(ctx context.Context, u *url.URL, attempt func() error) error {
	for failureCount := 1; ; failureCount++ {
		err := attempt()
		if err == nil {
			return nil
		}
		failure, isTransient := errors.AsType[*transientError](err)
		if !isTransient || ctx.Err() != nil {
			return fmt.Errorf("download %s: %w", Redact(u), cmp.Or(context.Cause(ctx), err))
		}
		if failure.progressed {
			failureCount = 1
		}
		if failureCount == maxAttempts {
			return fmt.Errorf("download %s: %w; failed after %d attempts", Redact(u), err, maxAttempts)
		}
		select {
		case <-time.After(max(initialBackoff<<(failureCount-1), min(failure.retryAfter, maxRetryAfter))):
		case <-ctx.Done():
			return fmt.Errorf("download %s: %w", Redact(u), context.Cause(ctx))
		}
	}
}

// get makes one attempt and passes a successful response to read. It follows redirects itself, since http.Client
// would leak the query in Referer, send credentials to other ports and subdomains, and quote URLs in its errors.
func get(ctx context.Context, original *url.URL, header http.Header, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeoutErr := fmt.Errorf("timeout: no data received for %s", idleTimeout)
	idleTimer := time.AfterFunc(idleTimeout, func() { cancel(timeoutErr) })
	defer idleTimer.Stop()

	target := original
	for range maxRedirects + 1 {
		idleTimer.Reset(idleTimeout)
		response, err := sendRequest(ctx, original, target, header)
		if err != nil {
			return err
		}
		if location := response.Header.Get("Location"); response.StatusCode/100 == 3 && location != "" {
			_ = response.Body.Close() // the body is unused
			if target, err = resolveRedirect(target, location); err != nil {
				return err
			}
			continue
		}
		defer response.Body.Close()
		if err := checkStatus(response); err != nil {
			return err
		}
		response.Body = idleTimeoutBody{response.Body, ctx, idleTimer}
		return read(response)
	}
	return fmt.Errorf("more than %d redirects", maxRedirects)
}

func sendRequest(ctx context.Context, original, target *url.URL, header http.Header) (*http.Response, error) {
	user, err := findCredentials(original, target)
	if err != nil {
		return nil, err
	}
	request := (&http.Request{Method: http.MethodGet, URL: target, Header: header.Clone()}).WithContext(ctx)
	request.Header.Set("User-Agent", "rewheel")
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := http.DefaultTransport.RoundTrip(request) // honors HTTPS_PROXY, HTTP_PROXY and NO_PROXY
	if err != nil {
		return nil, classifyNetworkError(ctx, err)
	}
	return response, nil
}

func resolveRedirect(from *url.URL, location string) (*url.URL, error) {
	to, err := from.Parse(location)
	if err != nil || CheckScheme(to) != nil {
		return nil, errors.New("the server redirects to something other than an http or https URL")
	}
	if from.Scheme == "https" && to.Scheme != "https" {
		return nil, fmt.Errorf("the server redirects to %s, which is not encrypted", Redact(to))
	}
	return to, nil
}

func checkStatus(response *http.Response) error {
	status := statusError(response.StatusCode)
	switch code := response.StatusCode; {
	case code == http.StatusOK, code == http.StatusPartialContent:
		return nil
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w; check the credentials for %s in ~/.netrc or in the URL", status, response.Request.URL.Hostname())
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= http.StatusInternalServerError && code != http.StatusNotImplemented:
		return &transientError{error: status, retryAfter: parseRetryAfter(response.Header)}
	}
	return status
}

// parseRetryAfter reads seconds or a date. It returns 0, which selects the default backoff, for any other value.
func parseRetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		if serverTime, err := http.ParseTime(header.Get("Date")); err == nil { // the two clocks may differ
			return date.Sub(serverTime)
		}
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32)
	return time.Duration(seconds) * time.Second
}

func classifyNetworkError(ctx context.Context, err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; add the CA certificate to the system trust store or, on Linux, set SSL_CERT_FILE to its path", err)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("the connection closed unexpectedly")
	}
	return &transientError{error: err}
}

// idleTimeoutBody resets the idle timer on each Read, and classifies read errors as network errors.
type idleTimeoutBody struct {
	io.ReadCloser
	ctx       context.Context
	idleTimer *time.Timer
}

func (b idleTimeoutBody) Read(p []byte) (int, error) {
	b.idleTimer.Reset(idleTimeout)
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = classifyNetworkError(b.ctx, err)
	}
	return n, err
}
