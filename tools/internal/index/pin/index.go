package pin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/pep508"
)

const acceptHeader = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"

// FromIndex fetches a project's file list from a package index (PEP 691 or PEP 503).
func FromIndex(ctx context.Context, index *url.URL, project string) (Listing, error) {
	if index.String() != PublicIndexURL { // the user may not have chosen that one
		index = download.WithDefaultLogin(index)
	}
	address := index.JoinPath(pep508.NormalizeName(project) + "/")
	address.Path = "/" + strings.TrimPrefix(address.Path, "/") // JoinPath leaves it relative if the index has no path
	listing := Listing{source: download.Redact(address)}
	page, err := download.ReadPage(ctx, address, acceptHeader)
	if errors.Is(err, download.ErrNotFound) {
		return listing, fmt.Errorf("%w; check the project's name, and the index URL, which often ends in /simple", err)
	} else if err != nil {
		return listing, err
	}
	if listing.files, err = parsePage(page); err != nil {
		return listing, fmt.Errorf("%s: %w", listing.source, err)
	}
	for i, f := range listing.files {
		if f.url != nil {
			listing.files[i].url = download.WithCredentials(f.url, index)
		}
	}
	return listing, nil
}

// FromIndexes returns the listing of the first index that has the project, as uv does. Without indexes, FindIndexes applies.
func FromIndexes(ctx context.Context, indexes []*url.URL, project string) (_ Listing, err error) {
	if len(indexes) == 0 {
		if indexes, err = FindIndexes(".", project); err != nil {
			return Listing{}, err
		}
	}
	var notFound []error
	for _, index := range indexes {
		listing, err := FromIndex(ctx, index, project)
		if !errors.Is(err, download.ErrNotFound) {
			return listing, err
		}
		notFound = append(notFound, err)
	}
	return Listing{}, errors.Join(notFound...)
}

func parsePage(page download.Page) (files []file, err error) {
	text, err := userfile.DecodeText(page.Body)
	if err != nil {
		return nil, err
	}
	parse := parseHTML
	if mediaType, _, _ := strings.Cut(strings.ToLower(page.ContentType), ";"); strings.HasSuffix(strings.TrimSpace(mediaType), "json") {
		parse = parseJSON
	}
	files, version, err := parse(text, page.URL)
	switch major, _, _ := strings.Cut(cmp.Or(version, "1"), "."); {
	case major != "1":
		return nil, fmt.Errorf("the index uses version %q of the simple API, expected 1.x", version)
	case err != nil:
		return nil, fmt.Errorf("not a project page of a package index: %w", err)
	case len(files) == 0:
		return nil, errors.New("the page lists no files; check that the index URL is that of the simple API, and the credentials")
	}
	return files, nil
}

func parseJSON(text []byte, base *url.URL) (files []file, apiVersion string, err error) {
	var page struct {
		Meta struct {
			Version string `json:"api-version"`
		}
		Files []struct {
			Filename, URL  string
			Hashes         map[string]string
			Size           int64
			RequiresPython string `json:"requires-python"`
			Yanked         any    // true, or a reason
		}
	}
	err = json.Unmarshal(text, &page)
	for _, listed := range page.Files {
		f := resolveLink(base, listed.URL)
		f.name = cmp.Or(listed.Filename, f.name)
		f.addListed(listed.Hashes, listed.Size)
		f.requiresPython = listed.RequiresPython
		f.yankedReason, _ = listed.Yanked.(string)
		f.yanked = listed.Yanked == true || f.yankedReason != ""
		files = append(files, f)
	}
	return files, page.Meta.Version, err
}

func parseHTML(text []byte, base *url.URL) (files []file, apiVersion string, err error) {
	tokens, hasBase := html.NewTokenizer(bytes.NewReader(text)), false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		tag, attributes := tokens.Token(), map[string]string{}
		for _, attribute := range tag.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		switch href := strings.TrimSpace(attributes["href"]); {
		case tag.Data == "meta" && attributes["name"] == "pypi:repository-version":
			apiVersion = attributes["content"]
		case tag.Data == "base" && href != "" && !hasBase:
			if base, err = base.Parse(href); err != nil {
				return nil, apiVersion, errors.New("the <base> element has an invalid URL")
			}
			hasBase = true
		case tag.Data == "a" && href != "":
			f := resolveLink(base, href)
			f.requiresPython = attributes["data-requires-python"]
			f.yankedReason, f.yanked = attributes["data-yanked"]
			files = append(files, f)
		}
	}
	return files, apiVersion, nil
}
