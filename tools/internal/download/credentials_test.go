package download

import (
	"encoding/base64"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
)

func addUserinfo(address string) string { return strings.Replace(address, "://", "://me:secret@", 1) }

func encodeBasicAuth(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

func writeNetrc(t *testing.T, text string) {
	t.Helper()
	if err := os.WriteFile(os.Getenv("NETRC"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// startRedirectServers starts two servers: first redirects once to itself, and then to second.
func startRedirectServers(t *testing.T) (first, second *server) {
	second = startServer(t, serveContent)
	first = startServer(t, func(requestIndex int, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, []string{"http://" + r.Host, second.URL}[requestIndex]+"/moved", http.StatusFound)
	})
	return first, second
}

func TestURLCredentialsAreSentOnlyToTheSameOrigin(t *testing.T) {
	first, second := startRedirectServers(t)
	if result := expectFetchSuccess(t, addUserinfo(first.URL)+wheelPath+"?token=secret", &pin); result.URL != first.URL+wheelPath {
		t.Errorf("got the URL %s", result.URL)
	}
	first.expectHeaders(t, "Authorization", encodeBasicAuth("me:secret"), encodeBasicAuth("me:secret"))
	second.expectHeaders(t, "Authorization", "")
	second.expectHeaders(t, "Referer", "")
}

func TestNetrc(t *testing.T) {
	for text, expected := range map[string][2]string{
		"machine 127.0.0.1 login me password secret\n":                                       {encodeBasicAuth("me:secret"), encodeBasicAuth("me:secret")},
		"\ufeffmachine 127.0.0.1\r\nlogin me\r\npassword secret\r\n":                         {encodeBasicAuth("me:secret"), encodeBasicAuth("me:secret")},
		"machine other.invalid login me password secret":                                     {"", ""},
		"# mine\nmacdef init\nls -l\n\nmachine 127.0.0.1 user me password \"a \\\"b\" # why": {encodeBasicAuth(`me:a "b`), encodeBasicAuth(`me:a "b`)},
		"machine 127.0.0.1 password #1\nmachine 127.0.0.1 password 2":                        {encodeBasicAuth(":#1"), encodeBasicAuth(":#1")},
		"machine 127.0.0.1 protocol https login me password secret\nstray":                   {encodeBasicAuth("me:secret"), encodeBasicAuth("me:secret")},
		"default login me password secret":                                                   {encodeBasicAuth("me:secret"), ""},
	} {
		first, second := startRedirectServers(t)
		writeNetrc(t, text)
		expectFetchSuccess(t, first.URL+wheelPath, &pin)
		first.expectHeaders(t, "Authorization", expected[0], expected[0])
		second.expectHeaders(t, "Authorization", expected[1])
	}
}

func TestNetrcCompletesAUserInTheURL(t *testing.T) {
	for text, expected := range map[string]string{
		"machine 127.0.0.1 login you password other\nmachine 127.0.0.1 login me password secret": "me:secret",
		"machine 127.0.0.1 password secret":          "me:secret",
		"default login me password secret":           "me:secret",
		"machine 127.0.0.1 login you password other": "me:",
	} {
		s := startServer(t, serveContent)
		writeNetrc(t, text)
		expectFetchSuccess(t, strings.Replace(s.URL, "://", "://me@", 1)+wheelPath, &pin)
		s.expectHeaders(t, "Authorization", encodeBasicAuth(expected))
	}
}

func TestDefaultLoginIsNotSentToAListedURL(t *testing.T) {
	s := startServer(t, serveContent)
	writeNetrc(t, "default login me password secret")
	if _, err := FetchListed(t.Context(), mustParse(t, s.URL+wheelPath), Listed{}, nil); err != nil {
		t.Fatal(err)
	}
	s.expectHeaders(t, "Authorization", "")
}

func TestTLS(t *testing.T) {
	plain := startServer(t, serveContent)
	secure := httptest.NewUnstartedServer(http.RedirectHandler(plain.URL+"/moved?token=secret", http.StatusFound))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	expectFetchError(t, secure.URL+wheelPath, &pin, "certificate", "SSL_CERT_FILE")

	setTransport(t, secure.Client().Transport)
	expectFetchError(t, secure.URL+wheelPath, &pin, "not encrypted")
	plain.expectRequestCount(t, 0)
}

func TestWithCredentials(t *testing.T) {
	from := mustParse(t, "https://me:secret@index.invalid/simple/")
	for link, expected := range map[string]bool{
		"https://INDEX.invalid:443/a.whl":   true,
		"https://index.invalid:8443/a.whl":  false,
		"http://index.invalid/a.whl":        false,
		"https://files.index.invalid/a.whl": false,
	} {
		if got := WithCredentials(mustParse(t, link), from).User != nil; got != expected {
			t.Errorf("%s has credentials: got %t, expected %t", link, got, expected)
		}
	}
}

// FuzzNetrc checks that a quoted password round-trips, and that no trailing input causes a panic.
func FuzzNetrc(f *testing.F) {
	f.Add("a \"b\\ #c\n", "default\nmacdef x\n\nmachine \"")
	f.Fuzz(func(t *testing.T, password, rest string) {
		logins := parseNetrc("machine host password " + strconv.Quote(password) + "\nmachine other\n" + rest)
		if logins[0].password != password {
			t.Errorf("got the password %q", logins[0].password)
		}
	})
}
