// Package redact removes credentials from URLs before they are recorded or printed.
package redact

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// URL returns address without its userinfo, query and fragment. It returns "" for a local path,
// which is meaningless on other machines, and returns git's user@host:path form unchanged.
func URL(address string) string {
	parsed, err := url.Parse(address)
	switch {
	case err != nil && isSCPStyle(address):
		return address
	case err != nil || parsed.Host == "" || parsed.Scheme == "file":
		return ""
	}
	parsed.User, parsed.RawQuery, parsed.ForceQuery, parsed.Fragment = nil, "", false, ""
	parsed.Host = strings.ToLower(parsed.Host) // required by in-toto
	return parsed.String()
}

var (
	urlPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://\S+`) })
	secretPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(://)[^/?#]*@|\?[^#]*`) })
)

// Text removes the userinfo and query from each URL in text.
func Text(text string) string { return Message(text, text) }

// Message is like Text, but redacts only the URLs that occur in sources, because message may also quote code.
func Message(message string, sources ...string) string {
	for _, source := range sources {
		if !strings.Contains(source, "://") {
			continue
		}
		for _, address := range urlPattern().FindAllString(source, -1) {
			message = strings.ReplaceAll(message, address, secretPattern().ReplaceAllString(address, "$1"))
		}
	}
	return message
}

func isSCPStyle(address string) bool {
	userAndHost, path, found := strings.Cut(address, ":")
	return found && strings.Contains(userAndHost, "@") && !strings.HasPrefix(path, "//")
}
