package main

import (
	"bytes"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
)

// versionPattern matches the versions that Bazel and PEP 440 both accept and order identically.
var versionPattern = regexp.MustCompile(`^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-(a|b|rc)\d+)?$`)

// releaseOptions holds the command-line options.
type releaseOptions struct {
	version    string
	baseURL    string
	platforms  []string
	allowDirty bool
}

// build returns a release's assets, SHA256SUMS first, and the lines of MODULE.bazel that use them.
func (options releaseOptions) build() (assets []asset, override string, err error) {
	if !versionPattern.MatchString(options.version) {
		return nil, "", fmt.Errorf("--version is %q; expected X.Y.Z or X.Y.Z-rcN", options.version)
	}
	base, err := parseBaseURL(options.baseURL)
	if err != nil {
		return nil, "", err
	}
	selected, err := selectPlatforms(options.platforms)
	if err != nil {
		return nil, "", err
	}
	source, err := readCheckout()
	if err != nil {
		return nil, "", err
	}
	if !options.allowDirty {
		if err := source.checkClean(); err != nil {
			return nil, "", err
		}
	}

	binaries := make([]binary, len(selected))
	for i, p := range selected {
		if binaries[i], err = source.compile(p, options.version); err != nil {
			return nil, "", err
		}
	}
	notices, err := source.collectNotices(binaries...)
	if err != nil {
		return nil, "", err
	}
	archive, err := buildSourceArchive(source.files, options.version, base, binaries)
	if err != nil {
		return nil, "", err
	}
	assets = []asset{archive, {name: noticesName, data: notices}}
	for _, b := range binaries {
		wheel, err := buildCommandWheel(source, b)
		if err != nil {
			return nil, "", err
		}
		assets = append(assets, asset{name: b.assetName(), data: b.data, executable: true}, wheel)
	}
	slices.SortFunc(assets, func(a, b asset) int { return strings.Compare(a.name, b.name) })
	return append([]asset{buildChecksumFile(assets)}, assets...), formatArchiveOverride(base, archive), nil
}

func parseBaseURL(text string) (*url.URL, error) {
	base, err := url.Parse(text)
	switch {
	case err == nil && (base.User != nil || base.RawQuery != "" || base.Fragment != ""):
		return nil, fmt.Errorf("--base-url for %s has credentials, a query or a fragment, which the archive would publish; give only the directory", base.Host)
	case err == nil && (base.Scheme == "https" || base.Scheme == "http") && base.Host != "":
		return base, nil
	case err == nil && base.Scheme == "file" && base.Host == "" && base.Path != "":
		return base, nil
	}
	return nil, fmt.Errorf("--base-url is %q; expected the https://, http:// or file:/// URL of the directory that will hold the release", text)
}

func buildChecksumFile(assets []asset) asset {
	var text bytes.Buffer
	for _, a := range assets {
		fmt.Fprintf(&text, "%s  %s\n", digest.Of(a.data), a.name)
	}
	return asset{name: "SHA256SUMS", data: text.Bytes()}
}
