package download

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"rules_rewheel/tools/internal/base/limits"
)

// Page is a small document, such as a package index's project page.
type Page struct {
	Body        []byte
	ContentType string
	// URL is the final URL after redirects, and the base for relative links.
	URL *url.URL
}

// ReadPage downloads a document of one of the media types in accept, bypassing the cache.
func ReadPage(ctx context.Context, u *url.URL, accept string) (page Page, err error) {
	err = retry(ctx, u, func() error {
		return get(ctx, u, http.Header{"Accept": {accept}}, func(response *http.Response) error {
			if err := limits.Check("the page", response.ContentLength, limits.Document); err != nil {
				return err
			}
			body, err := io.ReadAll(io.LimitReader(response.Body, limits.Document+1))
			if len(body) > limits.Document {
				return fmt.Errorf("the page is over the limit of %s", limits.FormatSize(limits.Document))
			}
			page = Page{Body: body, ContentType: response.Header.Get("Content-Type"), URL: response.Request.URL}
			return err
		})
	})
	return page, err
}
