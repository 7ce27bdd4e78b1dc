package download

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/redact"
)

// IsURL reports whether text is a URL rather than a file path.
func IsURL(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\.`)
}

// Parse parses an http or https URL. Its errors do not quote address, which may contain a password.
func Parse(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return nil, errors.New("the URL is malformed; percent-encode any special characters, such as / or # in a password")
	}
	return u, CheckScheme(u)
}

// CheckScheme fails unless u is an http or https URL with a host.
func CheckScheme(u *url.URL) error {
	if u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" {
		return errors.New("expected a URL that starts with https://HOST or http://HOST")
	}
	return nil
}

// Redact formats u without the components that can contain credentials.
func Redact(u *url.URL) string { return redact.URL(u.String()) }

// RedactLocation is Redact for a path or URL argument. It returns a path unchanged, and keeps a URL's
// #sha256=, so that a later run finds the file in the cache.
func RedactLocation(location string) string {
	u, err := Parse(location)
	if err != nil {
		return location
	}
	if hash := ParseFragment(u).GetHash("sha256"); hash != "" {
		return Redact(u) + "#sha256=" + hash
	}
	return Redact(u)
}

// Filename returns the last segment of a URL's path, unescaped.
func Filename(u *url.URL) (string, error) {
	path := u.EscapedPath()
	name, err := url.PathUnescape(path[strings.LastIndex(path, "/")+1:])
	if err != nil || strings.Contains(name, "/") || memberpath.Check(name) != nil {
		return "", fmt.Errorf("%s does not end in a file name, such as demo-1.0-py3-none-any.whl", Redact(u))
	}
	return name, nil
}

// isSameOrigin reports whether a and b have the same scheme, host and port, and so may share credentials.
func isSameOrigin(a, b *url.URL) bool {
	defaultPort := map[string]string{"http": "80", "https": "443"}[a.Scheme]
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), defaultPort) == cmp.Or(b.Port(), defaultPort)
}
