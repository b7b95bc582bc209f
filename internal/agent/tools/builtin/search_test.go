package builtin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"leather/api"
)

func TestSearch(t *testing.T) {
	const (
		found  = "1. Oak\nhttps://oak.test/?a=b\nbark & more"
		advice = "; to search with SearXNG set searxng_url, or with Brave set brave_api_key"
		link   = `<a class="result__a" href="//ddg.test/l/?uddg=https%3A%2F%2Foak.test%2F%3Fa%3Db">Oak</a>` +
			`<a class="result__snippet"><b>bark</b> &amp; more</a>`
		result = `{"title":"Oak","url":"https://oak.test/?a=b","content":"bark & more"}`
	)
	requests := map[string]string{
		"searxng": "/search?format=json&pageno=1&q=a%26b+c ", "duckduckgo": "/html?q=a%26b+c ",
		"brave": "/res/v1/web/search?count=12&q=a%26b+c value-of-brave_api_key",
	}
	for name, c := range map[string]struct {
		status     int
		body, want string
	}{
		"searxng finds": {200, `{"results":[` + result + `],"unresponsive_engines":[["a","timeout"]]}`, found},
		"searxng gives twelve": {
			200, `{"results":[` + strings.Repeat(result+",", 11) + `{"title":"Last"},{"title":"More"}]}`, "\n12. Last",
		},
		"searxng finds nothing": {200, `{"results":[]}`, "[no results]"},
		"searxng has failed engines": {
			200, `{"results":[],"unresponsive_engines":[["a","timeout"]]}`, "these engines failed: a: timeout",
		},
		"searxng has JSON off": {403, "", "add json to search.formats in the instance's settings.yml"},
		"brave finds": {
			200,
			`{"web":{"results":[{"title":"Oak","url":"https://oak.test/?a=b","description":"<strong>bark</strong> &amp; more"}]}}`,
			found,
		},
		"brave finds nothing":      {200, `{}`, "[no results]"},
		"brave refuses the key":    {401, "", "check brave_api_key"},
		"brave redirects":          {302, "", "HTTP 302 Found"},
		"duckduckgo finds":         {200, `<div class="result--ad">` + link + "</div>" + link, found},
		"duckduckgo finds nothing": {200, `<div class="no-results">No results.</div>`, "[no results]"},
		"duckduckgo challenges":    {200, "<form>Are you human?</form>", "may be a challenge" + advice},
		"duckduckgo holds back":    {202, "", "HTTP 202 Accepted" + advice},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			engine, _, _ := strings.Cut(name, " ")
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				r.same(requests[engine], req.RequestURI+" "+req.Header.Get("X-Subscription-Token"))
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}))
			defer server.Close()
			r.settings.Search.DuckDuckGoURL, r.settings.Search.BraveURL = server.URL, server.URL+"/"
			if engine != "duckduckgo" {
				r.settings.Search.BraveAPIKey = api.Secret{Setting: "brave_api_key"}
			}
			if engine == "searxng" {
				r.settings.Search.SearXNGURL = server.URL + "/search"
			}
			if got := r.call("web_search", args{"query": "a&b c"}); !strings.HasSuffix(got, c.want) {
				t.Errorf("got %q, want it to end in %q", got, c.want)
			}
		})
	}
}
