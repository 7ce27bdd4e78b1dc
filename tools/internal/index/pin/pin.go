// Package pin finds the URLs and hashes of one release's wheels, in a package index or a lock file.
package pin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/parallel"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/wheelname"
)

// Listing is the files that an index or a lock file lists for one project.
type Listing struct {
	// source names the index page or the lock file, for messages.
	source string
	// locked is set for a lock file, where several matching versions are an error instead of selecting the newest.
	locked bool
	files  []file
}

type file struct {
	name           string
	url            *url.URL // nil if the file is local, or its link is unusable
	listed         download.Listed
	yanked         bool
	yankedReason   string
	requiresPython string
}

// Pin is the selected wheels of one release.
type Pin struct {
	Wheels []Wheel
	// Notes are diagnostics about the selection, for the user.
	Notes []string
}

// Wheel is a pinned file.
type Wheel struct {
	Filename string
	URL      string // has no credentials
	SHA256   digest.SHA256
}

// Pin selects the wheels that match request, and checks every hash and size that is listed for them. It downloads
// those listed without a SHA-256, or with another hash.
func (l Listing) Pin(ctx context.Context, request Request, progress download.Progress) (Pin, error) {
	selected, notes, err := l.selectWheels(request)
	if err != nil {
		return Pin{}, fmt.Errorf("%s: %w", l.source, err)
	}
	var doneBytes atomic.Int64
	wheels, errs := parallel.Map(parallel.NetworkLimit(), selected, func(c candidate) (Wheel, error) {
		return c.pinWheel(ctx, request.DeferChecks, progress.AddTo(&doneBytes))
	})
	for index, err := range errs {
		if errors.Is(err, download.ErrSizeUnavailable) {
			notes = append(notes, fmt.Sprintf("%s is pinned by its SHA-256, but %v", wheels[index].Filename, err))
		} else if err != nil {
			return Pin{}, fmt.Errorf("%s: %w", l.source, err)
		}
	}
	pin := Pin{Notes: notes}
	hashes, urls, hadQuery := map[string]digest.SHA256{}, map[string]bool{}, false
	for index, wheel := range wheels {
		c := selected[index]
		if other, listed := hashes[wheel.Filename]; listed && other != wheel.SHA256 {
			return Pin{}, fmt.Errorf("%s lists %s with two hashes, %s and %s", l.source, wheel.Filename, other, wheel.SHA256)
		}
		if urls[wheel.URL] {
			continue
		}
		hashes[wheel.Filename], urls[wheel.URL] = wheel.SHA256, true
		hadQuery = hadQuery || c.url.RawQuery != ""
		pin.Wheels = append(pin.Wheels, wheel)
		if c.listed.GetHash("sha256") == "" {
			pin.Notes = append(pin.Notes, fmt.Sprintf("no SHA-256 is listed for %s, so it was downloaded and hashed", wheel.Filename))
		}
	}
	if hadQuery {
		pin.Notes = append(pin.Notes, "URL query strings are omitted, since they may contain credentials; use .netrc or a credential helper instead")
	}
	return pin, nil
}

func (c candidate) pinWheel(ctx context.Context, deferChecks bool, progress download.Progress) (wheel Wheel, err error) {
	if c.url == nil {
		return wheel, fmt.Errorf("%s has no http or https URL; a local wheel needs no pin, so use its path or label", c.name)
	}
	// Bazel and apply take the wheel's name from its URL.
	wheel.URL = download.Redact(c.url)
	if wheel.Filename, err = download.Filename(c.url); err != nil {
		return wheel, err
	}
	if nameInURL, err := wheelname.Parse(wheel.Filename); err != nil || nameInURL.String() != c.parsed.String() {
		return wheel, fmt.Errorf("the URL of %s is %s, which must end in that name; mirror the file at a URL that does", c.name, wheel.URL)
	}
	sum, err := c.listed.ParseSHA256(c.name)
	if err != nil {
		return wheel, err
	} else if sum == nil {
		result, err := download.FetchListed(ctx, c.url, c.listed, progress)
		wheel.SHA256 = result.SHA256
		return wheel, err
	}
	if wheel.SHA256 = *sum; deferChecks {
		return wheel, nil
	}
	return wheel, download.CheckListed(ctx, c.url, c.listed, progress)
}

// FindListed returns the hashes and size that are listed for a Wheel's URL.
func (l Listing) FindListed(address string) (listed download.Listed) {
	for _, f := range l.files {
		if f.url != nil && download.Redact(f.url) == address {
			listed = listed.Merge(f.listed)
		}
	}
	return listed
}

func (f *file) addListed(hashes map[string]string, size int64) {
	f.listed = f.listed.Merge(download.NewListed(hashes, size))
}

// resolveLink resolves address against base. The name and hashes come from the URL.
func resolveLink(base *url.URL, address string) file {
	u, err := base.Parse(address)
	if err != nil {
		return file{}
	}
	f := file{listed: download.ParseFragment(u)}
	f.name, _ = download.Filename(u) // links without a file name are ignored later
	if download.CheckScheme(u) == nil {
		f.url = u
	}
	return f
}
