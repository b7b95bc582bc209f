package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"leather/internal/base/htmltext"
)

const (
	maxResults      = 12
	maxSnippetBytes = 500
)

// searchClient follows no redirect, which could take a key or a query to another host.
var searchClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type searchArgs struct {
	Query string `json:"query"`
}

// hit is a result, in the form that SearXNG gives it.
type hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"content"`
}

// search never falls back on another engine: the user chose where queries go.
func (wt *webTools) search(ctx context.Context, args searchArgs) (string, error) {
	if strings.TrimSpace(args.Query) == "" {
		return "", errors.New("query is empty")
	}
	name := "DuckDuckGo"
	engine := wt.duckDuckGo
	advice := "; to search with SearXNG set searxng_url, or with Brave set brave_api_key"
	if s := wt.settings().Search; s.SearXNGURL != "" {
		name = "SearXNG"
		engine = wt.searXNG
		advice = ""
	} else if !s.BraveAPIKey.IsZero() {
		name = "Brave"
		engine = wt.brave
		advice = ""
	}
	hits, err := engine(ctx, args.Query)
	if err != nil {
		return "", fmt.Errorf("search with %s: %w%s", name, err, advice)
	} else if len(hits) == 0 {
		return "[no results]", nil
	}
	var entries []string
	for i, h := range hits[:min(len(hits), maxResults)] {
		snippet, _ := truncate(wt.scrubber, strings.Join(strings.Fields(h.Snippet), " "), maxSnippetBytes)
		entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%s", i+1, h.Title, h.URL, snippet)))
	}
	return strings.Join(entries, "\n\n"), nil
}

// ask sends a query to the path under an engine's base URL.
func (wt *webTools) ask(ctx context.Context, base, path string, query url.Values, header http.Header) (*reply, error) {
	address, err := url.Parse(base)
	if err != nil {
		return nil, errors.New("its address is not a URL")
	}
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), path) + path
	address.RawQuery = query.Encode()
	return wt.get(ctx, searchClient, address, header)
}

func (r *reply) decodeJSON(into any) error {
	if r.status != http.StatusOK {
		return errors.New(r.statusText())
	}
	if err := json.Unmarshal(r.body, into); err != nil {
		return fmt.Errorf("the reply is not the JSON of a search: %w", err)
	}
	return nil
}

func (wt *webTools) searXNG(ctx context.Context, query string) ([]hit, error) {
	values := url.Values{"q": {query}, "format": {"json"}, "pageno": {"1"}}
	r, err := wt.ask(ctx, wt.settings().Search.SearXNGURL, "/search", values, http.Header{"Accept": {"application/json"}})
	if err != nil {
		return nil, err
	} else if r.status == http.StatusForbidden {
		return nil, fmt.Errorf("%s; add json to search.formats in the instance's settings.yml", r.statusText())
	}
	var found struct {
		Results []hit      `json:"results"`
		Failed  [][]string `json:"unresponsive_engines"`
	}
	if err := r.decodeJSON(&found); err != nil {
		return nil, err
	}
	if len(found.Results) == 0 && len(found.Failed) > 0 {
		var reasons []string
		for _, pair := range found.Failed {
			reasons = append(reasons, strings.Join(pair, ": "))
		}
		return nil, fmt.Errorf("no results, and these engines failed: %s", strings.Join(reasons, ", "))
	}
	return found.Results, nil
}

func (wt *webTools) brave(ctx context.Context, query string) ([]hit, error) {
	s := wt.settings().Search
	key, err := wt.scrubber.Resolve(ctx, s.BraveAPIKey, s.BaseDir)
	if err != nil {
		return nil, fmt.Errorf("brave_api_key: %w", err)
	}
	values := url.Values{"q": {query}, "count": {strconv.Itoa(maxResults)}}
	r, err := wt.ask(ctx, s.BraveURL, "/res/v1/web/search", values,
		http.Header{"Accept": {"application/json"}, "X-Subscription-Token": {key}})
	if err != nil {
		return nil, err
	}
	switch r.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("%s; check brave_api_key", r.statusText())
	case http.StatusTooManyRequests:
		return nil, fmt.Errorf("%s; the setting tools.rate_limits can space queries out", r.statusText())
	}
	var found struct {
		Web struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	if err := r.decodeJSON(&found); err != nil {
		return nil, err
	}
	var hits []hit
	for _, result := range found.Web.Results {
		hits = append(hits, hit{withoutTags(result.Title), result.URL, withoutTags(result.Description)})
	}
	return hits, nil
}

func withoutTags(text string) string {
	doc, err := html.Parse(strings.NewReader(text))
	if err != nil {
		return text
	}
	return htmltext.Inline(doc)
}

func (wt *webTools) duckDuckGo(ctx context.Context, query string) ([]hit, error) {
	r, err := wt.ask(ctx, wt.settings().Search.DuckDuckGoURL, "/html", url.Values{"q": {query}},
		http.Header{"Accept": {"text/html"}})
	if err != nil {
		return nil, err
	} else if r.status != http.StatusOK {
		return nil, errors.New(r.statusText())
	}
	doc, err := r.parse()
	if err != nil {
		return nil, err
	}
	var hits []hit
	current := new(hit) // of an advertisement, it is not among hits
	for n := range doc.Descendants() {
		if hasClass(n, "result__snippet") {
			current.Snippet = htmltext.Inline(n)
		} else if hasClass(n, "result__a") {
			current = new(hit)
			if !isAdvertisement(n) {
				href, _ := htmltext.Attribute(n, "href")
				hits = append(hits, hit{Title: htmltext.Inline(n), URL: unwrap(href)})
				current = &hits[len(hits)-1]
			}
		}
	}
	saysNoResults := func(n *html.Node) bool { return hasClass(n, "no-results") }
	if len(hits) == 0 && htmltext.Find(doc, saysNoResults) == nil {
		return nil, errors.New("its page holds no results that can be read, and may be a challenge")
	}
	return hits, nil
}

func hasClass(n *html.Node, class string) bool {
	classes, _ := htmltext.Attribute(n, "class")
	return slices.Contains(strings.Fields(classes), class)
}

func isAdvertisement(link *html.Node) bool {
	for n := range link.Ancestors() {
		if hasClass(n, "result--ad") {
			return true
		}
	}
	return false
}

// unwrap returns the target of a link that goes through DuckDuckGo.
func unwrap(href string) string {
	if link, err := url.Parse(href); err == nil && link.Query().Has("uddg") {
		return link.Query().Get("uddg")
	}
	return href
}
