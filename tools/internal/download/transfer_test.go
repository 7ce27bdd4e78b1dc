package download

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"rules_rewheel/tools/internal/base/digest"
)

func serveWithoutLength(w http.ResponseWriter, body []byte) {
	w.(http.Flusher).Flush()
	_, _ = w.Write(body)
}

func TestRetryAfterDate(t *testing.T) {
	runWithFakeClock(t, 7*time.Second, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
		if requestIndex > 0 {
			serveContent(requestIndex, w, r)
			return
		}
		w.Header().Set("Date", "Tue, 01 Jan 2030 00:00:00 GMT")
		w.Header().Set("Retry-After", "Tue, 01 Jan 2030 00:00:07 GMT")
		w.WriteHeader(http.StatusServiceUnavailable)
	}, func(t *testing.T, s *server) { expectFetchSuccess(t, s.URL+wheelPath, &pin) })
}

func TestRefusedRangeRestartsTheDownload(t *testing.T) {
	for _, status := range []int{400, 403, 416, 501} {
		runWithFakeClock(t, 3*initialBackoff, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
			switch {
			case requestIndex == 0:
				serveTruncated(w)
			case r.Header.Get("Range") != "":
				w.WriteHeader(status)
			default:
				serveContent(requestIndex, w, r)
			}
		}, func(t *testing.T, s *server) {
			expectFetchSuccess(t, s.URL+wheelPath, &pin)
			s.expectHeaders(t, "Range", "", "bytes=1000-", "")
		})
	}
}

func TestTruncatedBodyWithoutContentLength(t *testing.T) {
	for _, test := range []struct {
		listed        Listed
		supportsRange bool
		backoff       time.Duration
	}{
		{NewListed(map[string]string{"sha256": pin.String()}, 0), false, initialBackoff},
		{Listed{}, true, initialBackoff},
		{Listed{}, false, 3 * initialBackoff},
	} {
		runWithFakeClock(t, test.backoff, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
			switch {
			case requestIndex == 0:
				serveWithoutLength(w, content[:1000])
			case test.supportsRange:
				serveContent(requestIndex, w, r)
			default:
				serveWithoutLength(w, content)
			}
		}, func(t *testing.T, s *server) {
			if result, err := FetchListed(t.Context(), mustParse(t, s.URL+wheelPath), test.listed, nil); result.SHA256 != pin {
				t.Errorf("%v: got %v, %v; expected the complete file", test, result, err)
			}
		})
	}
}

func TestWrongPinWithoutContentLengthIsAMismatch(t *testing.T) {
	runWithFakeClock(t, initialBackoff, func(_ int, w http.ResponseWriter, _ *http.Request) { serveWithoutLength(w, content) },
		func(t *testing.T, s *server) {
			expectFetchError(t, s.URL+wheelPath, &digest.SHA256{}, "SHA-256 mismatch", pin.String())
		})
}

func TestFetchListedChecksEveryHashAndTheSize(t *testing.T) {
	s, correct := startServer(t, serveContent), fmt.Sprintf("%X", sha512.Sum512(content))
	fetch := func(listed Listed) error {
		_, err := FetchListed(t.Context(), mustParse(t, s.URL+wheelPath), listed, nil)
		return err
	}
	if err := fetch(NewListed(map[string]string{"sha512": correct, "blake3": "00"}, int64(len(content)))); err != nil {
		t.Error(err)
	}
	for name := range hashConstructors {
		hashes := map[string]string{"sha256": pin.String(), "sha512": correct}
		hashes[name] = strings.Repeat("0", 64)
		expectError(t, fetch(NewListed(hashes, 0)), strings.Replace(name, "sha256", "SHA-256", 1)+" mismatch")
	}
	expectError(t, fetch(NewListed(nil, 1)), "size mismatch")
	expectError(t, fetch(NewListed(map[string]string{"blake3": "00"}, 0)), "unsupported hash algorithms")
}

func TestCheckListedDownloadsOnlyIfNecessary(t *testing.T) {
	size, correctSHA512 := int64(len(content)), fmt.Sprintf("%x", sha512.Sum512(content))
	ignoreRange := func(index int, w http.ResponseWriter, r *http.Request) {
		r.Header = http.Header{"Range": r.Header["Range"], "If-Range": {`"v0"`}}
		serveContent(index, w, r)
	}
	refuseRange := func(index int, w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		serveContent(index, w, r)
	}
	omitLength := func(_ int, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
	const firstByte = "bytes=0-0"
	for name, c := range map[string]struct {
		respond        func(int, http.ResponseWriter, *http.Request)
		listed         Listed
		expectedRanges []string
		expectedError  string
	}{
		"only SHA-256":              {respond: serveContent},
		"unknown algorithm":         {respond: serveContent, listed: NewListed(map[string]string{"blake3": "00"}, 0)},
		"size":                      {serveContent, NewListed(nil, size), []string{firstByte}, ""},
		"wrong size":                {serveContent, NewListed(nil, size+1), []string{firstByte}, "size mismatch"},
		"range ignored":             {ignoreRange, NewListed(nil, size), []string{firstByte}, ""},
		"range refused":             {refuseRange, NewListed(nil, size), []string{firstByte}, "size was not checked"},
		"wrong size without length": {omitLength, NewListed(nil, 1), []string{firstByte, ""}, "size mismatch"},
		"sha512":                    {serveContent, NewListed(map[string]string{"sha512": correctSHA512}, size), []string{""}, ""},
		"wrong md5":                 {serveContent, NewListed(map[string]string{"MD5": "00"}, 0), []string{""}, "md5 mismatch"},
		"two sizes":                 {serveContent, NewListed(nil, size).Merge(NewListed(nil, 1)), nil, "two sizes"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, c.respond)
			address := mustParse(t, s.URL+wheelPath+"#sha256="+pin.String())
			if err := CheckListed(t.Context(), address, ParseFragment(address).Merge(c.listed), nil); c.expectedError != "" {
				expectError(t, err, c.expectedError)
			} else if err != nil {
				t.Error(err)
			}
			s.expectHeaders(t, "Range", c.expectedRanges...)
		})
	}
}
