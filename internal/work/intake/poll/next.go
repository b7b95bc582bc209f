package poll

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"leather/internal/base/httpx"
)

// The parts of a Link header, by RFC 8288. Addresses and quoted values may hold commas and semicolons.
var (
	linkValue     = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^,"])*)`)
	linkParameter = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)
)

// nextPage returns the address that a reply links to with rel="next", or "".
func nextPage(reply *http.Response) string {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(reply.Header.Values("Link"), ","), -1) {
		for _, parameter := range linkParameter.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
			if parameter[1] != "rel" || !slices.Contains(strings.Fields(strings.Trim(parameter[2], `"`)), "next") {
				continue
			}
			next, err := reply.Request.URL.Parse(link[1])
			if err != nil {
				return link[1] // Asking for it fails, and so tells the user.
			}
			return next.String()
		}
	}
	return ""
}

// setPage points a worker's request at another page. That must be on the same host, since it is sent the worker's credentials.
func setPage(call *httpx.Call, address string) error {
	next, ok := httpx.ParseURL(address)
	if !ok {
		return errors.New("its link is not a URL")
	}
	if hostOf(next) != hostOf(call.URL) {
		return errors.New("its link leads to another host than the worker's url, and is not followed")
	}
	// A server behind a proxy often says http for https.
	next.Scheme, next.Host, next.User = call.URL.Scheme, call.URL.Host, call.URL.User
	call.URL = next
	return nil
}

func hostOf(u *url.URL) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}
