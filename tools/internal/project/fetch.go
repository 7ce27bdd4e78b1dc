package project

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/index/pin"
)

// errVariableInPath reports a URL whose path may contain a token.
var errVariableInPath = errors.New("the URL's path has a ${NAME} variable, whose value would be recorded in lock files; " +
	"give credentials as https://USER:${NAME}@HOST/PATH or in .netrc")

// parseURL expands ${NAME} as pip does, which keeps credentials out of files. The path is recorded, so it can have no variable.
func parseURL(address string) (*url.URL, error) {
	if !strings.Contains(address, "${") {
		return download.Parse(address)
	} else if regexp.MustCompile(`://[^/]*/[^?#]*\$\{\w+\}`).MatchString(address) {
		return nil, errVariableInPath
	}
	parsed, err := download.Parse(regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(address, func(variable string) string { return os.Getenv(variable[2 : len(variable)-1]) }))
	// One variable can hold the whole URL.
	if err == nil && !strings.Contains(address, parsed.EscapedPath()) && redact.MayContainToken(parsed) {
		return nil, errVariableInPath
	}
	return parsed, err
}

// addCredentials parses a recorded URL, and adds the userinfo that the project's files or the installers' settings give for its origin.
func (p *Project) addCredentials(recorded, name string) (*url.URL, error) {
	address, err := download.Parse(recorded)
	if err != nil {
		return nil, err
	}
	var sources []*url.URL
	for _, index := range append([]string{p.config.IndexURL, p.config.PublishURL, p.lock.IndexURL}, p.lock.ExtraIndexURLs...) {
		if source, err := parseURL(index); err == nil {
			sources = append(sources, source)
		}
	}
	configured, _ := pin.FindIndexes(filepath.Dir(p.LockPath()), name) // listIndexes reports invalid settings where they matter
	for _, source := range append(sources, configured...) {
		if download.Redact(source) != pin.PublicIndexURL {
			address = download.WithCredentials(address, download.WithDefaultLogin(source))
		}
	}
	return address, nil
}

// fetchUpstream returns the path of an upstream wheel, which it downloads if necessary, after checking its listed hashes and size.
func (p *Project) fetchUpstream(ctx context.Context, name string, upstream Upstream, progress download.Progress) (string, error) {
	if upstream.Path != "" {
		path := p.resolvePath(upstream.Path)
		return path, upstream.listed.CheckFile(ctx, path, path)
	}
	address, err := p.addCredentials(upstream.URL, name)
	if err != nil {
		return "", err
	}
	if upstream.lockedURL != nil {
		address = download.WithCredentials(upstream.lockedURL, address)
	}
	listed := upstream.listed.Merge(download.NewListed(map[string]string{"sha256": upstream.SHA256.String()}, 0))
	result, err := download.FetchListed(ctx, address, listed, progress)
	return result.Path, err
}
