package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"

	"leather/internal/agent/document"
	"leather/internal/agent/tools"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
	"leather/internal/base/version"
)

const (
	webTimeout   = 30 * time.Second
	maxPageBytes = 2 << 20
	maxTextBytes = 14000
	maxRedirects = 5
)

// webTools search the web and fetch pages.
type webTools struct {
	settings func() Settings
	registry *tools.Registry
	scrubber *secret.Resolver
	// lookup and dial are how fetch_page reaches the network.
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func (wt *webTools) list() []tools.Builtin {
	return []tools.Builtin{
		define(tools.Builtin{Name: "web_search", Idempotent: true, MaxRepeats: 1,
			Description: "Search the web. Returns titles, addresses and snippets."},
			wt.search, required("query", "What to look for.")),
		define(tools.Builtin{Name: "fetch_page", Idempotent: true, Description: "Fetch a web page as readable text."},
			wt.fetchPage, required("url", "An http:// or https:// address.")),
	}
}

// reply is a response, read up to the limit.
type reply struct {
	url         *url.URL // after redirects
	status      int
	contentType string
	body        []byte
	partial     bool
}

func (r *reply) statusText() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status)))
}

// get makes one request. Its errors never hold the URL, which may hold a password.
func (wt *webTools) get(ctx context.Context, client *http.Client, address *url.URL, header http.Header) (_ *reply, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, webTimeout, fmt.Errorf("no complete answer within %s", webTimeout))
	defer cancel()
	defer func() { err = httpx.WithoutURL(err) }()
	if err := wt.registry.WaitForRateLimit(ctx, address.Hostname()); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header, req.Close = header, true
	req.Header.Set("User-Agent", "leather/"+version.Version())
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	r := &reply{url: resp.Request.URL, status: resp.StatusCode, contentType: resp.Header.Get("Content-Type")}
	r.body, err = io.ReadAll(io.LimitReader(resp.Body, maxPageBytes+1))
	if err != nil || len(r.body) <= maxPageBytes {
		return r, err
	}
	if !document.NeedsWhole(r.file()) {
		r.body, r.partial = r.body[:maxPageBytes], true
		return r, nil
	}
	rest, err := io.ReadAll(io.LimitReader(resp.Body, document.MaxBytes-maxPageBytes))
	r.body = append(r.body, rest...)
	return r, err
}

type fetchArgs struct {
	URL string `json:"url"`
}

func (wt *webTools) fetchPage(ctx context.Context, args fetchArgs) (string, error) {
	address, ok := httpx.ParseURL(strings.TrimSpace(args.URL))
	if !ok || address.Hostname() == "" {
		return "", errors.New("url must be an address that starts with http:// or https://")
	}
	page, err := wt.get(ctx, wt.guardedClient(), address, http.Header{"Accept": {"text/html, text/*;q=0.9, */*;q=0.5"}})
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", address.Host, err)
	} else if page.status/100 != 2 {
		return "", fmt.Errorf("fetch %s: %s", page.url.Host, page.statusText())
	}
	d, err := document.Convert(ctx, page.file())
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", page.url.Host, err)
	}
	text, shortened := truncate(wt.scrubber, cmp.Or(d.Text, "[the page has no text; it may need JavaScript]"), maxTextBytes)
	if shortened {
		text += fmt.Sprintf("\n[text cut at %d bytes]", maxTextBytes)
	} else if page.partial {
		text += fmt.Sprintf("\n[only the first %d MiB of the page were read]", maxPageBytes>>20)
	}
	showImagesIn(ctx, text, d)
	return tools.WithWarnings(text, d), nil
}

// showImagesIn adds to a call's result those of a document's pictures whose lines are in a part of its text.
func showImagesIn(ctx context.Context, text string, d *document.Document) {
	for _, image := range d.Images {
		if strings.Contains(text, image.Label) {
			tools.ShowImages(ctx, image)
		}
	}
}

// file returns the body as a file. A page whose last character has been cut in two is still UTF-8.
func (r *reply) file() document.File {
	body := r.body
	for i := 1; r.partial && i < utf8.UTFMax && !utf8.Valid(body); i++ {
		if shorter := r.body[:len(r.body)-i]; utf8.Valid(shorter) {
			body = shorter
		}
	}
	return document.File{Name: "the page", MediaType: r.contentType, Content: body, URL: r.url.String()}
}

// parse returns the tree of a page of search results.
func (r *reply) parse() (*html.Node, error) {
	text, err := document.Source(r.file())
	if err != nil {
		return nil, err
	}
	return html.Parse(strings.NewReader(text))
}
