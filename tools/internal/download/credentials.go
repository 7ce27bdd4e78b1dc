package download

import (
	"cmp"
	"net/url"
)

// findCredentials returns the credentials for target, or nil. original is the URL before any redirects,
// whose userinfo is sent only to its own origin.
func findCredentials(original, target *url.URL) (*url.Userinfo, error) {
	user := WithCredentials(target, original).User
	if _, hasPassword := user.Password(); hasPassword {
		return user, nil
	}
	logins, err := readNetrc()
	return cmp.Or(findLogin(logins, target.Hostname(), user), user), err
}

// WithCredentials returns link with the userinfo of from, if both have the same origin.
func WithCredentials(link, from *url.URL) *url.URL {
	shared := *link
	if link.User == nil && isSameOrigin(link, from) {
		shared.User = from.User
	}
	return &shared
}

// WithDefaultLogin returns u with the `default` login of .netrc, if it has no other credentials. Call it
// only for a URL that the user gave: no request sends that login otherwise.
func WithDefaultLogin(u *url.URL) *url.URL {
	logins, _ := readNetrc() // the request reports the error
	result := *u
	if _, hasPassword := u.User.Password(); !hasPassword && findLogin(logins, u.Hostname(), u.User) == nil {
		result.User = cmp.Or(findLogin(logins, defaultMachine, u.User), u.User)
	}
	return &result
}
