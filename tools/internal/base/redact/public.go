package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// publicHosts never take a token in a URL's path. anaconda.org and most private indexes can.
var publicHosts = []string{
	"bitbucket.org", "codeberg.org", "developer.download.nvidia.com", "download.pytorch.org", "files.pythonhosted.org",
	"github.com", "gitlab.com", "pypi.nvidia.com", "pypi.org", "raw.githubusercontent.com", "repo.radeon.com",
	"test-files.pythonhosted.org", "test.pypi.org", "wheels.vllm.ai", "www.piwheels.org",
}

// PublicURL is like URL, but also removes the path, unless the host is a well-known public one.
// Use it for a file that may be published, and URL for a message.
func PublicURL(address string) string {
	address = URL(address)
	parsed, err := url.Parse(address)
	if err != nil { // git's user@host:path form
		userAndHost, _, _ := strings.Cut(address, ":")
		if _, host, _ := strings.CutLast(userAndHost, "@"); slices.Contains(publicHosts, strings.ToLower(host)) {
			return address
		}
		return userAndHost + ":"
	}
	if !slices.Contains(publicHosts, parsed.Hostname()) {
		parsed.Path, parsed.RawPath = "", ""
	}
	return parsed.String()
}

var wordsPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:[A-Z]?[a-z]{0,14}\d{0,4}|\d{1,12})(?:[-_.+/]|$))*$`)
})

// MayContainToken reports whether an index's path may contain a credential: it has more than short words and
// numbers, such as /whl/cu121, or has anaconda.org's /t/TOKEN.
func MayContainToken(index *url.URL) bool {
	return !slices.Contains(publicHosts, strings.ToLower(index.Hostname())) && (!wordsPattern().MatchString(index.Path) || strings.Contains(index.Path, "/t/"))
}
