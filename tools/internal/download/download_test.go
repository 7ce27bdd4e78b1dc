package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

const wheelPath = "/files/demo-1.0%2Bcpu-py3-none-any.whl"

var (
	content = []byte(strings.Repeat("0123456789abcdefg", 1000))
	pin     = digest.Of(content)
	// proxy is the value of HTTP_PROXY, which a process reads only once. Loopback addresses bypass it.
	proxy = &server{respond: serveContent}
)

func TestMain(m *testing.M) {
	proxy.Server = httptest.NewServer(proxy)
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	http.DefaultTransport.(*http.Transport).DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("tests may not reach %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	m.Run()
}

// A server records its requests. respond receives the zero-based index of each.
type server struct {
	*httptest.Server
	respond func(requestIndex int, w http.ResponseWriter, r *http.Request)

	mu       sync.Mutex
	requests []*http.Request
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	requestIndex := len(s.requests)
	s.requests = append(s.requests, r)
	s.mu.Unlock()
	s.respond(requestIndex, w, r)
}

// headerValues returns one header's value in each request so far.
func (s *server) headerValues(name string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		values = append(values, r.Header.Get(name))
	}
	return values
}

func (s *server) expectHeaders(t *testing.T, header string, values ...string) {
	t.Helper()
	if got := s.headerValues(header); !slices.Equal(got, values) {
		t.Errorf("the requests had %s %q, expected %q", header, got, values)
	}
}

func (s *server) expectRequestCount(t *testing.T, count int) {
	t.Helper()
	s.expectHeaders(t, "User-Agent", slices.Repeat([]string{"rewheel"}, count)...)
}

// newServer returns an unstarted server, and gives the test an empty cache and no .netrc.
func newServer(t *testing.T, respond func(int, http.ResponseWriter, *http.Request)) *server {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("NETRC", filepath.Join(t.TempDir(), "netrc"))
	s := &server{respond: respond}
	s.Server = httptest.NewTestServer(t, s)
	return s
}

func startServer(t *testing.T, respond func(int, http.ResponseWriter, *http.Request)) *server {
	s := newServer(t, respond)
	s.Start()
	return s
}

func setTransport(t *testing.T, transport http.RoundTripper) {
	previous := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = previous })
	http.DefaultTransport = transport
}

// runWithFakeClock runs test against an in-memory server, and checks the time spent in backoff and timeouts.
func runWithFakeClock(t *testing.T, expected time.Duration, respond func(int, http.ResponseWriter, *http.Request), test func(*testing.T, *server)) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newServer(t, respond), time.Now()
		setTransport(t, s.Client().Transport)
		test(t, s)
		if elapsed := time.Since(start); elapsed != expected {
			t.Errorf("finished after %s, expected %s", elapsed, expected)
		}
	})
}

func serveContent(_ int, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"v1"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// serveTruncated declares the full Content-Length but sends only the first 1000 bytes.
func serveTruncated(w http.ResponseWriter) {
	w.Header().Set("ETag", `"v1"`)
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content[:1000])
	w.(http.Flusher).Flush()
}

func mustParse(t *testing.T, address string) *url.URL {
	t.Helper()
	u, err := Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func expectFetchSuccess(t *testing.T, address string, pin *digest.SHA256) Result {
	t.Helper()
	result, err := Fetch(t.Context(), mustParse(t, address), pin, nil)
	if err != nil {
		t.Error(err)
	} else if got, err := os.ReadFile(result.Path); !bytes.Equal(got, content) {
		t.Errorf("%s has %d bytes that are not the content: %v", result.Path, len(got), err)
	}
	return result
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got error %v, expected one with %q and no secret", err, text)
		}
	}
}

func expectFetchError(t *testing.T, address string, pin *digest.SHA256, texts ...string) {
	t.Helper()
	_, err := Fetch(t.Context(), mustParse(t, address), pin, nil)
	expectError(t, err, texts...)
}

func listCachedFiles(t *testing.T) (names []string) {
	t.Helper()
	err := filepath.WalkDir(os.Getenv("XDG_CACHE_HOME"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".lock" {
			names = append(names, entry.Name())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestFetchCachesByContent(t *testing.T) {
	s := startServer(t, serveContent)
	var done, total int64
	result, err := Fetch(t.Context(), mustParse(t, s.URL+wheelPath), &pin, func(d, n int64) { done, total = d, n })
	path := filepath.Join(os.Getenv("XDG_CACHE_HOME"), "rewheel/downloads/sha256", pin.String(), "demo-1.0+cpu-py3-none-any.whl")
	if expected := (Result{path, s.URL + wheelPath, pin}); result != expected || done != total || total != int64(len(content)) {
		t.Errorf("got %v, %v after %d of %d bytes; expected %v", result, err, done, total, expected)
	}
	expectFetchSuccess(t, s.URL+"/mirror"+wheelPath+"#sha256="+strings.ToUpper(pin.String()), nil)
	s.expectRequestCount(t, 1)
}

func TestFetchReplacesACorruptEntry(t *testing.T) {
	s := startServer(t, serveContent)
	if err := os.WriteFile(expectFetchSuccess(t, s.URL+wheelPath, &pin).Path, make([]byte, len(content)), 0o666); err != nil {
		t.Fatal(err)
	}
	expectFetchSuccess(t, s.URL+wheelPath, &pin)
	s.expectRequestCount(t, 2)
}

func TestFetchReportsTheDigestOfARejectedFile(t *testing.T) {
	s := startServer(t, serveContent)
	expectFetchError(t, s.URL+wheelPath, nil, "not pinned", "`sha256` to "+pin.String())
	_, err := Fetch(t.Context(), mustParse(t, s.URL+wheelPath), &digest.SHA256{}, nil)
	expectError(t, err, fmt.Sprintf("%s: SHA-256 mismatch: expected %s, got %s; check the URL", s.URL+wheelPath, digest.SHA256{}, pin))
	if _, ok := errors.AsType[*digest.MismatchError](err); !ok {
		t.Errorf("got %T, expected a MismatchError", err)
	}
	expectFetchError(t, s.URL+wheelPath+"#sha256="+pin.String(), &digest.SHA256{}, "remove the incorrect one")
	expectFetchError(t, s.URL+wheelPath+"#sha256=abc", nil, "expected 64 hex digits")
	expectFetchSuccess(t, s.URL+wheelPath, &pin)
	s.expectRequestCount(t, 2)
}

func TestFetchAcceptsHTMLOnlyIfItMatchesThePin(t *testing.T) {
	s := startServer(t, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		serveContent(requestIndex, w, r)
	})
	expectFetchError(t, s.URL+wheelPath, nil, "HTML page")
	expectFetchSuccess(t, s.URL+wheelPath, &pin)
}

func TestConcurrentFetchesDownloadOnce(t *testing.T) {
	s := startServer(t, serveContent)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() { expectFetchSuccess(t, s.URL+wheelPath, &pin) })
	}
	runs.Wait()
	s.expectRequestCount(t, 1)
}

func TestFetchResumesAfterDisconnectOrTimeout(t *testing.T) {
	for _, timeout := range []time.Duration{0, idleTimeout} {
		runWithFakeClock(t, timeout+initialBackoff, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
			if requestIndex > 0 {
				serveContent(requestIndex, w, r)
			} else if serveTruncated(w); timeout > 0 {
				<-r.Context().Done()
			}
		}, func(t *testing.T, s *server) {
			expectFetchSuccess(t, s.URL+wheelPath, &pin)
			s.expectHeaders(t, "Range", "", "bytes=1000-")
			s.expectHeaders(t, "If-Range", "", `"v1"`)
		})
	}
}

func TestFetchRestartsIfTheServerCannotResume(t *testing.T) {
	runWithFakeClock(t, (1+2+4)*initialBackoff, func(requestIndex int, w http.ResponseWriter, _ *http.Request) {
		switch requestIndex {
		case 0, 1:
			serveTruncated(w)
		case 2:
			w.Header().Set("Content-Range", "bytes 5-9/17000")
			w.WriteHeader(http.StatusPartialContent)
		default:
			_, _ = w.Write(content)
		}
	}, func(t *testing.T, s *server) {
		expectFetchSuccess(t, s.URL+wheelPath, &pin)
		s.expectHeaders(t, "Range", "", "bytes=1000-", "bytes=1000-", "")
		if names := listCachedFiles(t); len(names) != 1 {
			t.Errorf("the cache contains %q, expected one file", names)
		}
	})
}

func TestProgressResetsTheFailureCount(t *testing.T) {
	const partCount = maxAttempts + 2
	runWithFakeClock(t, (partCount-1)*initialBackoff, func(requestIndex int, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa((partCount-requestIndex)*minProgressBytes))
		if requestIndex > 0 {
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/*", requestIndex*minProgressBytes, partCount*minProgressBytes-1))
			w.WriteHeader(http.StatusPartialContent)
		}
		_, _ = w.Write(make([]byte, minProgressBytes))
	}, func(t *testing.T, s *server) {
		if got, err := FetchListed(t.Context(), mustParse(t, s.URL+wheelPath), Listed{}, nil); got.SHA256 != digest.Of(make([]byte, partCount*minProgressBytes)) {
			t.Errorf("got %s, %v", got, err)
		}
	})
}

func TestFailedFetchLeavesNoFiles(t *testing.T) {
	const totalBackoff = (1 + 2 + 4 + 8) * initialBackoff
	respondWith := func(status int, header http.Header) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			maps.Copy(w.Header(), header)
			w.WriteHeader(status)
		}
	}
	for expected, test := range map[string]struct {
		respond      func(http.ResponseWriter)
		requestCount int
		duration     time.Duration
	}{
		"404 Not Found": {respondWith(http.StatusNotFound, nil), 1, 0},
		"410 Gone":      {respondWith(http.StatusGone, nil), 1, 0},
		"401 Unauthorized; check the credentials": {respondWith(http.StatusUnauthorized, nil), 1, 0},
		"429 Too Many Requests":                   {respondWith(http.StatusTooManyRequests, http.Header{"Retry-After": {"3600"}}), maxAttempts, 4 * maxRetryAfter},
		"503 Service Unavailable; failed after 5": {respondWith(http.StatusServiceUnavailable, nil), maxAttempts, totalBackoff},
		"closed unexpectedly; failed after 5":     {serveTruncated, maxAttempts, totalBackoff},
		"more than 10 redirects":                  {respondWith(http.StatusFound, http.Header{"Location": {"?token=secret"}}), maxRedirects + 1, 0},
		"other than an http or https URL":         {respondWith(http.StatusFound, http.Header{"Location": {"%zz?token=secret"}}), 1, 0},
		"over the limit of 64 GiB":                {respondWith(http.StatusOK, http.Header{"Content-Length": {strconv.FormatInt(limits.Archive+1, 10)}}), 1, 0},
	} {
		t.Run(expected, func(t *testing.T) {
			runWithFakeClock(t, test.duration, func(_ int, w http.ResponseWriter, _ *http.Request) { test.respond(w) }, func(t *testing.T, s *server) {
				expectFetchError(t, addUserinfo(s.URL)+wheelPath+"?token=secret", &pin, s.URL+wheelPath+": ", expected)
				s.expectRequestCount(t, test.requestCount)
				if names := listCachedFiles(t); len(names) > 0 {
					t.Errorf("the cache contains %q, expected no files", names)
				}
			})
		})
	}
}

func TestFetchStopsWhenCanceled(t *testing.T) {
	s := startServer(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		serveTruncated(w)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Fetch(ctx, mustParse(t, s.URL+wheelPath), &pin, func(int64, int64) { cancel() })
	expectError(t, err, "context canceled")
	s.expectRequestCount(t, 1)
}

func TestTransferOfUnknownLengthStopsAtTheLimit(t *testing.T) {
	_, err := (&transfer{offset: limits.Archive}).Write([]byte{0})
	expectError(t, err, "over the limit")
}

func TestFetchUsesTheProxy(t *testing.T) {
	startServer(t, nil)
	expectFetchSuccess(t, "http://wheels.invalid"+wheelPath, &pin)
}

func TestReadPage(t *testing.T) {
	runWithFakeClock(t, initialBackoff, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
		switch {
		case requestIndex == 0:
			serveTruncated(w)
		case r.URL.Path == "/old":
			http.Redirect(w, r, "/new", http.StatusMovedPermanently)
		case r.URL.Path == "/new":
			w.Header().Set("Content-Type", r.Header.Get("Accept"))
			_, _ = w.Write(content)
		case r.URL.Path == "/oversized":
			_, _ = w.Write(make([]byte, limits.Document+1)) // chunked, so there is no Content-Length
		default:
			http.NotFound(w, r)
		}
	}, func(t *testing.T, s *server) {
		page, err := ReadPage(t.Context(), mustParse(t, s.URL+"/old"), "text/plain")
		if err != nil || !bytes.Equal(page.Body, content) || page.ContentType != "text/plain" || page.URL.Path != "/new" {
			t.Errorf("got %d bytes of %s from %s, %v", len(page.Body), page.ContentType, page.URL, err)
		}
		_, err = ReadPage(t.Context(), mustParse(t, s.URL+"/oversized"), "*/*")
		expectError(t, err, "the page is over the limit of 64 MiB")
		if _, err = ReadPage(t.Context(), mustParse(t, s.URL+"/absent"), "*/*"); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, expected ErrNotFound", err)
		}
	})
}
