package tools

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// An argument stays text in an address: it changes no host, leaves no directory and adds no parameter.
func FuzzEscapeInURL(f *testing.F) {
	for _, value := range []string{"a b/é", "../x", "%2e%2e", "a&b=c#d?", "@other.example"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, before := range []string{"http://host/dir/", "http://host/dir/x?q="} {
			escaped, err := escapeInURL(before, value, "")
			if err != nil {
				continue
			}
			u, err := url.Parse(before + escaped)
			if err != nil || u.Host != "host" || u.Fragment != "" || !strings.HasPrefix(path.Clean(u.Path)+"/", "/dir/") {
				t.Fatalf("%s%s: %v", before, escaped, err)
			}
			if query := u.Query(); strings.HasSuffix(before, "=") && (len(query) != 1 || query.Get("q") != value) ||
				strings.HasSuffix(before, "/") && len(query) > 0 {
				t.Errorf("%s%s has the query %v", before, escaped, query)
			}
		}
	})
}
